//! What runs have shown so far, and how far AFL++ has seen the same in them.

use super::{Claim, Feature, Find, Survivor, features::FeatureSet, survivors::Survivors};
use rustc_hash::FxHashMap;
use std::time::Duration;

/// So many more disagreements than agreements show that an executor cannot be trusted.
const MOST_DEFICIT: u32 = 8;

/// How often AFL++ has seen in an input what the executor did.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Agreement {
    pub agreed: u32,
    pub disagreed: u32,
}

impl Agreement {
    pub fn is_broken(self) -> bool {
        self.disagreed >= self.agreed + MOST_DEFICIT
    }

    pub(super) fn note(&mut self, agrees: bool) {
        *if agrees { &mut self.agreed } else { &mut self.disagreed } += 1;
    }
}

#[derive(Debug, Default)]
pub(super) struct Sieve {
    /// Of the seeds; and of the runs that crashed, were cut, or were slow even with more time.
    pub seen: FeatureSet,
    crashing: FeatureSet,
    pub cut: FeatureSet,
    pub slow: FeatureSet,
    /// By place: its crashes so far, or None once AFL++ has had one too.
    pub crashes: FxHashMap<u64, Option<u64>>,
    pub slowest_seed: Duration,
    /// AFL++'s own finds that no seed had before, since they were last counted.
    pub afls_finds: Vec<Find>,
    pub survivors: Survivors,
    pub agreement: Agreement,
}

impl Sieve {
    /// Until AFL++ has had a crash at the place, it is given one at ever longer gaps.
    pub fn crashed(
        &mut self,
        place: u64,
        features: &[Feature],
        survivor: impl Fn(Claim) -> Survivor,
    ) {
        let is_new_path = self.crashing.add(features);
        let count = self.crashes.entry(place).or_insert(Some(0));
        *count = count.map(|count| count + 1);
        let is_first = place != 0 && count.is_some_and(u64::is_power_of_two);
        if is_first || is_new_path {
            self.survivors.add(survivor(Claim::Crash { place, is_first }));
        }
    }
}
