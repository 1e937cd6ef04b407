//! Which harnesses reach each site, and which was the project's first to reach or trigger it.
//! Harnesses share much code, and what is new to one of them is often known to another.

use crate::store::InstanceFolder;
use rustc_hash::{FxHashMap, FxHashSet};

/// In reached sites.
const WORTH_OF_A_TRIGGER: usize = 10;

pub(super) struct Novelty {
    /// These two have the keys of sites.
    reachers: FxHashMap<u64, Vec<u32>>,
    triggered: FxHashSet<u64>,
    /// By harness: how long it had run at each gain, and the gain.
    gains: Vec<Vec<(f64, usize)>>,
    /// By harness: the sites that it reaches, each divided among all that do.
    breadths: Vec<f64>,
}

impl Novelty {
    /// What the harnesses' instances already have is nobody's gain.
    pub fn new(harnesses: &[Vec<InstanceFolder>]) -> Self {
        let ((reachers, triggered), count) = (Default::default(), harnesses.len());
        let (gains, breadths) = (vec![Vec::new(); count], vec![0.0; count]);
        let mut novelty = Self { reachers, triggered, gains, breadths };
        (0..count).for_each(|harness| _ = novelty.take_in(harness, &harnesses[harness]));
        novelty
    }

    /// What the harness has gained for the project in the later half of its `seconds`.
    pub fn lately(&mut self, harness: usize, instances: &[InstanceFolder], seconds: f64) -> usize {
        let (gain, gains) = (self.take_in(harness, instances), &mut self.gains[harness]);
        gains.push((seconds, gain));
        gains.retain(|&(time, gain)| gain > 0 && time > seconds / 2.0);
        gains.iter().map(|&(_, gain)| gain).sum()
    }

    pub fn breadth_of(&self, harness: usize) -> f64 {
        self.breadths[harness]
    }

    fn take_in(&mut self, harness: usize, instances: &[InstanceFolder]) -> usize {
        let files = instances.iter().filter_map(|instance| instance.evidence().ok()?);
        let gains = files.flat_map(|file| file.records).map(|(key, record)| {
            usize::from(record.reached && self.reach(key, harness))
                + WORTH_OF_A_TRIGGER * usize::from(record.triggered && self.triggered.insert(key))
        });
        gains.sum()
    }

    /// Says whether no harness did before.
    fn reach(&mut self, site: u64, harness: usize) -> bool {
        let reachers = self.reachers.entry(site).or_default();
        if reachers.contains(&(harness as u32)) {
            return false;
        }
        let earlier = reachers.len() as f64;
        let part = (earlier + 1.0).recip();
        reachers.iter().for_each(|&other| self.breadths[other as usize] -= part / earlier);
        self.breadths[harness] += part;
        reachers.push(harness as u32);
        reachers.len() == 1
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
        assert_eq!(novelty.breadths, [1.5, 2.5]);
    }
}
