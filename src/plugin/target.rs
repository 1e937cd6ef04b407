//! The target, as it is run on one input outside the fuzzer.

use super::command_line::CommandLine;
use crate::{
    shared::end_with_parent,
    store::Invocation,
    toolchain::{afl, wait_until},
};
use rustix::process::Signal;
use std::{
    env,
    ffi::{OsStr, OsString},
    fs::File,
    io,
    os::unix::{
        ffi::{OsStrExt, OsStringExt},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Command, ExitStatus, Stdio},
    time::Instant,
};

const INPUT: &str = "@@";
/// ASan's defaults, which a user's own replay has, less the slow parts. A report must end
/// in a signal, to tell it from an exit.
const ASAN_OPTIONS: &str = "abort_on_error=1:symbolize=0:detect_leaks=0:allocator_may_return_null=1:detect_odr_violation=0";

pub(super) struct Target {
    words: Vec<OsString>,
    fixed_file: Option<OsString>,
    /// Of the input's file name, for targets that go by it.
    pub extension: OsString,
    /// Copied at start-up, as AFL++ changes the environment while our threads run.
    environment: Vec<(OsString, OsString)>,
    /// The names in it that were set for the target alone.
    own_variables: Vec<OsString>,
}

impl Target {
    pub fn new(binary: PathBuf, command_line: &CommandLine, has_driver: bool) -> Self {
        let mut words = command_line.target.clone();
        words[0] = binary.into();
        if has_driver && !words.iter().any(|word| word == INPUT) {
            // Under the fuzzer, the driver's one argument of its own is a count of iterations.
            words.retain(|word| {
                word.to_str().is_none_or(|word| word.parse::<i64>().is_err() && word != "-")
            });
            words.push(INPUT.into());
        }
        let takes_path = words.iter().any(|word| split_at_input(word).is_some());
        let inherited = env::vars_os().filter(|(name, _)| !name.as_bytes().starts_with(b"__AFL_"));
        let for_target =
            shlex::split(&env::var("AFL_TARGET_ENV").unwrap_or_default()).unwrap_or_default();
        let for_target = for_target.iter().filter_map(|pair| pair.split_once('='));
        let launched = env::var(afl::TARGET_VARIABLES).unwrap_or_default();
        let own_variables = for_target.clone().map(|(name, _)| name).chain(launched.split('='));
        Self {
            own_variables: own_variables.map(OsString::from).collect(),
            words,
            fixed_file: command_line.option(b'f').filter(|_| !takes_path).map(OsStr::to_owned),
            extension: command_line.option(b'e').unwrap_or_default().to_owned(),
            environment: [("ASAN_OPTIONS".into(), ASAN_OPTIONS.into())]
                .into_iter()
                .chain(inherited)
                .chain(for_target.map(|(name, value)| (name.into(), value.into())))
                .collect(),
        }
    }

    /// The loader's variables are part of it only if the program has libraries of its own.
    pub fn invocation(&self, has_libraries: bool) -> Invocation {
        let text = |word: &OsString| word.to_string_lossy().into_owned();
        let is_needed = |name: &OsString| {
            self.own_variables.contains(name)
                || name == "LD_PRELOAD"
                || (has_libraries && name == "LD_LIBRARY_PATH")
        };
        let needed = self.environment.iter().filter(|(name, _)| is_needed(name));
        Invocation {
            folder: text(&env::current_dir().unwrap_or_default().into()),
            environment: needed.map(|(name, value)| (text(name), text(value))).collect(),
            words: self.words.iter().map(text).collect(),
            fixed_file: self.fixed_file.as_ref().map(text),
        }
    }

    /// Fails if the run could not be made, or did not end in time.
    pub fn run(
        &self,
        input: &Path,
        deadline: Instant,
        prepare: impl FnOnce(&mut Command),
    ) -> io::Result<ExitStatus> {
        if self.fixed_file.is_some() {
            return Err(io::Error::other("the target's one input file is AFL++'s"));
        }
        let with_input = |word: &OsString| match split_at_input(word) {
            Some((before, after)) => {
                OsString::from_vec([before, input.as_os_str().as_bytes(), after].concat())
            }
            None => word.clone(),
        };
        let mut command = Command::new(&self.words[0]);
        command
            .args(self.words[1..].iter().map(with_input))
            .env_clear()
            .envs(self.environment.iter().cloned())
            .stdin(File::open(input)?)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // Ctrl-C must not make a replay look as if it had not crashed.
            .process_group(0);
        end_with_parent(&mut command, Signal::KILL);
        prepare(&mut command);
        wait_until(&mut command.spawn()?, deadline)?.ok_or(io::ErrorKind::TimedOut.into())
    }
}

fn split_at_input(word: &OsStr) -> Option<(&[u8], &[u8])> {
    let bytes = word.as_bytes();
    let start = bytes.windows(INPUT.len()).position(|part| part == INPUT.as_bytes())?;
    Some((&bytes[..start], &bytes[start + INPUT.len()..]))
}
