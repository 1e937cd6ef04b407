//! The seeds that the current stage favours, and how long each is mutated.

use super::{Knowledge, SeedId, Targets};
use crate::program::{BranchId, SiteId};
use std::{
    collections::{HashMap, HashSet, VecDeque},
    time::Duration,
};

/// However slow the program, β is at least this many mutants.
pub(super) const FEWEST_TARGET_MUTANTS: u32 = 16;
/// As many as AFL++'s havoc stage gives an average entry.
const EXPLORING_MUTANTS: u32 = 256;
const DRAWN_MUTANTS: u32 = 64;
const DRAWN_TIME: Duration = Duration::from_millis(20);
/// A claim lasts twice the budget, for AFL++'s own share of the time, and this much more.
pub(super) const CLAIM_SLACK: Duration = Duration::from_secs(5);

/// One seed's share of a plan.
#[derive(Debug)]
pub(super) struct Turn {
    pub seed: SeedId,
    /// The targets of which it is the fastest seed. Empty while exploring.
    pub targets: Vec<SiteId>,
    /// The branches that its mutants should try to turn.
    pub obstacles: Vec<BranchId>,
    pub mutants: u32,
    most_mutants: u32,
    /// These two are in the time that its mutants run.
    budget: Duration,
    spent: Duration,
    /// It came from the draw, and must go back.
    pub is_drawn: bool,
}

impl Turn {
    /// A turn that only time ends is taken to go on for as many as an exploring one.
    pub fn mutants_left(&self) -> u32 {
        self.most_mutants.saturating_sub(self.mutants).min(EXPLORING_MUTANTS)
    }

    fn new(seed: SeedId, most_mutants: u32, budget: Duration) -> Self {
        let (targets, obstacles) = (Vec::new(), Vec::new());
        let (spent, is_drawn) = (Duration::ZERO, false);
        Self { seed, targets, obstacles, mutants: 0, most_mutants, budget, spent, is_drawn }
    }
}

#[derive(Debug, Default)]
pub(super) struct Plan {
    turns: VecDeque<Turn>,
    favoured: HashSet<SeedId>,
    /// How many more turns are this instance's share.
    turns_due: usize,
    /// The current turn's targets are claimed.
    has_claim: bool,
}

impl Plan {
    pub fn exploring(seeds: impl IntoIterator<Item = SeedId>, longest_turn: Duration) -> Self {
        Self::new(seeds.into_iter().map(|seed| Turn::new(seed, EXPLORING_MUTANTS, longest_turn)))
    }

    /// One short turn, so that the draw soon has its say again.
    pub fn drawn(seed: Option<SeedId>) -> Self {
        let turn = |seed| Turn { is_drawn: true, ..Turn::new(seed, DRAWN_MUTANTS, DRAWN_TIME) };
        Self::new(seed.map(turn))
    }

    /// Each seed comes with its number of mutants and its obstacles.
    pub fn directed(turns: impl Iterator<Item = (SeedId, u32, Vec<BranchId>)>) -> Self {
        let turn = |(seed, mutants, obstacles)| Turn {
            obstacles,
            ..Turn::new(seed, mutants, Duration::MAX)
        };
        Self::new(turns.map(turn))
    }

    /// One round, in the order of `chosen`. Targets that have the same seed share its turn, as
    /// its mutants try all of them at once. A team shares out the turns, and each lasts longer.
    pub fn exploiting(
        chosen: &[SiteId],
        targets: &Targets,
        round: Duration,
        knowledge: &impl Knowledge,
    ) -> Self {
        let mut turns = Vec::new();
        let mut positions = HashMap::new();
        for &site in chosen {
            let Some(seed) = targets.states[site.index()].seed() else {
                continue;
            };
            let position = *positions.entry(seed).or_insert_with(|| {
                turns.push(Turn::new(seed, u32::MAX, Duration::ZERO));
                turns.len() - 1
            });
            turns[position].targets.push(site);
        }
        let weight = |turn: &Turn| {
            turn.targets.iter().map(|&site| targets.weight(site, knowledge)).fold(1.0, f64::max)
        };
        let turns_due = turns.len().div_ceil(knowledge.team().size as usize);
        let own_weight =
            turns.iter().map(weight).sum::<f64>() * turns_due as f64 / turns.len() as f64;
        turns.iter_mut().for_each(|turn| turn.budget = round.mul_f64(weight(turn) / own_weight));
        Self { turns_due, ..Self::new(turns) }
    }

    fn new(turns: impl IntoIterator<Item = Turn>) -> Self {
        let turns: VecDeque<Turn> = turns.into_iter().collect();
        let favoured = turns.iter().map(|turn| turn.seed).collect();
        Self { favoured, turns_due: turns.len(), turns, has_claim: false }
    }

    pub fn current(&self) -> Option<&Turn> {
        self.turns.front()
    }

    pub fn favours(&self, seed: SeedId) -> bool {
        self.favoured.contains(&seed)
    }

    /// Passes over the targets that evidence has ruled out by now, or that another instance has taken.
    pub fn claim(&mut self, targets: &Targets, knowledge: &mut impl Knowledge) {
        while let Some(turn) = self.turns.front_mut().filter(|turn| !turn.targets.is_empty())
            && !self.has_claim
        {
            let lease = 2 * turn.budget + CLAIM_SLACK;
            turn.targets.retain(|&site| {
                targets.allows(knowledge.evidence(site)) && knowledge.claim(site, lease)
            });
            self.has_claim = !turn.targets.is_empty();
            if !self.has_claim {
                self.turns.pop_front();
            }
        }
    }

    /// For a turn that is given up.
    pub fn release(&mut self, knowledge: &mut impl Knowledge) {
        if let Some(turn) = self.turns.front().filter(|_| std::mem::take(&mut self.has_claim)) {
            turn.targets.iter().for_each(|&site| knowledge.release(site));
        }
    }

    /// Charges one mutant of `seed`, and returns the turn if that completes it. The caller then
    /// releases its targets.
    pub fn charge(&mut self, seed: SeedId, elapsed: Duration) -> Option<Turn> {
        let turn = self.turns.front_mut().filter(|turn| turn.seed == seed)?;
        turn.mutants += 1;
        turn.spent += elapsed;
        let fewest = if turn.targets.is_empty() { 0 } else { FEWEST_TARGET_MUTANTS };
        if turn.mutants < turn.most_mutants && (turn.spent < turn.budget || turn.mutants < fewest) {
            return None;
        }
        let turn = self.turns.pop_front();
        self.has_claim = false;
        self.turns_due -= 1;
        if self.turns_due == 0 {
            self.turns.clear();
        }
        turn
    }

    pub fn remove(&mut self, seed: SeedId, knowledge: &mut impl Knowledge) {
        self.release(knowledge);
        self.turns.retain(|turn| turn.seed != seed);
    }
}
