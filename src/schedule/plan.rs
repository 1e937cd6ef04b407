//! The seeds that the current stage favours, and how long each is mutated.

use super::{SeedId, Targets};
use crate::program::SiteId;
use std::{
    collections::{HashMap, HashSet, VecDeque},
    time::Duration,
};

/// However slow the program, β is at least this many mutants.
const FEWEST_TARGET_MUTANTS: u32 = 16;
/// As many as AFL++'s havoc stage gives an average entry.
const EXPLORING_MUTANTS: u32 = 256;

/// One seed's share of a plan.
#[derive(Debug)]
pub(super) struct Turn {
    pub seed: SeedId,
    /// The targets of which it is the fastest seed. Empty while exploring.
    pub targets: Vec<SiteId>,
    mutants: u32,
    spent: Duration,
}

#[derive(Debug, Default)]
pub(super) struct Plan {
    turns: VecDeque<Turn>,
    favoured: HashSet<SeedId>,
    /// For each turn, in the time that its mutants run.
    budget: Duration,
}

impl Plan {
    pub fn exploring(seeds: impl IntoIterator<Item = SeedId>, longest_turn: Duration) -> Self {
        Self::new(seeds.into_iter().map(|seed| (seed, Vec::new())), longest_turn)
    }

    /// One round, in the order of `chosen`. Targets that have the same seed share its turn, as
    /// its mutants try all of them at once.
    pub fn exploiting(chosen: &[SiteId], targets: &Targets, round: Duration) -> Self {
        let mut turns: Vec<(SeedId, Vec<SiteId>)> = Vec::new();
        let mut positions = HashMap::new();
        for &site in chosen {
            let Some((_, seed)) = targets.states[site.index()].seed else {
                continue;
            };
            let position = *positions.entry(seed).or_insert_with(|| {
                turns.push((seed, Vec::new()));
                turns.len() - 1
            });
            turns[position].1.push(site);
        }
        let beta = round / turns.len().max(1) as u32;
        Self::new(turns, beta)
    }

    fn new(turns: impl IntoIterator<Item = (SeedId, Vec<SiteId>)>, budget: Duration) -> Self {
        let fresh = |(seed, targets)| Turn { seed, targets, mutants: 0, spent: Duration::ZERO };
        let turns: VecDeque<Turn> = turns.into_iter().map(fresh).collect();
        Self { favoured: turns.iter().map(|turn| turn.seed).collect(), turns, budget }
    }

    pub fn current(&self) -> Option<SeedId> {
        self.turns.front().map(|turn| turn.seed)
    }

    pub fn favours(&self, seed: SeedId) -> bool {
        self.favoured.contains(&seed)
    }

    /// Charges one mutant of `seed`, and returns the turn if that completes it.
    pub fn charge(&mut self, seed: SeedId, elapsed: Duration) -> Option<Turn> {
        let turn = self.turns.front_mut().filter(|turn| turn.seed == seed)?;
        turn.mutants += 1;
        turn.spent += elapsed;
        let is_complete = if turn.targets.is_empty() {
            turn.spent >= self.budget || turn.mutants >= EXPLORING_MUTANTS
        } else {
            turn.spent >= self.budget && turn.mutants >= FEWEST_TARGET_MUTANTS
        };
        if is_complete { self.turns.pop_front() } else { None }
    }

    pub fn remove(&mut self, seed: SeedId) {
        self.turns.retain(|turn| turn.seed != seed);
    }
}
