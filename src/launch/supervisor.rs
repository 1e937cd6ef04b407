//! Runs instances until they end, or until a signal stops them all.

use crate::error::{Error, IoContext, Result, notify, printable};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::{
    consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM},
    iterator::Signals,
};
use std::{
    fs::File,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

pub(super) struct Instance {
    pub command: Command,
    /// Where its output goes, unless to the terminal.
    pub log: Option<PathBuf>,
}

impl Instance {
    fn start(&mut self) -> Result<Child> {
        if let Some(log) = &self.log {
            let file = File::create(log).cannot("create", log)?;
            self.command
                .stdout(file.try_clone().cannot("write", log)?)
                .stderr(file)
                .env("AFL_NO_UI", "1");
            notify(printable(&format!("an instance writes to {}", log.display())));
        }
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

/// One that fails does not stop the others, but is the error at the end.
pub(super) fn supervise(instances: Vec<Instance>) -> Result<()> {
    let mut signals = Signals::new([SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM])
        .cannot("handle", Path::new("signals"))?;
    let mut running = Vec::new();
    let mut outcome = instances
        .into_iter()
        .try_for_each(|mut instance| instance.start().map(|child| running.push((child, instance))));
    let mut stopping = outcome.is_err();
    let mut must_signal = stopping;
    while !running.is_empty() {
        if must_signal {
            for (child, _) in &running {
                // It has not been waited for, so the ID is still its own.
                let _ = kill_process(Pid::from_child(child), Signal::INT);
            }
        }
        must_signal = signals.wait().filter(|&signal| signal != SIGCHLD).count() > 0;
        stopping |= must_signal;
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
