//! Runs instances until they end, or until a signal stops them all.

use crate::{
    error::{Error, IoContext, Result, notify, printable},
    shared::{end_with_parent, spare_warnings},
};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::{
    consts::{
        SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2, SIGWINCH,
    },
    iterator::Signals,
    low_level::{emulate_default_handler, raise},
};
use std::{
    fs::File,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

/// Slurm warns of a job's end with USR1 or USR2. Other deadly signals reach the instances as the
/// death of their parent.
const STOPPING: [i32; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];
/// The instances are outside the terminal's process group, so these are passed on.
const FROM_TERMINAL: [i32; 3] = [SIGTSTP, SIGCONT, SIGWINCH];
const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub(super) struct Instance {
    pub command: Command,
    /// Where its output goes, unless to the terminal.
    pub log: Option<PathBuf>,
    /// Its own `AFL_TMPDIR`, which goes with it.
    pub _scratch: Option<tempfile::TempDir>,
}

impl Instance {
    fn start(&mut self) -> Result<Child> {
        if let Some(log) = &self.log {
            let file = File::create(log).cannot("create", log)?;
            self.command.stdout(file.try_clone().cannot("write", log)?).stderr(file);
            hide_screen(&mut self.command);
            notify(printable(&format!("an instance writes to {}", log.display())));
        }
        // Only afl-fuzz can stop its target, so a SIGKILL to our process group must spare it.
        end_with_parent(self.command.process_group(0), Signal::TERM);
        spare_warnings(&mut self.command);
        self.command
            .stdin(Stdio::null())
            .spawn()
            .cannot("run", Path::new(self.command.get_program()))
    }

    fn failure(&self) -> Error {
        let place = self
            .log
            .as_ref()
            .map_or("above".to_owned(), |log| format!("at the end of {}", log.display()));
        Error::new(
            "an instance of afl-fuzz stopped with an error",
            format!("see its message {place}"),
        )
    }
}

pub(super) fn hide_screen(command: &mut Command) {
    command.env("AFL_NO_UI", "1").env_remove("AFL_FORCE_UI");
}

/// One that fails does not stop the others, but is the error at the end.
pub(super) fn supervise(
    instances: Vec<Instance>,
    is_done: Option<impl FnMut() -> bool + Send>,
) -> Result<()> {
    let signals = Signals::new(STOPPING.iter().chain(&FROM_TERMINAL).chain(&[SIGCHLD]))
        .cannot("handle", Path::new("signals"))?;
    let Some(mut is_done) = is_done else { return run(instances, signals) };
    let handle = signals.handle();
    thread::scope(|scope| {
        let watcher = handle.clone();
        scope.spawn(move || {
            while !watcher.is_closed() {
                if is_done() {
                    return drop(raise(SIGTERM));
                }
                thread::sleep(POLL_INTERVAL);
            }
        });
        let outcome = run(instances, signals);
        handle.close();
        outcome
    })
}

fn run(instances: Vec<Instance>, mut signals: Signals) -> Result<()> {
    let mut running = Vec::new();
    let mut outcome = instances
        .into_iter()
        .try_for_each(|mut instance| instance.start().map(|child| running.push((child, instance))));
    let mut stopping = outcome.is_err();
    if stopping {
        signal_all(&running, Signal::TERM);
    }
    while !running.is_empty() {
        for signal in signals.wait() {
            match signal {
                SIGCHLD => {}
                SIGWINCH => signal_all(&running, Signal::WINCH),
                SIGCONT => signal_all(&running, Signal::CONT),
                SIGTSTP => {
                    signal_all(&running, Signal::STOP);
                    let _ = emulate_default_handler(SIGTSTP);
                }
                _ => {
                    stopping = true;
                    // A shell's background job ignores SIGINT, and so does its starting afl-fuzz.
                    signal_all(&running, Signal::TERM);
                }
            }
        }
        running.retain_mut(|(child, instance)| {
            let status = child.try_wait();
            if matches!(status, Ok(Some(status)) if !status.success() && !stopping) {
                outcome = Err(instance.failure());
            }
            matches!(status, Ok(None))
        });
    }
    outcome
}

fn signal_all(running: &[(Child, Instance)], signal: Signal) {
    for (child, _) in running {
        // It has not been waited for, so the ID is still its own.
        let _ = kill_process(Pid::from_child(child), signal);
    }
}
