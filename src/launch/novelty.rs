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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{EvidenceFile, Record};

    #[test]
    fn only_the_first_harness_gains_by_a_site_and_only_for_a_while() {
        let out = tempfile::tempdir().unwrap();
        let instances = [InstanceFolder::claim(out.path(), true).unwrap().0];
        let with = |keys: &[u64], triggered| {
            let record = Record { reached: true, triggered, ..Record::default() };
            let records = keys.iter().map(|&key| (key, record)).collect();
            instances[0].save_evidence(&EvidenceFile { records, ..Default::default() }).unwrap();
            instances.to_vec()
        };
        let mut novelty = Novelty::new(&[with(&[2], false), Vec::new()]);
        assert_eq!(novelty.lately(0, &with(&[2, 4, 6], false), 1.0), 2);
        assert_eq!(novelty.lately(1, &with(&[2, 4, 6, 8], false), 1.0), 1);
        assert_eq!(novelty.lately(0, &with(&[2], true), 1.5), 2 + WORTH_OF_A_TRIGGER);
        assert_eq!(novelty.lately(0, &with(&[2], true), 2.5), WORTH_OF_A_TRIGGER);
    }
}
