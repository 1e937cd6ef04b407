//! Divides the time of the tasks between aiming at findings and working as without them,
//! so that a wrong list costs little.

use std::time::Duration;

/// Findings have all the time until they have brought nothing for this long.
const PATIENCE: Duration = Duration::from_secs(10);
const LEAST_SHARE: f64 = 0.25;

#[derive(Debug, Default)]
pub(super) struct Attention {
    is_aside: bool,
    in_turn: Duration,
    /// For how long findings have brought nothing.
    idle: Duration,
    /// The seconds of aiming beyond its share; or short of it.
    lead: f64,
}

impl Attention {
    pub fn is_aiming(&self) -> bool {
        !self.is_aside
    }

    /// Tasks take a while to change course, so that happens only after a whole `turn`.
    pub fn spend(&mut self, time: Duration, turn: Duration) {
        self.idle += time;
        self.in_turn += time;
        if self.in_turn >= turn {
            let seconds = std::mem::take(&mut self.in_turn).as_secs_f64();
            let share = PATIENCE.div_duration_f64(self.idle.max(PATIENCE)).max(LEAST_SHARE);
            self.lead += seconds * (f64::from(self.is_aiming()) - share);
            self.is_aside = self.lead >= seconds * share;
        }
    }

    /// Forgets that part of the time in which findings have brought nothing.
    pub fn renew(&mut self, part: f64) {
        self.idle = self.idle.mul_f64((1.0 - part).max(0.0));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn share(attention: &mut Attention, seconds: u32) -> f64 {
        let is_aiming = |_: &u32| {
            attention.spend(Duration::from_secs(1), Duration::from_secs(3));
            attention.is_aiming()
        };
        (0..seconds).filter(is_aiming).count() as f64 / f64::from(seconds)
    }

    #[test]
    fn the_share_falls_to_a_quarter_until_findings_bring_something() {
        let mut attention = Attention::default();
        assert_eq!(share(&mut attention, 15), 1.0);
        assert!((0.3..0.6).contains(&share(&mut attention, 25)));
        assert!((share(&mut attention, 960) - 0.25).abs() < 0.01);
        attention.renew(0.1);
        assert!((share(&mut attention, 300) - 0.25).abs() < 0.02);
        attention.renew(1.0);
        assert!(share(&mut attention, 15) > 0.7);
    }
}
