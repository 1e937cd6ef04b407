//! Starts the worker's process, wakes it for each batch, and ends it.

use super::{Probes, Quarantine};
use crate::{
    layout,
    replay::{Runner, Sandbox},
    shared::{BatchMap, inherit},
};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::Errno,
    process::{Pid, Signal, kill_process},
};
use std::{
    env,
    io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write},
    os::fd::{AsFd, AsRawFd},
    process::{Child, Command},
    thread,
    time::{Duration, Instant},
};

/// Nobody reads the worker's reports, and its own handlers deal with signals.
const OPTIONS: &str = "symbolize=0:malloc_context_size=0:log_path=stderr:print_legend=0:\
    fast_unwind_on_fatal=1:allocator_release_to_os_interval_ms=-1:use_sigaltstack=1:\
    clear_shadow_mmap_threshold=262144:\
    handle_segv=0:handle_sigbus=0:handle_abort=0:handle_sigfpe=0:handle_sigill=0";
/// AFL++ and the plugin have set these for the fork server.
const PASSED_ON: [&str; 2] = ["__AFL_DEFER_FORKSRV", layout::OPEN_VARIABLE];
/// As long as OSS-Fuzz gives a target to start.
const TIME_TO_START: Duration = Duration::from_secs(30);
const TIME_TO_END: Duration = Duration::from_millis(200);

pub(super) struct Process {
    child: Child,
    /// Two pipes are quicker than one socket, whose reader wakes the other side for nothing.
    /// We keep both ends of this one, so that no write raises SIGPIPE.
    orders: (PipeReader, PipeWriter),
    answers: PipeReader,
    pub batch: BatchMap,
    pub probes: Probes,
    _sandbox: Sandbox,
}

impl Process {
    /// It gets new memory to share, as the last one may have written anything there.
    pub fn start(runner: &Runner, probes: &Probes, quarantine: &Quarantine) -> io::Result<Self> {
        let failed = |error: crate::error::Error| io::Error::other(error.cause);
        let (batch, probes) = (BatchMap::create()?, probes.with_new_map().map_err(failed)?);
        let (orders, (answers, theirs)) = (io::pipe()?, io::pipe()?);
        let prepare = |command: &mut Command| {
            let descriptors = [orders.0.as_fd(), theirs.as_fd(), batch.descriptor()];
            descriptors.iter().for_each(|&descriptor| inherit(command, descriptor));
            let numbers = descriptors.map(|descriptor| descriptor.as_raw_fd().to_string());
            command.env(layout::WORKER_VARIABLE, numbers.join(" "));
            command.envs(PASSED_ON.iter().filter_map(|name| Some((name, env::var_os(name)?))));
            // Lazy binding would be undone after each run, and the map's size is the program's own.
            command.env("LD_BIND_NOW", "1").env_remove("AFL_MAP_SIZE");
            probes.map.lend_to(command);
        };
        let options = format!("{OPTIONS}:{}", quarantine.options());
        let (child, sandbox) = runner.start_worker(&options, prepare).map_err(failed)?;
        drop(theirs);
        let mut process = Self { child, orders, answers, batch, probes, _sandbox: sandbox };
        process.hear(Instant::now() + TIME_TO_START).map(|()| process)
    }

    /// Returns once the batch that has been written is done.
    pub fn run(&mut self, deadline: Instant) -> io::Result<()> {
        self.orders.1.write_all(&[0])?;
        self.hear(deadline)
    }

    fn hear(&mut self, deadline: Instant) -> io::Result<()> {
        loop {
            let left = Timespec::try_from(deadline.saturating_duration_since(Instant::now()));
            match poll(&mut [PollFd::new(&self.answers, PollFlags::IN)], left.ok().as_ref()) {
                Ok(0) => return Err(ErrorKind::TimedOut.into()),
                Ok(_) => return self.answers.read_exact(&mut [0]),
                Err(Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            }
        }
    }
}

impl Drop for Process {
    /// On the first signal it ends all that the program has started.
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.child), Signal::TERM);
        let deadline = Instant::now() + TIME_TO_END;
        while self.child.try_wait().is_ok_and(|end| end.is_none()) && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(1));
        }
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
