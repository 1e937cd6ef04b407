//! Finds the inputs in files and folders that a user names, and how to run a program on them.

use super::{
    BinaryState, DEFAULT_TIMEOUT_SECONDS, Inputs,
    inputs::{LARGEST_FILE, Origin, Source, is_newer},
};
use crate::{
    error::{Error, IoContext, Result},
    files::is_same_file,
    program::{Binary, Code, Executable, is_instrumented},
    replay::{RunRecord, StoredRun},
    store::{AflFolder, InstanceFolder, Saved},
    toolchain::{AflCommand, Companions, Sign, find_program},
};
use std::{
    collections::HashMap,
    env,
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};
use walkdir::WalkDir;

/// A trigger is the deepest: `INSTANCE/bayzzer/triggers/FILE`.
const DEEPEST_IN_INSTANCE: usize = 3;

/// How a program takes its input, as far as the user says.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Usage {
    /// Give the input on stdin, and no argument [default: as the campaign that saved the input did;
    /// else both as the one argument and on stdin]
    #[arg(long, conflicts_with = "arguments")]
    stdin: bool,
    /// The program's arguments; @@ stands for the input file, and without it the input is stdin
    #[arg(value_name = "ARGS", last = true)]
    arguments: Vec<OsString>,
}

impl Usage {
    pub fn is_given(&self) -> bool {
        self.stdin || !self.arguments.is_empty()
    }
}

/// The program that the user named.
struct Named {
    executable: Executable,
    has_driver: bool,
    companions: Companions,
    binary: Option<Arc<Binary>>,
    code: Option<Code>,
    /// Set if it was named by its campaign. Inputs from elsewhere then run as they did there.
    instance: Option<PathBuf>,
}

/// How the instance that saved an input ran it.
struct Instance {
    source: Arc<Source>,
    /// Set if it ran this very program: the folders of crashes that it did not fill.
    earlier_folders: Option<Vec<OsString>>,
    /// It did not note the build, so only the files' times tell.
    goes_by_time: bool,
    /// None for plain AFL++.
    own: Option<InstanceFolder>,
}

/// What need be found out only once, of thousands of files.
#[derive(Default)]
struct Known {
    instances: HashMap<PathBuf, Instance>,
    /// By folder: the instance that it is in.
    owners: HashMap<PathBuf, Option<PathBuf>>,
    /// By extension: how files run that are in none.
    loose: HashMap<Option<OsString>, Arc<Source>>,
}

impl Inputs {
    /// A path may be a file, a folder, or the output of AFL++ with or without the plugin.
    pub fn of_files(program: &OsStr, usage: &Usage, paths: &[PathBuf]) -> Result<Self> {
        let mut inputs = Self::default();
        inputs.add_files(program, usage, paths).map(|()| inputs.without_repeats())
    }

    pub fn add_files(&mut self, program: &OsStr, usage: &Usage, paths: &[PathBuf]) -> Result<()> {
        let named = match Path::new(program).is_dir() {
            false => Named::at(program)?,
            true => {
                let own = InstanceFolder::find_all(program.as_ref())?.remove(0);
                let program = StoredRun::of(&own, &own.progress()?).record.program;
                let instance = Some(own.afl_folder().to_owned());
                Named { instance, ..Named::at(program.as_ref())? }
            }
        };
        let mut known = Known::default();
        for path in paths {
            let count = self.all.len();
            for (file, is_named) in files_at(path)? {
                self.add_file(file, is_named, &named, usage, &mut known)?;
            }
            if self.all.len() == count {
                return Err(Error::new(
                    format!("{} holds no input", path.display()),
                    "name files, a folder of them, or AFL++'s output folder",
                ));
            }
        }
        Ok(())
    }

    /// The program that the first input runs on, and the folder in which it does.
    pub fn program(&self) -> Option<(&Path, &Path)> {
        let record = &self.all.first()?.source.examiner.runner.record;
        Some((&record.program, &record.folder))
    }

    fn add_file(
        &mut self,
        file: PathBuf,
        is_named: bool,
        named: &Named,
        usage: &Usage,
        Known { instances, owners, loose }: &mut Known,
    ) -> Result<()> {
        let folder = file.parent().unwrap_or(&file);
        let owner = owners.entry(folder.to_owned()).or_insert_with(|| {
            let mut above = folder.ancestors().take(DEEPEST_IN_INSTANCE);
            above.find(|folder| AflFolder(folder).exists()).map(Path::to_owned)
        });
        let instance = owner.as_deref();
        let is_kept_by_us = instance.is_some() && file.extension() == Some("input".as_ref());
        let saved = Saved::of_folder(folder).filter(|_| instance.is_some());
        let origin = match saved {
            Some(_) if !is_named && !AflFolder::is_input(&file) => return Ok(()),
            Some(saved) => Origin::of(saved, &file),
            None if is_kept_by_us && folder.ends_with("triggers") => Origin::Crash,
            None if is_kept_by_us || is_named || instance.is_none() => Origin::Named,
            None => return Ok(()),
        };
        let Some(instance) = instance.or(named.instance.as_deref()) else {
            // A harness never sees the name.
            let extension = file.extension().filter(|_| !named.has_driver).map(OsStr::to_owned);
            if !loose.contains_key(&extension) {
                let mut record = named.record(&named.companions.command(), usage)?;
                record.set_extension(extension.as_deref());
                record.longest_input = LARGEST_FILE;
                record.hang_limit =
                    record.hang_limit.max(Duration::from_secs(DEFAULT_TIMEOUT_SECONDS));
                record.folder = Companions::folder_for(&record.program).unwrap_or(record.folder);
                let source = self.source(record, BinaryState::Unchanged, named.code.clone());
                loose.insert(extension.clone(), source);
            }
            return self.add(file, &loose[&extension], origin).map(drop);
        };
        if !instances.contains_key(instance) {
            instances.insert(instance.to_owned(), self.instance(instance, named, usage)?);
        }
        let Instance { source, earlier_folders, goes_by_time, own } = &instances[instance];
        let is_sure = saved == Some(Saved::Crash)
            && (!goes_by_time || is_newer(&file, &named.executable.path))
            && earlier_folders
                .as_ref()
                .is_some_and(|all| !all.iter().any(|name| folder.ends_with(name)));
        // The campaign's own inputs were cut before they ran. Any other runs whole.
        let mut record = (*source.examiner.runner.record).clone();
        if origin == Origin::Named && !file.starts_with(instance) {
            record.longest_input = LARGEST_FILE;
        }
        let source = self.source(record, BinaryState::Unchanged, named.code.clone());
        self.add(file, &source, origin)?.is_sure = is_sure;
        if let Some(own) = own {
            self.saved_by(own, self.all.len() - 1);
        }
        Ok(())
    }

    fn instance(&mut self, folder: &Path, named: &Named, usage: &Usage) -> Result<Instance> {
        let own = InstanceFolder::find_all(folder).ok().and_then(|mut all| all.drain(..).next());
        let stored = own.as_ref().and_then(|own| Some(StoredRun::of(own, &own.progress().ok()?)));
        let (record, earlier_folders, goes_by_time) = match stored {
            Some(StoredRun { mut record, build, opened, earlier_folders, .. }) => {
                let rebuilt = || Binary::read(&named.executable, &opened).ok();
                let is_same = match build {
                    Some(build) if opened.is_empty() => {
                        named.binary.as_deref().map(Binary::fingerprint) == Some(build)
                    }
                    Some(build) => rebuilt().is_some_and(|binary| binary.fingerprint() == build),
                    None => is_same_file(&record.program, &named.executable.path),
                };
                named.adapt(&mut record, usage);
                (record, is_same.then_some(earlier_folders), build.is_none())
            }
            None => {
                let command = AflCommand::of_instance(folder).unwrap_or_default();
                let fuzzed = command.target.first().and_then(|name| find_program(name).ok());
                let is_same =
                    fuzzed.is_some_and(|fuzzed| is_same_file(&fuzzed, &named.executable.path));
                (named.record(&command, usage)?.with_users_options(), is_same.then(Vec::new), true)
            }
        };
        let source = self.source(record, BinaryState::Unchanged, named.code.clone());
        Ok(Instance { source, earlier_folders, goes_by_time, own })
    }
}

impl Named {
    fn at(program: &OsStr) -> Result<Self> {
        let path = std::path::absolute(program).ok().filter(|path| path.is_file());
        let executable =
            Executable::at(&find_program(path.as_ref().map_or(program, |path| path.as_ref()))?)?;
        // Either way its libraries are looked for. Without one it would exit at once, as if every
        // input were sound.
        let binary = match is_instrumented(&executable.path) {
            true => Some(Arc::new(Binary::read(&executable, &[])?)),
            false => executable.linked_libraries().map(|_| None)?,
        };
        Ok(Self {
            has_driver: match &binary {
                Some(binary) => binary.has_driver(),
                None => Sign::Driver.is_in(&executable.path)?,
            },
            companions: Companions::of(&executable.path)?,
            code: binary.clone().map(Code::of),
            executable,
            binary,
            instance: None,
        })
    }

    fn record(&self, command: &AflCommand, usage: &Usage) -> Result<RunRecord> {
        let here = env::current_dir().cannot("read", Path::new("."))?;
        let mut record = RunRecord::of(command, here, self.executable.path.clone(), false);
        if command.target.is_empty() {
            record.arguments = vec![record.placeholder.clone()];
            record.is_also_stdin = !self.has_driver;
        }
        self.adapt(&mut record, usage);
        Ok(record)
    }

    /// What the user says goes before what a campaign did.
    fn adapt(&self, record: &mut RunRecord, usage: &Usage) {
        if !is_same_file(&record.program, &self.executable.path) {
            record.other_programs.clear();
            record.environment.remove(OsStr::new("LD_LIBRARY_PATH"));
        }
        record.program = self.executable.path.clone();
        let libraries = self.executable.library_path.clone();
        record.environment.extend(libraries.map(|list| ("LD_LIBRARY_PATH".into(), list)));
        if usage.is_given() {
            (record.arguments, record.placeholder) = (usage.arguments.clone(), "@@".into());
            (record.is_also_stdin, record.fixed_file) = (false, None);
        }
        record.set_driver(self.has_driver);
        record.note_secret_arguments();
    }
}

/// Each file, and whether it was named itself. Hidden ones are passed over, but none that cannot
/// be read: its fault would be missed.
fn files_at(path: &Path) -> Result<Vec<(PathBuf, bool)>> {
    let path = std::path::absolute(path).cannot("read", path)?;
    let is_shown = |entry: &walkdir::DirEntry| {
        let name = entry.file_name();
        entry.depth() == 0
            || !(name.as_encoded_bytes().starts_with(b".") || name == "bayzzer.previous")
    };
    let mut files = Vec::new();
    for entry in WalkDir::new(&path)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_shown)
    {
        let entry = entry.map_err(std::io::Error::from).cannot("read", &path)?;
        if entry.file_type().is_file() {
            files.push((entry.path().to_owned(), entry.depth() == 0));
        }
    }
    Ok(files)
}
