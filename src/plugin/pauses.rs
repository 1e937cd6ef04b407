//! Pauses an instance of a project between its turns. One that was started again would have to run
//! its queue and redo its solvers' work.

use crate::campaign::{Baton, SharedState, Word};
use std::{
    sync::atomic::Ordering::Relaxed,
    time::{Duration, Instant},
};

const LOOKING_PAUSE: Duration = Duration::from_millis(20);

pub(super) struct Pauses {
    /// None outside a project.
    baton: Option<Baton>,
    next_look: Instant,
    /// While it is paused: the threads that have left their core.
    unbound: Option<Vec<u32>>,
}

impl Pauses {
    pub fn new() -> Self {
        Self { baton: Baton::of_this_fuzzer(), next_look: Instant::now(), unbound: None }
    }

    pub fn is_due(&mut self, now: Instant) -> bool {
        if self.unbound.is_some() || now < self.next_look {
            return self.unbound.is_some();
        }
        self.next_look = now + LOOKING_PAUSE;
        self.baton.as_ref().is_some_and(|baton| baton.look() == Word::Passed)
    }

    /// Says whether its next turn has come. If not, AFL++ may have had a signal to act on.
    pub fn wait(&mut self, state: &SharedState) -> bool {
        let Some(baton) = &self.baton else { return true };
        if self.unbound.is_none() {
            state.is_fuzzing.store(false, Relaxed);
            self.unbound = Some(state.cores.iter().flat_map(|cores| cores.leave()).collect());
            baton.pass();
        }
        if baton.wait() != Word::Passed {
            return false;
        }
        let threads = self.unbound.take().unwrap_or_default();
        state.cores.iter().for_each(|cores| cores.take_one(&threads));
        state.is_fuzzing.store(true, Relaxed);
        true
    }
}
