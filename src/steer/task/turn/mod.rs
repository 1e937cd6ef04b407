//! Works on the branches at which every seed turns away from unreached code, in the order of what
//! lies behind them. A turn on one is some steps of the solver, and then some blind mutants.

mod frontier;
mod lists;

use super::{LONGEST_SOLVED, News, Survey, Task};
use crate::{
    mutate::Turn as Solver,
    program::{Exit, Logged, Way},
    steer::{
        Batch, Config, Ending, Origin, Outcome, Policy, ProgramView, SeedId, Watch, Work, World,
        Worth,
    },
};
use frontier::Frontier;
use lru::LruCache;
use ordered_float::OrderedFloat;
use rustc_hash::FxHashMap;
use std::{cmp::Reverse, collections::BinaryHeap, num::NonZero, time::Duration};

const MOST_LEADS: usize = 4;
const MOST_SOLVERS: NonZero<usize> = NonZero::new(256).unwrap();
/// Every way counts as having had so many seconds already.
const HEAD_START: f32 = 0.005;
/// A way that is taken and stays open leads to a crash, which each further turn would only repeat.
const PRICE_OF_TAKING: f32 = 1.0;
/// A lead has so many turns in a row, since solving begins again on each.
const TURNS_ON_A_LEAD: usize = 4;
/// After so many, a turn goes on only while the solver is in the middle of something.
const STEPS_IN_A_TURN: u32 = 48;
/// For each node of the graph, so that weighing takes a small part of the time.
const PAUSE_IN_WEIGHING: Duration = Duration::from_micros(10);
/// While a flag is unreached its worth is so many times the usual. That falls to half in
/// [`PATIENCE`] seconds of work without a step towards one.
const MOST_URGENCY: f64 = 32.0;
const PATIENCE: f64 = 2.0;
const MOST_REPORTED: usize = 4096;

/// The work on one way.
struct Attempt {
    /// None for an indirect call.
    exit: Option<Exit>,
    /// Seeds that come to it: the shortest, and then the newest, last.
    leads: Vec<SeedId>,
    turns: usize,
    /// In seconds.
    spent: f32,
    /// How many parts of the condition are in the way, and the nearest that one of them has come.
    nearest: Option<(usize, Logged)>,
}

pub struct Turn {
    frontier: Frontier,
    attempts: FxHashMap<Way, Attempt>,
    /// By priority.
    waiting: BinaryHeap<(OrderedFloat<f32>, Way)>,
    solvers: LruCache<(Way, SeedId), Solver>,
    /// The turn under way, and its steps so far.
    current: Option<(Way, SeedId, u32)>,
    next_weighing: Duration,
    /// None while no flag is unreached.
    seconds_stuck: Option<f64>,
    input: Vec<u8>,
}

impl Task for Turn {
    fn worth(&self, world: &World) -> Worth {
        let stuck = self.seconds_stuck.filter(|_| self.frontier.is_aiming);
        match stuck.map(|stuck| MOST_URGENCY / (1.0 + stuck / PATIENCE)) {
            _ if !world.has_gauges || (self.waiting.is_empty() && self.current.is_none()) => {
                Worth::Idle
            }
            Some(urgency) if urgency > 2.0 => Worth::Fixed(urgency),
            _ => Worth::ByYield(1.0),
        }
    }

    fn propose(&mut self, world: &mut World, batch: &mut Batch) {
        self.current = self.current.or_else(|| self.begin_turn());
        let Some((way, seed, steps)) = self.current else { return };
        let exit = self.attempts.get(&way).and_then(|attempt| attempt.exit);
        let content = &world.corpus[seed].bytes;
        if let Some(exit) = exit.filter(|_| content.len() <= LONGEST_SOLVED) {
            let solver =
                self.solvers.get_or_insert_mut((way, seed), || Solver::new(content, exit.number));
            let goes_on = steps < STEPS_IN_A_TURN || solver.is_busy();
            if goes_on && solver.write(&mut self.input, &mut world.random) {
                batch.push(&self.input, Origin::of(Work::Turning, Some(seed)));
                (batch.watch, batch.limit) = (Watch::Exit(exit), 2 * world.limit_for(seed));
                return;
            }
        }
        world.mutate(seed, Work::Frontier, batch);
    }

    fn observe(&mut self, world: &mut World, batch: &Batch, outcome: &Outcome) {
        let Some((way, seed, steps)) = self.current.take() else { return };
        let Some(attempt) = self.attempts.get_mut(&way) else { return };
        attempt.spent += outcome.cost().as_secs_f32();
        if let Some(stuck) = self.seconds_stuck.as_mut().filter(|_| self.frontier.is_aiming) {
            *stuck += outcome.cost().as_secs_f64();
        }
        let is_step = matches!(batch.watch, Watch::Exit(_));
        let Some(solver) = self.solvers.get_mut(&(way, seed)).filter(|_| is_step) else {
            return self.wait(way);
        };
        let is_taken = solver.observe(batch.input(0), &outcome.readings.logged, &mut world.random);
        let both = attempt.nearest.into_iter().chain(solver.nearest());
        attempt.nearest = both.min_by_key(|(open_count, part)| (*open_count, part.operands.room()));
        if !is_taken {
            self.current = Some((way, seed, steps + 1));
            return;
        }
        attempt.spent += PRICE_OF_TAKING;
        let run = &outcome.runs[0];
        if run.seed.is_none() && run.ending == Ending::Finished && !world.is_slow(run) {
            world.keep(batch.input(0), batch.origins[0], run.time);
        }
        if self.frontier.towards_flags(way) > self.frontier.worth(way) / 2.0 {
            self.seconds_stuck.iter_mut().for_each(|stuck| *stuck /= 2.0);
        }
        self.wait(way);
    }

    fn hear(&mut self, world: &mut World, news: &News) {
        match news {
            News::Surveyed(survey) => self.take_in(survey, world),
            News::Tick { .. } if world.now >= self.next_weighing => self.weigh(world),
            _ => {}
        }
    }
}

impl Turn {
    pub(super) fn new(config: &Config, program: &ProgramView) -> Self {
        let flags = if config.policy == Policy::Bayes { program.flags } else { &[] };
        Self {
            frontier: Frontier::new(program.flow, flags),
            attempts: FxHashMap::default(),
            waiting: BinaryHeap::new(),
            solvers: LruCache::new(MOST_SOLVERS),
            current: None,
            next_weighing: Duration::ZERO,
            seconds_stuck: (!flags.is_empty()).then_some(0.0),
            input: Vec::new(),
        }
    }

    /// The untaken ways that lead most directly to flagged blocks, each with the comparison that
    /// keeps inputs from it.
    pub fn obstacles(&self) -> Vec<(Way, Option<Logged>)> {
        let nearness = |way: Way| OrderedFloat(self.frontier.towards_flags(way));
        let all = self.attempts.iter().filter(|_| self.seconds_stuck.is_some());
        let mut ways: Vec<_> = all
            .filter(|&(&way, _)| self.frontier.is_open(way) && nearness(way).0 > 0.0)
            .map(|(&way, attempt)| (way, attempt.nearest.map(|(_, part)| part)))
            .collect();
        ways.sort_unstable_by_key(|&(way, _)| (Reverse(nearness(way)), way));
        ways.truncate(MOST_REPORTED);
        ways
    }

    fn begin_turn(&mut self) -> Option<(Way, SeedId, u32)> {
        let is_live = |way: &Way| self.frontier.is_open(*way) && self.attempts.contains_key(way);
        let way = std::iter::from_fn(|| self.waiting.pop()).map(|(_, way)| way).find(is_live)?;
        let Attempt { leads, turns, .. } = self.attempts.get_mut(&way)?;
        let seed = leads[*turns / TURNS_ON_A_LEAD % leads.len()];
        *turns += 1;
        Some((way, seed, 0))
    }

    fn take_in(&mut self, &Survey { seed, ref coverage, .. }: &Survey, world: &World) {
        self.frontier.mark(&coverage.blocks);
        let exits = coverage.blocks.iter().flat_map(|&block| self.frontier.open_exits(block));
        let callers = coverage.blocks.iter().filter(|_| self.seconds_stuck.is_some());
        let calls = callers.filter_map(|&block| self.frontier.call_towards_flag(block));
        let ways = exits.map(|exit| (exit.way, Some(exit))).chain(calls.map(|way| (way, None)));
        let mut new_ways = Vec::new();
        for (way, exit) in ways {
            let Attempt { leads, .. } = self.attempts.entry(way).or_insert_with(|| {
                new_ways.push(way);
                Attempt { exit, leads: Vec::new(), turns: 0, spent: 0.0, nearest: None }
            });
            leads.push(seed);
            if world.corpus[seed].bytes.len() < world.corpus[leads[0]].bytes.len() {
                let last = leads.len() - 1;
                leads.swap(0, last);
            }
            if leads.len() > MOST_LEADS {
                leads.remove(1);
            }
        }
        new_ways.into_iter().for_each(|way| self.wait(way));
    }

    fn wait(&mut self, way: Way) {
        let Some(attempt) = self.attempts.get(&way) else { return };
        let priority = self.frontier.worth(way) / (attempt.spent + HEAD_START);
        self.waiting.push((OrderedFloat(priority), way));
    }

    fn weigh(&mut self, world: &World) {
        self.attempts.retain(|&way, _| self.frontier.is_open(way));
        self.frontier.is_aiming = world.is_aiming();
        self.frontier.weigh(|site| world.weight(site), self.attempts.keys().copied());
        self.seconds_stuck.take_if(|_| !self.frontier.has_unreached_flag());
        self.waiting.clear();
        let current = self.current.map(|(way, ..)| way);
        let others = self.attempts.keys().copied().filter(|&way| Some(way) != current);
        Vec::from_iter(others).into_iter().for_each(|way| self.wait(way));
        self.next_weighing = world.now + PAUSE_IN_WEIGHING * self.frontier.size();
    }
}
