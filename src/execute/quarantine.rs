//! How many freed bytes ASan keeps from being used again in the worker. It need only hold one
//! run's, and more would have every run touch memory that is not in the processor's cache.

use crate::steer::Run;
use std::time::Duration;

/// In MiB. AFL++, which has 256, samples the runs that allocate more.
const SMALL: u64 = 1;
const LARGE: u64 = 4;
/// It grows once the runs that allocate more have had this part of the time, and at least so much.
const LAVISH_PART: f32 = 0.1;
const LEAST_LAVISH: Duration = Duration::from_millis(100);

pub(crate) struct Quarantine {
    mebibytes: u64,
    /// Of all runs, and of the lavish ones.
    time: Duration,
    lavish_time: Duration,
}

impl Quarantine {
    pub const SMALL: Self = Self::of(SMALL);
    pub const LARGE: Self = Self::of(LARGE);

    const fn of(mebibytes: u64) -> Self {
        Self { mebibytes, time: Duration::ZERO, lavish_time: Duration::ZERO }
    }

    pub(super) fn bytes(&self) -> u64 {
        self.mebibytes << 20
    }

    /// A thread keeps 1 MiB more for itself, unless it is told otherwise.
    pub(super) fn options(&self) -> String {
        format!("quarantine_size_mb={}:thread_local_quarantine_size_kb=64", self.mebibytes)
    }

    /// Says whether it has grown, which takes a new process.
    pub(super) fn observe(&mut self, runs: &[Run]) -> bool {
        for run in runs {
            self.time += run.time;
            self.lavish_time += run.time * run.is_lavish.into();
        }
        self.lavish_time > self.time.mul_f32(LAVISH_PART).max(LEAST_LAVISH)
            && std::mem::replace(&mut self.mebibytes, LARGE) != LARGE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn growths(one_in: usize) -> usize {
        let (time, mut quarantine) = (Duration::from_millis(1), Quarantine::SMALL);
        let run = |number| Run { time, is_lavish: number % one_in == 0, ..Run::default() };
        (0..10_000).filter(|&number| quarantine.observe(&[run(number)])).count()
    }

    #[test]
    fn it_grows_once_and_only_where_lavish_runs_are_common() {
        assert_eq!([1, 8, 20].map(growths), [1, 1, 0]);
    }
}
