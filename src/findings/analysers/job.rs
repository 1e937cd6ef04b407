//! One analyser's run: its processes, time limit, log and scratch folder.

use super::project::Project;
use crate::{
    error::{Error, IoContext, Result},
    toolchain::helper,
};
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Write},
    os::unix::process::CommandExt,
    path::{self, Path, PathBuf},
    process::{Command, ExitStatus},
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::{Duration, Instant},
};
use tempfile::TempDir;

const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// So many paths fit on a command line.
const BATCH_FILES: usize = 400;

/// Why a tool gave no findings.
pub struct Failure(pub String);

pub type Attempt<T = ()> = std::result::Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error.cause)
    }
}

impl From<io::Error> for Failure {
    fn from(failure: io::Error) -> Self {
        Self(failure.to_string())
    }
}

pub struct Job<'a> {
    pub project: &'a Project,
    /// How many processes or threads the tool may use.
    pub threads: usize,
    program: PathBuf,
    scratch: TempDir,
    log: File,
    started: Instant,
    time_limit: Duration,
    interrupted: &'a AtomicBool,
    skipped: Mutex<BTreeSet<String>>,
}

impl<'a> Job<'a> {
    pub fn new(
        program: &Path,
        project: &'a Project,
        (threads, time_limit): (usize, Duration),
        log: &Path,
        interrupted: &'a AtomicBool,
    ) -> Result<Self> {
        Ok(Self {
            project,
            threads,
            program: path::absolute(program).cannot("find", program)?,
            scratch: TempDir::with_prefix("bayzzer-sast-")
                .cannot("write to", &std::env::temp_dir())?,
            log: File::options().append(true).create(true).open(log).cannot("create", log)?,
            started: Instant::now(),
            time_limit,
            interrupted,
            skipped: Mutex::default(),
        })
    }

    pub fn scratch(&self, name: impl AsRef<Path>) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// Where the tool's findings must be at the end.
    pub fn output(&self) -> PathBuf {
        self.scratch("output")
    }

    /// The project's sources and headers, for tools that take them as arguments.
    pub fn batches(&self) -> Vec<&[PathBuf]> {
        self.project.files.chunks(BATCH_FILES).collect()
    }

    /// The tool's program, with its output going to the log.
    pub fn command(&self) -> Attempt<Command> {
        let mut command = helper(&self.program);
        command.current_dir(&self.scratch).process_group(0);
        command.stdout(self.log.try_clone()?).stderr(self.log.try_clone()?);
        Ok(command)
    }

    /// Runs a [`Self::command`] that must succeed.
    pub fn run(&self, command: &mut Command) -> Attempt {
        match self.status(command)? {
            status if status.success() => Ok(()),
            status => Err(Failure(format!("it ended with {status}"))),
        }
    }

    /// Runs a [`Self::command`], and leaves nothing of its process group behind.
    pub fn status(&self, command: &mut Command) -> Attempt<ExitStatus> {
        self.may_go_on()?;
        self.note(&format!("{command:?}"))?;
        let mut child = command.spawn().cannot("run", &self.program)?;
        let leader = Pid::from_child(&child);
        // Until the leader is reaped, no other group can get its ID.
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let mut patience = Ok(());
        while patience.is_ok() && matches!(waitid(WaitId::Pid(leader), peek), Ok(None)) {
            thread::sleep(POLL_INTERVAL);
            patience = self.may_go_on();
        }
        let _ = kill_process_group(leader, Signal::KILL);
        let status = child.wait()?;
        patience.map(|()| status)
    }

    /// Records a source that the tool could not compile.
    pub fn skip(&self, source: &Path) {
        self.skipped.lock().insert(source.to_string_lossy().into_owned());
    }

    pub fn skipped(&self) -> BTreeSet<String> {
        self.skipped.lock().clone()
    }

    /// Adds a line to the log.
    pub fn note(&self, line: &str) -> Attempt {
        Ok((&self.log).write_all(format!("{line}\n").as_bytes())?)
    }

    /// Takes a file that the tool wrote as the job's output.
    pub fn adopt(&self, file: &Path) -> Attempt {
        Ok(fs::rename(file, self.output()).cannot("find its output", file)?)
    }

    fn may_go_on(&self) -> Attempt {
        if self.interrupted.load(Ordering::Relaxed) {
            Err(Failure("interrupted".to_owned()))
        } else if self.started.elapsed() > self.time_limit {
            let seconds = self.time_limit.as_secs();
            Err(Failure(format!("it reached the time limit of {seconds} s; raise --timeout")))
        } else {
            Ok(())
        }
    }
}

pub(super) struct Analyser {
    /// As its findings spell it.
    pub name: &'static str,
    /// The name of its file of findings.
    pub file: &'static str,
    pub find: fn() -> Option<PathBuf>,
    /// How to get it.
    pub install: &'static str,
    /// Writes the job's output file.
    pub run: fn(&Job) -> std::result::Result<(), Failure>,
}
