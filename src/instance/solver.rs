//! Makes inputs in place of blind mutants, for a job that is to close in on a bound.

use crate::{
    mutate::Descent,
    program::{Bound, Gauged},
    schedule::{Mechanisms, SeedId, SiteMechanism},
};
use std::collections::VecDeque;

/// Older descents are forgotten.
const MOST_DESCENTS: usize = 256;
/// A longer seed is only mutated.
pub(super) const LONGEST_SEED: usize = 128 << 10;

struct Work {
    bound: Bound,
    seed: SeedId,
    descent: Descent,
}

pub(super) struct Solver {
    mechanisms: Mechanisms,
    /// The one under way is last.
    works: VecDeque<Work>,
    random: fastrand::Rng,
}

impl Solver {
    pub fn new(mechanisms: Mechanisms, random: fastrand::Rng) -> Self {
        Self { mechanisms, works: VecDeque::new(), random }
    }

    /// Says whether it has written the next input, which must then be [observed](Self::observe).
    pub fn write(
        &mut self,
        bound: Bound,
        seed: SeedId,
        content: &[u8],
        input: &mut Vec<u8>,
    ) -> bool {
        if content.len() > LONGEST_SEED {
            return false;
        }
        self.take_up(bound, seed, content);
        let Some(Work { descent, .. }) = self.works.back_mut() else { return false };
        if self.mechanisms.allows(SiteMechanism::Solving) {
            descent.may_probe(&mut self.random);
        }
        descent.write(input)
    }

    /// Whether the input that it wrote last is worth keeping, should it be the closest.
    pub fn is_at_result(&self) -> bool {
        self.works.back().is_some_and(|work| work.descent.is_at_result())
    }

    /// Says whether it is now in the middle of solving.
    pub fn observe(&mut self, readings: &[Gauged]) -> bool {
        let Some(Work { bound, descent, .. }) = self.works.back_mut() else { return false };
        let seen = readings.iter().find(|(each, _)| each == bound).map(|&(_, seen)| seen);
        let before = descent.room();
        descent.observe(seen.map(|seen| seen.room.into()));
        let copies = descent.room() != before && self.mechanisms.allows(SiteMechanism::Copying);
        seen.filter(|_| copies).inspect(|&seen| descent.copy_from(bound.edge, seen));
        descent.is_busy()
    }

    /// Its site has crashed, and each further step would only crash again.
    pub fn give_up(&mut self) {
        self.works.back_mut().into_iter().for_each(|work| work.descent.stop());
    }

    /// A descent goes on when its result comes back as a seed.
    fn take_up(&mut self, bound: Bound, seed: SeedId, content: &[u8]) {
        let is_it = |work: &Work| {
            work.bound == bound && (work.seed == seed || work.descent.base() == content)
        };
        if self.works.back().is_some_and(|work| (work.bound, work.seed) == (bound, seed)) {
            return;
        }
        let earlier = self.works.iter().rposition(is_it).and_then(|place| self.works.remove(place));
        let descent =
            earlier.map_or_else(|| Descent::to_bound(content, bound.edge), |work| work.descent);
        if self.works.len() >= MOST_DESCENTS {
            self.works.pop_front();
        }
        self.works.push_back(Work { bound, seed, descent });
    }
}
