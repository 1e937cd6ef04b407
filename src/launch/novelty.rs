//! Which harness was the project's first to reach or trigger each site. Harnesses share much code,
//! and what is new to one of them is often known to another.

use crate::store::InstanceFolder;
use rustc_hash::FxHashSet;

/// In reached sites.
const WORTH_OF_A_TRIGGER: usize = 10;

pub(super) struct Novelty {
    /// These two have the keys of sites.
    reached: FxHashSet<u64>,
    triggered: FxHashSet<u64>,
    /// By harness: how long it had run at each gain, and the gain.
    gains: Vec<Vec<(f64, usize)>>,
}

impl Novelty {
    /// What the harnesses' instances already have is nobody's gain.
    pub fn new(harnesses: &[Vec<InstanceFolder>]) -> Self {
        let (reached, triggered) = Default::default();
        let mut novelty = Self { reached, triggered, gains: vec![Vec::new(); harnesses.len()] };
        harnesses.iter().for_each(|instances| _ = novelty.take_in(instances));
        novelty
    }

    /// What the harness has gained for the project in the later half of its `seconds`.
    pub fn lately(&mut self, harness: usize, instances: &[InstanceFolder], seconds: f64) -> usize {
        let (gain, gains) = (self.take_in(instances), &mut self.gains[harness]);
        gains.push((seconds, gain));
        gains.retain(|&(time, gain)| gain > 0 && time > seconds / 2.0);
        gains.iter().map(|&(_, gain)| gain).sum()
    }

    fn take_in(&mut self, instances: &[InstanceFolder]) -> usize {
        let files = instances.iter().filter_map(|instance| instance.evidence().ok()?);
        let gains = files.flat_map(|file| file.records).map(|(key, record)| {
            usize::from(record.reached && self.reached.insert(key))
                + WORTH_OF_A_TRIGGER * usize::from(record.triggered && self.triggered.insert(key))
        });
        gains.sum()
    }
}
