//! Runs the target on each input, on all cores.

use super::{asan::Crash, inputs::Input, sandbox::Sandbox};
use crate::{
    error::{Error, IoContext, Result},
    progress::Steps,
};
use rustix::{
    fs::{OFlags, fcntl_setfl},
    process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid},
};
use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM},
    flag,
};
use std::{
    fs::File,
    io::{self, Read},
    os::unix::process::{CommandExt, ExitStatusExt},
    path::Path,
    process::{Child, Stdio},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

/// How much is kept of the start of ASan's report, and of the end of the target's stderr.
const KEPT_BYTES: usize = 1 << 18;
const POLL_INTERVAL: Duration = Duration::from_millis(2);

pub(super) enum Outcome {
    Crashed(Box<Crash>),
    Survived,
    TimedOut,
    /// With the cause, unless that is reported elsewhere.
    Impossible(Option<String>),
}

impl Outcome {
    pub fn crash(&self) -> Option<&Crash> {
        match self {
            Self::Crashed(crash) => Some(crash),
            _ => None,
        }
    }
}

/// One outcome for each input. A signal ends the replays under way, and is an error.
pub(super) fn all(inputs: &[Input], timeout: Duration, steps: &Steps) -> Result<Vec<Outcome>> {
    let (interrupted, finished) = (Arc::new(AtomicBool::new(false)), Arc::default());
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
        flag::register_conditional_default(signal, Arc::clone(&finished))
            .and_then(|_| flag::register(signal, Arc::clone(&interrupted)))
            .cannot("handle", Path::new("signals"))?;
    }
    let outcomes: Vec<_> = inputs.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let work = || {
        while !interrupted.load(Relaxed) {
            let index = next.fetch_add(1, Relaxed);
            let Some(input) = inputs.get(index) else { break };
            steps.begin(format!("replaying input {} of {}", index + 1, inputs.len()));
            outcomes[index].get_or_init(|| {
                one(input, timeout, &interrupted)
                    .unwrap_or_else(|error| Outcome::Impossible(Some(error.cause)))
            });
        }
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from).min(inputs.len()) {
            scope.spawn(work);
        }
    });
    finished.store(true, Relaxed);
    if interrupted.load(Relaxed) {
        return Err(Error::new("the replays were interrupted", "run `bayzzer report` again"));
    }
    Ok(outcomes.into_iter().filter_map(OnceLock::into_inner).collect())
}

fn one(input: &Input, timeout: Duration, interrupted: &AtomicBool) -> Result<Outcome> {
    let sandbox = Sandbox::create()?;
    let mut command = sandbox.command(input)?;
    let program = Path::new(command.get_program()).to_owned();
    command.stdout(Stdio::null()).stderr(Stdio::piped()).process_group(0);
    let mut child = command.spawn().cannot("run", &program)?;
    let started = Instant::now();
    let stderr = follow(&mut child, || started.elapsed() > timeout || interrupted.load(Relaxed));
    // It has not been waited for, so the ID is still its own. Its children go with it.
    let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
    let status = child.kill().and_then(|()| child.wait()).cannot("wait for", &program)?;
    let Some(stderr) = stderr.cannot("wait for", &program)? else {
        return Ok(Outcome::TimedOut);
    };

    let mut report = Vec::new();
    if let Ok(log) = File::open(sandbox.log(child.id())) {
        log.take(KEPT_BYTES as u64).read_to_end(&mut report).cannot("replay", &input.path)?;
    }
    let [report, stderr] = [&report, &stderr].map(|bytes| String::from_utf8_lossy(bytes));
    let crash = Crash::read(&report, &stderr, status.signal());
    Ok(crash.map_or(Outcome::Survived, |crash| Outcome::Crashed(crash.into())))
}

/// The end of the child's stderr, once it has exited; None on giving up. It is not reaped.
fn follow(child: &mut Child, give_up: impl Fn() -> bool) -> io::Result<Option<Vec<u8>>> {
    let mut pipe = child.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?;
    // A process that it started may hold the pipe open for ever.
    fcntl_setfl(&pipe, OFlags::NONBLOCK)?;
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    let mut tail = Vec::new();
    while !give_up() {
        let has_exited = waitid(WaitId::Pid(Pid::from_child(child)), peek)?.is_some();
        let before = tail.len();
        // An empty pipe is an error here, and what was read before it is kept.
        let _ = pipe.by_ref().take(KEPT_BYTES as u64).read_to_end(&mut tail);
        let was_silent = tail.len() == before;
        tail.drain(..tail.len().saturating_sub(KEPT_BYTES));
        if has_exited {
            return Ok(Some(tail));
        }
        if was_silent {
            thread::sleep(POLL_INTERVAL);
        }
    }
    Ok(None)
}
