//! After a time-out on a new path, AFL++ runs the input again with a long limit, to see whether it
//! hangs or crashes. It does so only once for each path, so that run must never be lost.
//!
//! An edit that repeats a piece a thousand times often times out, and is only slow. Past a share of
//! the time, such an input is saved among the hangs at once, and the inspector runs it later.

use std::time::Duration;

/// Second runs of our edits may take one part of the fuzzer's time in this many.
const SHARE: u32 = 20;
/// AFL++ does not choose a lower time limit by itself.
const SHORTEST_TIME_OUT: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(super) struct SecondRuns {
    may_defer: bool,
    last_run: Duration,
    all: Duration,
    confirming: Duration,
}

impl SecondRuns {
    pub fn new(may_defer: bool) -> Self {
        Self { may_defer, ..Self::default() }
    }

    /// For an edit that is about to run again.
    pub fn is_over_ration(&self) -> bool {
        self.may_defer && self.last_run >= SHORTEST_TIME_OUT && self.confirming * SHARE > self.all
    }

    /// A second run that finds a crash is time well spent, and is not `rationed`.
    pub fn count(&mut self, time: Duration, is_rationed: bool) {
        self.last_run = time;
        self.all += time;
        self.confirming += time * u32::from(is_rationed);
    }
}
