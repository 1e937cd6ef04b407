//! Runs a crashing input in a process of its own, on a thread of its own, to see that it replays.

use super::{target::Target, worker::spawn};
use crate::{
    error::Result,
    program::Program,
    shared::{Crash, ProbeMap},
};
use rustix::io::{FdFlags, fcntl_setfd};
use std::{
    fs, io,
    os::{
        fd::{AsRawFd, BorrowedFd},
        unix::process::{CommandExt, ExitStatusExt},
    },
    path::Path,
    process::{Command, ExitStatus},
    sync::{
        Arc,
        mpsc::{self, Receiver, Sender},
    },
    time::{Duration, Instant},
};

const TIME_LIMIT: Duration = Duration::from_secs(10);

/// An input that triggered a site under the fuzzer.
pub(super) struct Claim {
    /// The site's.
    pub name: String,
    pub input: Vec<u8>,
}

/// A claim, and how its input crashed when it was run alone.
pub(super) type Verdict = (Claim, io::Result<Option<Crash>>);

pub(super) struct Replayer {
    pub claims: Sender<Claim>,
    pub verdicts: Receiver<Verdict>,
}

impl Replayer {
    /// The thread ends when the replayer is dropped, and a replay under way dies with `afl-fuzz`.
    pub fn start(target: Target, program: Arc<Program>, folder: &Path) -> Result<Self> {
        let (claims, waiting) = mpsc::channel::<Claim>();
        let (answers, verdicts) = mpsc::channel();
        let probes = ProbeMap::create(&program)?;
        let path = folder.join("replayed").with_extension(&target.extension);
        spawn("bayzzer-replay", move || {
            for claim in waiting {
                let run = |()| {
                    target.run(&path, Instant::now() + TIME_LIMIT, |command| lend(&probes, command))
                };
                let ran = fs::write(&path, &claim.input).and_then(run);
                let crash = probes.take_crash(&program);
                let _ = fs::remove_file(&path);
                if answers.send((claim, ran.map(|status| crash.filter(|_| died(status))))).is_err()
                {
                    break;
                }
            }
        })?;
        Ok(Self { claims, verdicts })
    }
}

/// On these signals the run-time writes the truth over whatever the program put in the map.
fn died(status: ExitStatus) -> bool {
    use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};
    matches!(status.signal(), Some(SIGABRT | SIGBUS | SIGFPE | SIGILL | SIGSEGV))
}

/// Only this child inherits the map, so no fuzzed process can write to it.
fn lend(probes: &ProbeMap, command: &mut Command) {
    let descriptor = probes.descriptor().as_raw_fd();
    command.env(ProbeMap::VARIABLE, descriptor.to_string());
    // SAFETY: the closure makes one system call, and the map stays open until the child has ended.
    unsafe {
        command.pre_exec(move || {
            Ok(fcntl_setfd(BorrowedFd::borrow_raw(descriptor), FdFlags::empty())?)
        })
    };
}
