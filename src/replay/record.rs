//! All that a user can tell AFL++ about how the program runs.

use crate::{
    program::Executable,
    sealed::any_path,
    secrets::Secrets,
    store::Invocation,
    toolchain::{AflCommand, LARGEST_INPUT, afl, sanitizer},
};
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    ffi::{OsStr, OsString},
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
    time::Duration,
};

const USUAL_PLACEHOLDER: &str = "@@";
/// AFL++'s run-time reads these, inside the program.
const RUNTIME_VARIABLES: [&str; 3] = ["AFL_IGNORE_PROBLEMS", "AFL_MAP_SIZE", "LD_PRELOAD"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct RunRecord {
    #[serde(with = "any_path")]
    pub folder: PathBuf,
    #[serde(with = "any_path")]
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
    /// Stands for the input's path. If no argument holds it, the input is stdin.
    pub placeholder: OsString,
    /// The input is stdin as well, for a program of which it is not known how it reads.
    pub is_also_stdin: bool,
    /// The program's `main` is AFL++'s, which takes any number of files and only reads them.
    pub has_driver: bool,
    /// Of the input, for programs that go by its extension.
    pub file_name: OsString,
    /// Set if the program reads this one file instead (`afl-fuzz -f`).
    #[serde(with = "any_path")]
    pub fixed_file: Option<PathBuf>,
    /// Only what was set for the program. The rest of the environment may hold secrets.
    pub environment: BTreeMap<OsString, OsString>,
    /// The program gets no more of an input than this.
    pub longest_input: usize,
    /// A shorter one is padded with zeros. It is 0 unless AFL++ saves inputs without their padding.
    pub shortest_input: usize,
    pub hang_limit: Duration,
    pub memory_limit: Option<u64>,
    pub crash_exit_code: Option<u8>,
    pub user: Option<u32>,
    pub group: Option<u32>,
    /// Builds with other sanitizers, on which AFL++ runs some inputs again (`-w`).
    #[serde(with = "any_path")]
    pub other_programs: Vec<PathBuf>,
    /// The variables that an `.options` file has set. A stored run holds these apart.
    #[serde(skip)]
    pub from_file: BTreeSet<String>,
}

impl RunRecord {
    pub fn executable(&self) -> Executable {
        let library_path = self.environment.get(OsStr::new("LD_LIBRARY_PATH")).cloned();
        Executable { path: self.program.clone(), library_path }
    }

    /// `program` takes the place of the one that `command` names.
    pub fn of(command: &AflCommand, folder: PathBuf, program: PathBuf, has_driver: bool) -> Self {
        let file = command.option(b'f').map(PathBuf::from);
        // With -f, AFL++ leaves the arguments as they are; and none can hold a zero byte.
        let unmatched = file.as_ref().map(|_| OsStr::new("\0"));
        let placeholder = unmatched.or(command.variable("AFL_INPUT_PLACEHOLDER"));
        let id = |variable| command.number_in(variable).and_then(|id| id.try_into().ok());
        let (environment, from_file) = variables_for_program(command);
        let mut record = Self {
            other_programs: command.options(b'w').map(|other| folder.join(other)).collect(),
            folder,
            program,
            arguments: command.target.iter().skip(1).cloned().collect(),
            placeholder: placeholder.unwrap_or(USUAL_PLACEHOLDER.as_ref()).to_owned(),
            is_also_stdin: false,
            has_driver: false,
            file_name: input_named(command.option(b'e')),
            fixed_file: None,
            environment,
            from_file,
            longest_input: command.lengths().greatest,
            shortest_input: command
                .variable(afl::KEEP_ORIGINAL)
                .map_or(0, |_| command.lengths().least),
            hang_limit: command.hang_limit(),
            memory_limit: command.memory_limit(),
            crash_exit_code: command.number_in("AFL_CRASH_EXITCODE").map(|code| code as u8),
            user: id("AFL_FORKSRV_UID"),
            group: id("AFL_FORKSRV_GID"),
        };
        record.set_driver(has_driver);
        record.fixed_file = file.filter(|_| !record.takes_path());
        record.note_secret_arguments();
        record
    }

    /// For an instance from before there were records. `command` is what AFL++ noted of it.
    pub fn of_invocation(invocation: &Invocation, command: Option<AflCommand>) -> Self {
        let program = invocation.words.first().cloned().unwrap_or_default().into();
        let folder = invocation.folder.clone().into();
        let mut record = Self::of(&command.unwrap_or_default(), folder, program, false);
        record.arguments = invocation.words.iter().skip(1).map(OsString::from).collect();
        record.fixed_file = invocation.fixed_file.as_ref().map(PathBuf::from);
        record.fixed_file = record.fixed_file.clone().filter(|_| !record.takes_path());
        let variables = invocation.environment.iter();
        record.environment.extend(variables.map(|(name, value)| (name.into(), value.into())));
        record.with_users_options()
    }

    /// For a run whose sanitizer options nobody noted: those that are set now.
    pub fn with_users_options(mut self) -> Self {
        for name in sanitizer::VARIABLES {
            if let Some(value) = env::var_os(name) {
                add_options(self.environment.entry(name.into()).or_default(), &value);
            }
        }
        self
    }

    /// `options` must be ones that all sanitizers know, since each variable overrides the last.
    pub fn with_options(mut self, options: &str) -> Self {
        self.environment.entry(sanitizer::VARIABLES[0].into()).or_default();
        for name in sanitizer::VARIABLES {
            if let Some(value) = self.environment.get_mut(OsStr::new(name)) {
                add_options(value, options.as_ref());
            }
        }
        self
    }

    /// `number` counts among [`Self::other_programs`].
    pub fn on_other_program(mut self, number: Option<usize>) -> Self {
        if let Some(other) = number.and_then(|number| self.other_programs.get(number)) {
            self.program = other.clone();
        }
        self
    }

    pub fn set_driver(&mut self, has_driver: bool) {
        self.has_driver = has_driver;
        if !has_driver {
            return;
        }
        if !self.takes_path() {
            // Under the fuzzer, the driver's one argument of its own is a count of iterations.
            let is_own = |word: &str| word.parse::<i64>().is_ok() || word == "-";
            if matches!(&self.arguments[..], [only] if only.to_str().is_some_and(is_own)) {
                self.arguments.clear();
            }
            self.arguments.push(self.placeholder.clone());
        }
        // The driver runs files only if its first argument is no flag.
        let place = self.arguments.iter().position(|word| *word == self.placeholder);
        if let Some(place) = place.filter(|_| self.arguments[0].as_bytes().starts_with(b"-")) {
            self.arguments[..=place].rotate_right(1);
        }
    }

    /// Given a file, a driver would run that and end.
    pub(super) fn as_under_afl(&self) -> Self {
        let mut record = self.clone();
        record
            .arguments
            .retain(|word| !self.has_driver || self.split_at_placeholder(word).is_none());
        record
    }

    /// AFL++'s driver passes over an empty input, and cuts a long one.
    pub(super) fn is_beyond_driver(&self, length: usize) -> bool {
        self.has_driver && !(1..=LARGEST_INPUT).contains(&self.length_for(length))
    }

    /// Whether the variable's value may be shown. Any other may be a token.
    pub(super) fn is_public(&self, name: &OsStr) -> bool {
        let listed = self.from_file.iter().map(String::as_str).chain(RUNTIME_VARIABLES);
        listed.chain(sanitizer::VARIABLES).chain(["LD_LIBRARY_PATH"]).any(|each| name == each)
    }

    /// Those that were set for the program.
    pub(super) fn own_secrets(&self) -> Secrets {
        Secrets::among(self.private_variables())
    }

    /// And those that it inherits.
    pub(super) fn secrets(&self) -> Secrets {
        let inherited = env::vars_os().filter(|(name, _)| !self.is_public(name));
        Secrets::among(self.private_variables().chain(inherited))
    }

    /// A shell has put the values into the arguments. A later report must know to leave them out.
    pub fn note_secret_arguments(&mut self) {
        let secrets = self.secrets();
        for (name, value) in self.arguments.iter().flat_map(|word| secrets.whole_in(word)) {
            self.environment.entry(name.into()).or_insert(value.into());
        }
    }

    fn private_variables(&self) -> impl Iterator<Item = (OsString, OsString)> {
        self.environment.clone().into_iter().filter(|(name, _)| !self.is_public(name))
    }

    pub fn set_extension(&mut self, extension: Option<&OsStr>) {
        self.file_name = input_named(extension);
    }

    pub(super) fn length_for(&self, length: usize) -> usize {
        length.min(self.longest_input).max(self.shortest_input)
    }

    /// The arguments that name no file, as those may move with a checkout.
    pub(super) fn flags(&self) -> Vec<&OsString> {
        self.arguments.iter().filter(|word| !word.as_bytes().contains(&b'/')).collect()
    }

    pub fn takes_path(&self) -> bool {
        self.arguments.iter().any(|word| self.split_at_placeholder(word).is_some())
    }

    /// Whether one process can run many inputs.
    pub fn takes_many(&self) -> bool {
        self.has_driver && self.arguments == [self.placeholder.as_os_str()]
    }

    pub fn reads_stdin(&self) -> bool {
        self.is_also_stdin || (!self.takes_path() && self.fixed_file.is_none())
    }

    pub fn arguments_for(&self, input: &Path) -> Vec<OsString> {
        let fill = |word: &OsString| match self.split_at_placeholder(word) {
            Some([before, after]) => {
                OsString::from_vec([before, input.as_os_str().as_bytes(), after].concat())
            }
            None => word.clone(),
        };
        self.arguments.iter().map(fill).collect()
    }

    pub(super) fn split_at_placeholder<'a>(&self, word: &'a OsStr) -> Option<[&'a [u8]; 2]> {
        let (bytes, mark) = (word.as_bytes(), self.placeholder.as_bytes());
        let start = bytes.windows(mark.len()).position(|part| part == mark)?;
        Some([&bytes[..start], &bytes[start + mark.len()..]])
    }

    /// The part of it that `progress.json` shows.
    pub fn invocation(&self) -> Invocation {
        let secrets = self.own_secrets();
        let text = |word: &OsStr| word.to_string_lossy().into_owned();
        let arguments = self.arguments_for(USUAL_PLACEHOLDER.as_ref());
        let arguments = arguments.iter().map(|word| secrets.hide(&text(word)));
        let public = self.environment.iter().filter(|(name, _)| self.is_public(name));
        let variables = public.map(|(name, value)| (text(name), text(value)));
        Invocation {
            folder: text(self.folder.as_ref()),
            environment: variables.filter(|(name, _)| !name.ends_with("SAN_OPTIONS")).collect(),
            words: [text(self.program.as_ref())].into_iter().chain(arguments).collect(),
            fixed_file: self.fixed_file.as_ref().map(|file| text(file.as_ref())),
        }
    }
}

fn input_named(extension: Option<&OsStr>) -> OsString {
    let mut name = OsString::from("input");
    if let Some(extension) = extension.filter(|given| !given.as_bytes().contains(&b'/')) {
        name.extend([".".as_ref(), extension]);
    }
    name
}

fn add_options(options: &mut OsString, more: &OsStr) {
    if !options.is_empty() {
        options.push(":");
    }
    options.push(more);
}

/// And the names of those among them that come from an `.options` file.
fn variables_for_program(command: &AflCommand) -> (BTreeMap<OsString, OsString>, BTreeSet<String>) {
    let text = |name| command.variable(name).unwrap_or_default().to_string_lossy();
    let (launched, listed) = (text(afl::TARGET_VARIABLES), text("AFL_TARGET_ENV"));
    let is_for_program = |name: &OsString| {
        let mut names = launched.split('=').chain(RUNTIME_VARIABLES).chain(sanitizer::VARIABLES);
        names.any(|each| name == each)
    };
    let mut variables: BTreeMap<_, _> = (command.variables())
        .filter(|(name, _)| is_for_program(name))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect();
    variables
        .extend(command.variable("AFL_PRELOAD").map(|list| ("LD_PRELOAD".into(), list.into())));
    let pairs = shlex::split(&listed).unwrap_or_default();
    let pairs = pairs.iter().filter_map(|pair| pair.split_once('='));
    let is_kept = |name: &&str| !name.is_empty() && pairs.clone().all(|pair| pair.0 != *name);
    let from_file = launched.split('=').filter(is_kept).map(str::to_owned).collect();
    variables.extend(pairs.map(|(name, value)| (name.into(), value.into())));
    if !sanitizer::VARIABLES.iter().any(|name| variables.contains_key(OsStr::new(name))) {
        variables.insert(sanitizer::VARIABLES[0].into(), sanitizer::AFL_DEFAULTS.into());
    }
    (variables, from_file)
}
