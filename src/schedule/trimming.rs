//! Foresees how long AFL++ will trim an entry. It cannot be stopped once it has begun, and takes
//! many seconds over an entry that is long and slow, or whose shorter forms crash.

use std::time::Duration;

/// AFL++ tries about one cut for every two bytes, up to this many.
const MOST_CUTS: usize = 2048;
/// What is left of a slow trimming's warning after each later entry.
const FADING: f64 = 0.9;
/// The cuts of one entry may crash so many times as often as other inputs do.
const CROWDING: f64 = 16.0;

#[derive(Debug, Default)]
pub(super) struct Trimming {
    /// The time of one cut, in the slowest of the latest entries.
    slowest_cut: Duration,
    /// Of the entry under way.
    length: usize,
    spent: Duration,
    /// Of the whole campaign: all executions, those that crashed or timed out, and their time.
    executions: f64,
    wasted: f64,
    wasted_time: Duration,
}

fn cuts(length: usize) -> u32 {
    (length / 2).clamp(1, MOST_CUTS) as u32
}

impl Trimming {
    pub fn expected(&self, length: usize, run_time: Duration) -> Duration {
        let crashing =
            self.wasted_time.div_f64((self.executions / CROWDING).max(self.wasted).max(1.0));
        self.slowest_cut.max(run_time).max(crashing) * cuts(length)
    }

    pub fn count(&mut self, time: Duration, is_wasted: bool) {
        self.executions += 1.0;
        self.wasted += f64::from(is_wasted);
        self.wasted_time += time * u32::from(is_wasted);
    }

    pub fn begin_entry(&mut self, length: usize) {
        if !self.spent.is_zero() {
            self.slowest_cut = self.slowest_cut.mul_f64(FADING);
        }
        (self.length, self.spent) = (length, Duration::ZERO);
    }

    /// AFL++ has run an input of its own. If that is shorter than its entry, it is a cut.
    pub fn ran(&mut self, length: usize, time: Duration) {
        if length < self.length {
            self.spent += time;
            self.slowest_cut = self.slowest_cut.max(self.spent / cuts(self.length));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frequent_crashes_are_a_warning_before_any_cut_has_run() {
        let expected = |one_in: u32| {
            let mut trimming = Trimming::default();
            (0..1600).for_each(|run| trimming.count(Duration::from_millis(10), run % one_in == 0));
            trimming.expected(200, Duration::ZERO).as_secs_f64()
        };
        let close = |seconds: f64, wanted: f64| (seconds - wanted).abs() < 1e-3;
        assert!(close(expected(2), 1.0) && close(expected(1600), 0.01));
    }

    #[test]
    fn slow_cuts_are_a_warning_that_fades() {
        let (fast, slow) = (Duration::from_micros(100), Duration::from_millis(5));
        let mut trimming = Trimming::default();
        assert_eq!(trimming.expected(1 << 20, slow), slow * 2048);
        let mut trim = |time| {
            trimming.begin_entry(1000);
            (0..500).for_each(|_| trimming.ran(996, time));
            trimming.ran(1000, Duration::from_secs(9));
            trimming.expected(1000, fast)
        };
        assert_eq!((trim(fast), trim(slow)), (fast * 500, slow * 500));
        assert_eq!((0..50).map(|_| trim(fast)).last(), Some(fast * 500));
    }
}
