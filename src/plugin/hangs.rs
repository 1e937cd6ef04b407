//! Rations the time that AFL++ spends on confirming that our edits hang.
//!
//! After a time-out on a new path, AFL++ runs the input again for up to a second. An edit that
//! repeats a piece a thousand times often does that, and is only slow.

use std::time::Duration;

/// Those second runs may take one part of the time in this many.
const SHARE: u32 = 20;
/// AFL++'s own time limit is never lower.
const SHORTEST_TIME_OUT: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(super) struct Hangs {
    is_rationed: bool,
    last_run: Duration,
    all: Duration,
    confirming: Duration,
}

impl Hangs {
    pub fn rationed(is_rationed: bool) -> Self {
        Self { is_rationed, ..Self::default() }
    }

    /// For an edit that is about to run again, and is not in the queue.
    pub fn is_over_ration(&self) -> bool {
        self.is_rationed && self.last_run >= SHORTEST_TIME_OUT && self.confirming * SHARE > self.all
    }

    pub fn count(&mut self, time: Duration, is_confirming: bool) {
        self.last_run = time;
        self.all += time;
        self.confirming += time * u32::from(is_confirming);
    }
}
