//! What more time is likely to bring, judging by when a campaign made its discoveries. A discovery
//! is a new edge or a new fault.

use crate::store::{FaultList, InstanceFolder, Moment};

/// The rate of discoveries falls as the age to the power of this, and one more.
const DECAY: f64 = 0.5;
/// Discoveries within this part of the age mostly follow from one, and count as one.
const BURST: f64 = 0.02;
/// The start counts as a discovery at this age.
const FIRST_SECONDS: f64 = 0.5;
/// In new edges.
const WORTH_OF_A_FAULT: f64 = 10.0;

#[derive(Clone, Debug, Default)]
pub(crate) struct Outlook {
    /// The oldest instance's; and the sum over all.
    pub age: f64,
    pub seconds: f64,
    /// The root of the discoveries in the later half of each instance's time. Edges come by the
    /// hundred where they are easy, and one mistake may crash on dozens of lines.
    pub lately: f64,
    /// The sum of the untriggered sites' probabilities.
    pub risk: Option<f64>,
    /// The ages at which there were discoveries, in order.
    times: Vec<f64>,
}

impl Outlook {
    pub fn of<'a>(instances: impl IntoIterator<Item = &'a InstanceFolder>) -> Self {
        let mut outlook = Self::default();
        for folder in instances {
            let faults = FaultList::of(folder).faults;
            outlook.add(&folder.history(), faults.iter().filter_map(|fault| fault.seconds));
        }
        outlook
    }

    /// Since the last discovery.
    pub fn idle_seconds(&self) -> f64 {
        (self.age - self.times.last().unwrap_or(&0.0)).max(0.0)
    }

    /// That so many further seconds bring a discovery. Their rate is learnt from the later half of
    /// the campaign, or else from the time since the last.
    pub fn chance_within(&self, seconds: f64) -> f64 {
        let age = self.age.max(2.0 * FIRST_SECONDS);
        let since = (age - self.idle_seconds()).clamp(FIRST_SECONDS, age / 2.0);
        let later = self.times.iter().filter(|&&time| time > since);
        let mut bursts = Vec::from_iter(later.map(|time| (time.ln() / BURST) as i64));
        bursts.dedup();
        let exposure = |from: f64, to: f64| from.powf(-DECAY) - to.powf(-DECAY);
        let (past, ahead) = (exposure(since, age), exposure(age, age + seconds));
        1.0 - (past / (past + ahead)).powi(bursts.len() as i32 + 1)
    }

    fn add(&mut self, moments: &[Moment], faults: impl Iterator<Item = f64>) {
        let Some(last) = moments.last() else { return };
        let gains = moments.windows(2).map(|pair| {
            let more = |count: fn(&Moment) -> u64| count(&pair[1]).saturating_sub(count(&pair[0]));
            // Earlier releases noted only sites.
            let all = match pair[0].discoveries {
                Some(_) => more(|moment| moment.discoveries.unwrap_or(0)),
                None => more(|moment| (moment.reached + moment.triggered) as u64),
            };
            let faults = more(|moment| moment.triggered as u64).min(all);
            (pair[1].seconds, all - faults, faults)
        });
        let gains = gains.filter(|&(_, edges, faults)| edges + faults > 0);
        let mut late = 0.0;
        for (time, edges, faults) in gains.chain(faults.map(|time| (time, 0, 1))) {
            self.times.push(time);
            if time > last.seconds / 2.0 {
                late += edges as f64 + WORTH_OF_A_FAULT * faults as f64;
            }
        }
        self.lately += f64::sqrt(late);
        self.times.sort_by(f64::total_cmp);
        (self.age, self.seconds) = (self.age.max(last.seconds), self.seconds + last.seconds);
        self.risk = self.risk.or(last.risk);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chance(times: impl IntoIterator<Item = f64>, age: f64) -> f64 {
        Outlook { age, times: times.into_iter().collect(), ..Outlook::default() }.chance_within(age)
    }

    #[test]
    fn the_chance_falls_with_idleness_and_rises_with_discoveries() {
        let chances = [vec![], vec![30.0], vec![900.0], vec![600.0, 700.0, 800.0, 900.0]]
            .map(|times| chance(times, 1000.0));
        assert!(chances.is_sorted() && chances[0] < 0.01 && chances[3] > 0.9, "{chances:?}");
        assert_eq!(chance([900.0, 900.1, 900.2], 1000.0), chances[2]);
    }
}
