//! The plugin's threads, which do whatever would make fuzzing wait.

use super::SharedState;
use crate::error::{Error, Result};
use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread::{self, JoinHandle, Thread},
    time::Duration,
};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Load {
    Computes,
    StartsProcesses,
}

/// A thread that takes one step after another until it is dropped, and then a last one.
pub(crate) struct Background {
    thread: Thread,
    handle: Option<JoinHandle<()>>,
    stopping: Arc<AtomicBool>,
}

impl Background {
    /// A step can ask whether it is stopping. It returns how long to sleep.
    pub fn start(
        name: &str,
        load: Load,
        state: &Arc<SharedState>,
        mut step: impl FnMut(&SharedState, &dyn Fn() -> bool) -> Duration + Send + 'static,
    ) -> Result<Self> {
        let stopping = Arc::new(AtomicBool::new(false));
        let (flag, state) = (Arc::clone(&stopping), Arc::clone(state));
        let work = move || {
            let is_stopping = || flag.load(Relaxed);
            while !is_stopping() {
                if let Some(cores) = &state.cores {
                    cores.move_this_thread(load == Load::StartsProcesses);
                }
                thread::park_timeout(step(&state, &is_stopping));
            }
            step(&state, &is_stopping);
        };
        let handle =
            thread::Builder::new().name(name.to_owned()).spawn(work).map_err(|failure| {
                Error::new(
                    format!("cannot start a thread: {failure}"),
                    "raise the limit on processes (ulimit -u)",
                )
            })?;
        Ok(Self { thread: handle.thread().clone(), handle: Some(handle), stopping })
    }

    /// To unpark it ends its sleep.
    pub fn thread(&self) -> &Thread {
        &self.thread
    }

    pub fn has_failed(&self) -> bool {
        self.handle.as_ref().is_some_and(JoinHandle::is_finished)
    }

    pub fn stop(&mut self) {
        self.stopping.store(true, Relaxed);
        self.thread.unpark();
        let _ = self.handle.take().map(JoinHandle::join);
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.stop();
    }
}
