//! Runs a crashing input in a process of its own, on a thread of its own, to see that it replays.

use super::{command_line::CommandLine, inference::spawn};
use crate::{
    error::Result,
    program::{Program, SiteId},
    shared::{Crash, ProbeMap},
    store::Invocation,
};
use rustix::{
    io::{FdFlags, fcntl_setfd},
    process::{Signal, set_parent_process_death_signal},
};
use std::{
    env,
    ffi::{OsStr, OsString},
    fs::{self, File},
    io,
    os::{
        fd::{AsRawFd, BorrowedFd},
        unix::{
            ffi::{OsStrExt, OsStringExt},
            process::CommandExt,
        },
    },
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::{
        Arc,
        mpsc::{self, Receiver, Sender},
    },
    thread,
    time::{Duration, Instant},
};

const INPUT: &str = "@@";
const TIME_LIMIT: Duration = Duration::from_secs(10);
/// ASan's defaults, which a user's own replay has, less the slow parts.
const ASAN_OPTIONS: &str =
    "symbolize=0:detect_leaks=0:allocator_may_return_null=1:detect_odr_violation=0";

/// The target as it is run outside the fuzzer.
pub(super) struct Target {
    words: Vec<OsString>,
    fixed_file: Option<OsString>,
    extension: OsString,
    /// Copied at start-up, as AFL++ changes the environment while our threads run.
    environment: Vec<(OsString, OsString)>,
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
        Self {
            words,
            fixed_file: command_line.option(b'f').filter(|_| !takes_path).map(OsStr::to_owned),
            extension: command_line.option(b'e').unwrap_or_default().to_owned(),
            environment: [("ASAN_OPTIONS".into(), ASAN_OPTIONS.into())]
                .into_iter()
                .chain(inherited)
                .collect(),
        }
    }

    pub fn invocation(&self) -> Invocation {
        let text = |word: &OsString| word.to_string_lossy().into_owned();
        Invocation {
            words: self.words.iter().map(text).collect(),
            fixed_file: self.fixed_file.as_ref().map(text),
        }
    }

    /// Fails if the run could not be made, or did not end in time.
    fn run(&self, input: &Path, probes: &ProbeMap) -> io::Result<()> {
        if self.fixed_file.is_some() {
            return Err(io::Error::other("AFL++ is using the target's one input file"));
        }
        let with_input = |word: &OsString| match split_at_input(word) {
            Some((before, after)) => {
                OsString::from_vec([before, input.as_os_str().as_bytes(), after].concat())
            }
            None => word.clone(),
        };
        let descriptor = probes.descriptor().as_raw_fd();
        let mut command = Command::new(&self.words[0]);
        command
            .args(self.words[1..].iter().map(with_input))
            .env_clear()
            .envs(self.environment.iter().cloned())
            .env(ProbeMap::VARIABLE, descriptor.to_string())
            .stdin(File::open(input)?)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // Ctrl-C must not make a replay look as if it had not crashed.
            .process_group(0);
        // SAFETY: the closure makes only system calls, and `probes` keeps the descriptor open.
        unsafe {
            command.pre_exec(move || {
                fcntl_setfd(BorrowedFd::borrow_raw(descriptor), FdFlags::empty())?;
                Ok(set_parent_process_death_signal(Some(Signal::KILL))?)
            });
        }
        let mut child = command.spawn()?;
        let deadline = Instant::now() + TIME_LIMIT;
        while child.try_wait()?.is_none() {
            if Instant::now() > deadline {
                child.kill()?;
                child.wait()?;
                return Err(io::ErrorKind::TimedOut.into());
            }
            thread::sleep(Duration::from_millis(2));
        }
        Ok(())
    }
}

fn split_at_input(word: &OsStr) -> Option<(&[u8], &[u8])> {
    let bytes = word.as_bytes();
    let start = bytes.windows(INPUT.len()).position(|part| part == INPUT.as_bytes())?;
    Some((&bytes[..start], &bytes[start + INPUT.len()..]))
}

/// An input that triggered a site under the fuzzer.
pub(super) struct Claim {
    pub site: SiteId,
    pub input: Vec<u8>,
}

/// A claim, and how its input crashed when it was run alone.
pub(super) type Verdict = (Claim, io::Result<Option<Crash>>);

pub(super) struct Replayer {
    pub claims: Sender<Claim>,
    pub verdicts: Receiver<Verdict>,
}

impl Replayer {
    /// The thread ends when the replayer is dropped, and a replay under way dies with it.
    pub fn start(target: Target, program: Arc<Program>, folder: &Path) -> Result<Self> {
        let (claims, waiting) = mpsc::channel::<Claim>();
        let (answers, verdicts) = mpsc::channel();
        let probes = ProbeMap::create(&program)?;
        let path = folder.join("replayed").with_extension(&target.extension);
        spawn("bayzzer-replay", move || {
            for claim in waiting {
                let ran = fs::write(&path, &claim.input).and_then(|()| target.run(&path, &probes));
                let crash = probes.take_crash(&program);
                let _ = fs::remove_file(&path);
                if answers.send((claim, ran.map(|()| crash))).is_err() {
                    break;
                }
            }
        })?;
        Ok(Self { claims, verdicts })
    }
}
