//! Makes inputs in place of blind mutants, for a job that is to take an exit that no seed has.

use super::solver::LONGEST_SEED;
use crate::{
    mutate::Turn,
    program::{Exit, Logged, Way},
    schedule::SeedId,
};
use std::collections::{HashMap, VecDeque};

/// Older turns are forgotten.
const MOST_TURNS: usize = 256;

pub(super) struct Turner {
    /// The one under way is last.
    turns: VecDeque<((Exit, SeedId), Turn)>,
    /// The best of each way's [`Turn::nearest`].
    nearest: HashMap<Way, (usize, Logged)>,
    random: fastrand::Rng,
}

impl Turner {
    pub fn new(random: fastrand::Rng) -> Self {
        Self { turns: VecDeque::new(), nearest: HashMap::new(), random }
    }

    /// Says whether it has written the next input, which must then be [observed](Self::observe).
    pub fn write(&mut self, exit: Exit, seed: SeedId, content: &[u8], input: &mut Vec<u8>) -> bool {
        if content.len() > LONGEST_SEED {
            return false;
        }
        let place = self.turns.iter().rposition(|(key, _)| *key == (exit, seed));
        if place.is_none_or(|place| place + 1 < self.turns.len()) {
            let earlier = place.and_then(|place| self.turns.remove(place));
            if self.turns.len() >= MOST_TURNS {
                self.turns.pop_front();
            }
            let anew = || ((exit, seed), Turn::new(content, exit.number));
            self.turns.push_back(earlier.unwrap_or_else(anew));
        }
        self.turns.back_mut().is_some_and(|(_, turn)| turn.write(input, &mut self.random))
    }

    /// Returns the way, if that input took it.
    pub fn observe(&mut self, input: &[u8], log: &[Logged]) -> Option<Way> {
        let ((Exit { way, .. }, _), turn) = self.turns.back_mut()?;
        let is_taken = turn.observe(input, log, &mut self.random);
        let both = self.nearest.get(way).copied().into_iter().chain(turn.nearest());
        let best = both.min_by_key(|(open_count, part)| (*open_count, part.operands.room()));
        self.nearest.extend(best.map(|best| (*way, best)));
        is_taken.then_some(*way)
    }

    pub fn is_busy(&self) -> bool {
        self.turns.back().is_some_and(|(_, turn)| turn.is_busy())
    }

    /// The comparison that keeps inputs from the way.
    pub fn obstacle(&self, way: Way) -> Option<&Logged> {
        self.nearest.get(&way).map(|(_, part)| part)
    }
}
