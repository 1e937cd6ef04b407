//! Makes inputs in place of AFL++'s mutants, for a seed that is stuck at some branches: first to
//! find the bytes that move them, then to turn them.

use crate::{
    mutate::{Influence, Lever, mutate},
    program::BranchId,
    schedule::SeedId,
    shared::ProbeMap,
};
use std::collections::HashMap;

/// One mutant in so many is left to AFL++'s havoc.
const HAVOC_SHARE: u32 = 5;
/// What is known of more seeds than this is forgotten.
const MOST_SEEDS: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Aimed {
    /// Its comparisons must be passed to [`Aimer::observe`].
    Probe,
    Mutant,
}

pub(super) struct Aimer {
    influences: HashMap<SeedId, Influence>,
    input: Vec<u8>,
    random: fastrand::Rng,
}

impl Aimer {
    pub fn new(random: fastrand::Rng) -> Self {
        Self { influences: HashMap::new(), input: Vec::new(), random }
    }

    /// Fills [`Self::input`], unless this mutant is AFL++'s.
    pub fn aim(&mut self, seed: SeedId, content: &[u8], obstacles: &[BranchId]) -> Option<Aimed> {
        if !self.influences.get(&seed).is_some_and(|known| known.covers(content.len(), obstacles)) {
            let mut branches: Vec<_> =
                self.branches(seed).chain(obstacles.iter().copied()).collect();
            branches.sort_unstable();
            branches.dedup();
            if self.influences.len() >= MOST_SEEDS {
                self.influences.clear();
            }
            self.influences.insert(seed, Influence::new(content.len(), &branches));
        }
        let influence = &self.influences[&seed];
        self.input.clear();
        self.input.extend(content);
        if !influence.is_complete() {
            influence.prepare(&mut self.input);
            return Some(Aimed::Probe);
        }
        let is_useful =
            |lever: &&Lever| !lever.bytes.is_empty() && obstacles.contains(&lever.branch);
        let mut levers = influence.levers().iter().filter(is_useful);
        let count = levers.clone().count();
        if count == 0 || self.random.u32(..HAVOC_SHARE) == 0 {
            return None;
        }
        mutate(&mut self.input, levers.nth(self.random.usize(..count))?, &mut self.random);
        Some(Aimed::Mutant)
    }

    pub fn input(&self) -> &[u8] {
        &self.input
    }

    /// The branches that a probe of this seed must watch.
    pub fn branches(&self, seed: SeedId) -> impl Iterator<Item = BranchId> {
        self.influences.get(&seed).into_iter().flat_map(Influence::levers).map(|lever| lever.branch)
    }

    /// After the seed's last probe, returns what was found.
    pub fn observe(&mut self, seed: SeedId, probes: &ProbeMap) -> &[Lever] {
        let Some(influence) = self.influences.get_mut(&seed) else { return &[] };
        influence.observe(|branch| probes.comparison(branch));
        if influence.is_complete() { influence.levers() } else { &[] }
    }
}
