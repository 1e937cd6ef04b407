//! Follows one process to its end, or to its time limit.

use rustix::{
    fs::{OFlags, fcntl_setfl},
    process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, kill_process_group, waitid},
};
use std::{
    fs,
    io::{self, Read},
    os::unix::process::CommandExt,
    process::{Child, ChildStderr, Command, ExitStatus, Stdio},
    thread,
    time::{Duration, Instant},
};

/// How much is kept of the end of the program's stderr.
const KEPT_BYTES: usize = 1 << 18;
const POLL_INTERVAL: Duration = Duration::from_millis(1);
/// The unit of the times in `/proc`.
const TICK: Duration = Duration::from_millis(10);

/// When it is dropped, it is killed with all that it started.
pub(super) struct Process {
    child: Child,
    pipe: ChildStderr,
    started: Instant,
    pub stderr: Vec<u8>,
    is_reaped: bool,
}

impl Process {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        // In a group of its own, Ctrl-C cannot make it look as if it had not crashed.
        let mut child =
            command.stdout(Stdio::null()).stderr(Stdio::piped()).process_group(0).spawn()?;
        let pipe = child.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let process =
            Self { child, pipe, started: Instant::now(), stderr: Vec::new(), is_reaped: false };
        // A process that it started may hold the pipe open for ever.
        fcntl_setfl(&process.pipe, OFlags::NONBLOCK)?;
        Ok(process)
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Says whether it ended in time. It is not reaped, so its ID stays its own.
    pub fn wait(&mut self, limit: Duration, give_up: &dyn Fn() -> bool) -> io::Result<bool> {
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let began = Instant::now();
        loop {
            let has_ended = waitid(WaitId::Pid(Pid::from_child(&self.child)), peek)?.is_some();
            let before = self.stderr.len();
            // An empty pipe is an error here, and what was read before it is kept.
            let _ = self.pipe.by_ref().take(KEPT_BYTES as u64).read_to_end(&mut self.stderr);
            let was_silent = self.stderr.len() == before;
            self.stderr.drain(..self.stderr.len().saturating_sub(KEPT_BYTES));
            if has_ended || began.elapsed() >= limit || give_up() {
                return Ok(has_ended);
            }
            if was_silent {
                thread::sleep(POLL_INTERVAL.max(began.elapsed() / 50).min(TICK));
            }
        }
    }

    pub fn signal(&self, signal: Signal) {
        let _ = kill_process(Pid::from_child(&self.child), signal);
    }

    /// False while it sleeps or waits.
    pub fn is_busy(&self) -> bool {
        self.statistics().first().is_some_and(|state| state == "R")
    }

    /// Rounded up.
    pub fn processor_time(&self) -> Duration {
        let statistics = self.statistics();
        let ticks = statistics.iter().skip(11).take(4).filter_map(|each| each.parse::<u32>().ok());
        self.started.elapsed().min(TICK * (ticks.sum::<u32>() + 2))
    }

    pub fn end(&mut self) -> io::Result<ExitStatus> {
        if !std::mem::replace(&mut self.is_reaped, true) {
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        }
        self.child.kill().and_then(|()| self.child.wait())
    }

    /// The fields of `/proc/ID/stat`, from its state on.
    fn statistics(&self) -> Vec<String> {
        let bytes = fs::read(format!("/proc/{}/stat", self.id())).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let fields = text.rsplit_once(')').unwrap_or_default().1;
        fields.split_whitespace().map(str::to_owned).collect()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.end();
    }
}
