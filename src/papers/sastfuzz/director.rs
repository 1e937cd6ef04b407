//! Which seeds get how many mutants, by their distance to the flagged blocks that are active.

use super::{Activity, Distances, FlagState, difficulty, end_interval, energy_factor};
use crate::{
    findings::{Flag, FlagId},
    program::{BlockId, BranchId, ControlFlow, SiteId},
    steer::{Config, SeedId, StageLengths},
};
use ordered_float::OrderedFloat;
use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

/// A shorter pass is stretched, or planning would cost more than its mutants.
const FEWEST_IN_PASS: f64 = 1024.0;

/// As many as AFL++'s havoc stage gives an average entry.
const USUAL_MUTANTS: u32 = 256;
const INTERVAL_GROWTH: Duration = Duration::from_secs(150);

/// Work on one seed.
#[derive(Debug, PartialEq)]
pub struct Job {
    pub seed: SeedId,
    pub mutants: u32,
    /// The branches at which it turns away. Without any, it is mutated for a block that it reaches.
    pub obstacles: Vec<BranchId>,
}

/// Unless the `first` is given, it starts from 6 units, the paper's hour.
pub fn interval(lengths: StageLengths, age: Duration, first: Option<Duration>) -> Duration {
    let hours = age.as_secs_f64() / 3600.0;
    first.unwrap_or(6 * lengths.unit(age)) + INTERVAL_GROWTH.mul_f64((1.0 + hours).log2())
}

/// In this time the annealing cools to a twentieth.
fn cooling_time(lengths: StageLengths) -> Duration {
    Duration::from_secs(if lengths == StageLengths::Paper { 600 } else { 10 })
}

/// Where one seed goes.
struct Route {
    cost: u64,
    /// Sorted; only those that lead to some flagged block.
    blocks: Vec<BlockId>,
    flags: Vec<FlagId>,
    /// None since the active targets last changed.
    deviations: Option<Vec<BlockId>>,
    turns: u32,
}

pub struct Director {
    config: Config,
    flags: Vec<Flag>,
    states: Vec<FlagState>,
    distances: Distances,
    /// These three are by block.
    branches: Vec<Option<BranchId>>,
    is_relevant: Vec<bool>,
    was_run: Vec<bool>,
    weights: HashMap<BranchId, f64>,
    routes: BTreeMap<SeedId, Route>,
    interval_ends: Duration,
    interval_executions: u64,
    plan_is_stale: bool,
}

impl Director {
    pub fn new(config: Config, flow: &ControlFlow, flags: &[Flag], now: Duration) -> Self {
        let mut distances = Distances::new(flow, flags.iter().map(|flag| flag.blocks.clone()));
        distances.set_active(flags.iter().map(|_| true));
        let blocks = (0..flow.blocks.len() as u32).map(BlockId);
        Self {
            config,
            flags: flags.to_vec(),
            states: flags.iter().map(|flag| FlagState::new(flag.score)).collect(),
            branches: flow.blocks.iter().map(|block| block.branch).collect(),
            is_relevant: blocks.map(|block| distances.leads_to_target(block)).collect(),
            was_run: vec![false; flow.blocks.len()],
            distances,
            weights: HashMap::new(),
            routes: BTreeMap::new(),
            interval_ends: now + interval(config.lengths, now, config.first_interval),
            interval_executions: 0,
            plan_is_stale: true,
        }
    }

    pub fn states(&self) -> &[FlagState] {
        &self.states
    }

    /// Goes on from an earlier run. A trigger counts only once it is known again.
    pub fn restore(&mut self, flag: FlagId, earlier: FlagState) {
        let state = &mut self.states[flag.index()];
        if earlier.activity != Activity::Triggered && earlier.score == state.score {
            *state = earlier;
            self.plan_is_stale = true;
        }
    }

    /// So many executions ran these flagged blocks.
    pub fn count(&mut self, hit: &[FlagId], executions: u64) {
        self.interval_executions += executions;
        for flag in hit {
            self.states[flag.index()].hit(executions);
        }
        // Reaching a paused target ends exploration at once.
        let is_paused = |flag: &&FlagId| self.states[flag.index()].activity == Activity::Paused;
        if let Some(flag) = hit.iter().find(is_paused)
            && !self.states.iter().any(|state| state.activity == Activity::Active)
        {
            self.states[flag.index()].activate();
            self.plan_is_stale = true;
        }
    }

    /// So many bytes of some seed move this branch's comparison.
    pub fn weigh(&mut self, branch: BranchId, moving_bytes: usize) {
        self.weights.insert(branch, difficulty(moving_bytes));
    }

    /// The mean over the blocks where the seed deviates. An active target that it reaches counts
    /// as one more block, at distance 0.
    pub fn distance(&self, seed: SeedId) -> Option<f64> {
        let route = self.routes.get(&seed)?;
        let deviations = route.deviations.as_ref()?;
        let weighted = deviations.iter().filter_map(|&block| {
            let weight = self.branches[block.index()].and_then(|branch| self.weights.get(&branch));
            Some(self.distances.of(block)? * weight.unwrap_or(&1.0))
        });
        let count = deviations.len() + self.active_flags(route).count();
        (count > 0).then(|| weighted.sum::<f64>() / count as f64)
    }

    pub fn measured(&mut self, seed: SeedId, cost: u64, blocks: &[BlockId], flags: Vec<FlagId>) {
        let mut blocks =
            Vec::from_iter(blocks.iter().copied().filter(|block| self.is_relevant[block.index()]));
        blocks.shrink_to_fit();
        for &block in &blocks {
            let is_new = !std::mem::replace(&mut self.was_run[block.index()], true);
            self.plan_is_stale |= is_new && self.distances.leads_to_target(block);
        }
        self.routes.insert(seed, Route { cost, blocks, flags, deviations: None, turns: 0 });
    }

    pub fn had_turn(&mut self, seed: SeedId) {
        self.routes.entry(seed).and_modify(|route| route.turns += 1);
    }

    pub fn triggered(&mut self, site: SiteId) {
        for (flag, state) in self.flags.iter().zip(&mut self.states) {
            if flag.sites.contains(&site) && state.activity != Activity::Triggered {
                state.activity = Activity::Triggered;
                self.plan_is_stale = true;
            }
        }
    }

    /// Says whether an interval has just ended.
    pub fn tick(&mut self, now: Duration) -> bool {
        let has_ended = now >= self.interval_ends;
        if has_ended {
            end_interval(&mut self.states, std::mem::take(&mut self.interval_executions));
            self.interval_ends =
                now + interval(self.config.lengths, now, self.config.first_interval);
            self.plan_is_stale = true;
        }
        has_ended
    }

    pub fn take_staleness(&mut self) -> bool {
        std::mem::take(&mut self.plan_is_stale)
    }

    /// One seed through each active target, and one for each deviation block with a way on that no
    /// seed has taken; the nearest first. Seeds take turns at each, and the nearest starts.
    pub fn plan(&mut self, now: Duration) -> Vec<Job> {
        self.update_distances();
        let distances: BTreeMap<SeedId, f64> =
            self.routes.keys().filter_map(|&seed| Some((seed, self.distance(seed)?))).collect();
        let mut waiting: Vec<_> =
            distances.iter().map(|(&seed, &distance)| (seed, distance)).collect();
        waiting.sort_by_cached_key(|(seed, distance)| {
            (self.routes[seed].turns, OrderedFloat(*distance), self.routes[seed].cost)
        });

        let (mut has_flag, mut has_block) =
            (vec![false; self.flags.len()], vec![false; self.was_run.len()]);
        let take = |taken: &mut [bool], index: usize| !std::mem::replace(&mut taken[index], true);
        let is_unsolved = |block: &&BlockId| {
            self.distances.ways_on(**block).any(|next| !self.was_run[next.index()])
        };
        let mut chosen = Vec::new();
        for (seed, distance) in waiting {
            let route = &self.routes[&seed];
            let flags = self.active_flags(route).filter(|flag| take(&mut has_flag, flag.index()));
            let flags: Vec<_> = flags.collect();
            let obstacles: Vec<_> = (route.deviations.iter().flatten().filter(is_unsolved))
                .filter(|block| take(&mut has_block, block.index()))
                .filter_map(|block| self.branches[block.index()])
                .collect();
            if !flags.is_empty() || !obstacles.is_empty() {
                chosen.push((distance, seed, flags, obstacles));
            }
        }
        chosen.sort_by(|left, right| left.0.total_cmp(&right.0));

        let nearest = distances.values().copied().fold(f64::INFINITY, f64::min);
        let spread = distances.values().copied().fold(0.0, f64::max) - nearest;
        let age = now.div_duration_f64(cooling_time(self.config.lengths));
        let energy = |distance: f64| {
            let normalised = if spread > 0.0 { (distance - nearest) / spread } else { 0.0 };
            f64::from(USUAL_MUTANTS) * energy_factor(normalised, age)
        };
        let total: f64 = chosen.iter().map(|(distance, ..)| energy(*distance)).sum();
        let mut jobs = Vec::new();
        for (distance, seed, targets, obstacles) in chosen {
            let mutants = (energy(distance) * (FEWEST_IN_PASS / total).max(1.0)).round() as u32;
            if !obstacles.is_empty() {
                jobs.push(Job { seed, mutants, obstacles });
            }
            // Aimed mutants would leave a reached target's own data untried, so it gets a job apart.
            if !targets.is_empty() {
                jobs.push(Job { seed, mutants, obstacles: Vec::new() });
            }
        }
        jobs
    }

    fn active_flags(&self, route: &Route) -> impl Iterator<Item = FlagId> {
        route.flags.iter().copied().filter(|flag| self.distances.is_active(flag.index()))
    }

    fn update_distances(&mut self) {
        let active = self.states.iter().map(|state| state.activity == Activity::Active);
        let has_changed = self.distances.set_active(active);
        for route in
            self.routes.values_mut().filter(|route| has_changed || route.deviations.is_none())
        {
            route.deviations = Some(self.distances.deviations(&route.blocks));
        }
    }
}
