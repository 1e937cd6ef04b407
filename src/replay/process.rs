//! Follows one process to its end, or to its time limit.

use super::task::Task;
use rustix::{
    fs::{OFlags, fcntl_setfl},
    process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid},
};
use std::{
    io::{self, Read},
    os::unix::process::CommandExt,
    process::{Child, ChildStderr, Command, ExitStatus, Stdio},
    thread,
    time::{Duration, Instant},
};

/// How much is kept of the end of the program's stderr.
const KEPT_BYTES: usize = 1 << 18;
const SHORTEST_PAUSE: Duration = Duration::from_micros(250);
const LONGEST_PAUSE: Duration = Duration::from_millis(10);

/// When it is dropped, it is killed with all that it started.
pub(super) struct Process {
    child: Child,
    pipe: ChildStderr,
    started: Instant,
    pub stderr: Vec<u8>,
    is_pipe_closed: bool,
    is_reaped: bool,
}

impl Process {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        // In a group of its own, Ctrl-C cannot make it look as if it had not crashed.
        let mut child =
            command.stdout(Stdio::null()).stderr(Stdio::piped()).process_group(0).spawn()?;
        let pipe = child.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let (started, stderr) = (Instant::now(), Vec::new());
        let process =
            Self { child, pipe, started, stderr, is_pipe_closed: false, is_reaped: false };
        // A process that it started may hold the pipe open for ever.
        fcntl_setfl(&process.pipe, OFlags::NONBLOCK)?;
        Ok(process)
    }

    pub fn main_task(&self) -> Task {
        Task::main_of(self.child.id())
    }

    /// Says whether it has ended. It is not reaped, so its ID stays its own.
    pub fn wait(&mut self, limit: Duration, mut give_up: impl FnMut() -> bool) -> io::Result<bool> {
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let began = Instant::now();
        loop {
            let has_ended = waitid(WaitId::Pid(Pid::from_child(&self.child)), peek)?.is_some();
            let was_silent = self.listen();
            if has_ended || began.elapsed() >= limit || give_up() {
                return Ok(has_ended);
            }
            if was_silent {
                thread::sleep((began.elapsed() / 50).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
            }
        }
    }

    /// After its end: children that it has left behind may yet fail. They share its stderr.
    pub fn wait_for_children(&mut self, limit: Duration) {
        let deadline = Instant::now() + limit;
        while !self.is_pipe_closed && Instant::now() < deadline {
            thread::sleep(SHORTEST_PAUSE);
            self.listen();
        }
    }

    /// Rounded up.
    pub fn processor_time(&self) -> Duration {
        self.started.elapsed().min(self.main_task().time_of_process())
    }

    pub fn end(&mut self) -> io::Result<ExitStatus> {
        if !std::mem::replace(&mut self.is_reaped, true) {
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        }
        self.child.kill().and_then(|()| self.child.wait())
    }

    /// Says whether there was nothing to hear.
    fn listen(&mut self) -> bool {
        let before = self.stderr.len();
        // An empty pipe is an error here, and what was read before it is kept.
        let read = self.pipe.by_ref().take(KEPT_BYTES as u64).read_to_end(&mut self.stderr);
        self.is_pipe_closed = read.is_ok_and(|count| count < KEPT_BYTES);
        let was_silent = self.stderr.len() == before;
        self.stderr.drain(..self.stderr.len().saturating_sub(KEPT_BYTES));
        was_silent
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.end();
    }
}
