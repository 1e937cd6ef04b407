//! Says from when AFL++ may be given slow inputs. A hang stops all else for a second, which costs
//! most in a run's first seconds.

use std::time::Duration;

/// None waits for longer than so many times the limit for hangs.
const LONGEST_WAIT: u32 = 16;

pub(super) struct HangGate {
    hang_limit: Duration,
    /// These two are ages of the campaign, as is every `now`.
    opens: Duration,
    latest: Duration,
}

impl HangGate {
    /// A run that `goes_on` from another mostly meets that one's hangs again.
    pub fn new(now: Duration, hang_limit: Duration, goes_on: bool) -> Self {
        let latest = now + LONGEST_WAIT * hang_limit;
        Self { hang_limit, opens: if goes_on { latest } else { now + hang_limit }, latest }
    }

    /// Hangs wait while new edges come faster than one would end.
    pub fn found_edge(&mut self, now: Duration) {
        self.opens = (now + self.hang_limit).clamp(self.opens, self.latest);
    }

    pub fn is_open(&self, now: Duration) -> bool {
        now >= self.opens
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first second at which it is open, if each of the first so many brings an edge.
    fn opening(fruitful_seconds: u64, goes_on: bool) -> Option<u64> {
        let start = Duration::from_secs(7);
        let mut gate = HangGate::new(start, Duration::from_secs(1), goes_on);
        (0..100).find(|&second| {
            let now = start + Duration::from_secs(second);
            (second < fruitful_seconds).then(|| gate.found_edge(now));
            gate.is_open(now)
        })
    }

    #[test]
    fn hangs_wait_for_a_lull_but_not_for_ever() {
        let fresh = [0, 5, 100].map(|fruitful_seconds| opening(fruitful_seconds, false));
        assert_eq!((fresh, opening(0, true)), ([Some(1), Some(5), Some(16)], Some(16)));
    }
}
