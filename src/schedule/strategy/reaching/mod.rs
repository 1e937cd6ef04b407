//! Works on the branches at which every seed turns away from unreached code, in the order of what
//! lies behind them. Each seed runs once with those branches' probes on, which shows where it is stuck.

mod frontier;
mod lists;

use super::{
    Config, Context, Event, Job, MeasuredSeed, Offer, Outcome, ProgramView, SeedId, Stage, Strategy,
};
use crate::{
    program::{BlockId, BranchId, Exit, Way},
    schedule::{
        Objective, SiteMechanism,
        job::{LOOK, SOLVING_TURN},
        policy::{Policy, PolicyName},
    },
};
use frontier::Frontier;
use std::{
    collections::{BinaryHeap, HashMap},
    sync::Arc,
    time::Duration,
};

const MOST_LEADS: usize = 4;
/// Every way counts as having had so many seconds already.
const HEAD_START: f32 = 0.02;
/// A way that is taken and stays open leads to a crash, which each further job would only repeat.
const PRICE_OF_TAKING: f32 = 1.0;
/// A lead has so many jobs in a row, since solving begins again on each.
const JOBS_ON_A_LEAD: usize = 4;
/// For each node of the graph, so that weighing takes a small part of the time.
const PAUSE_IN_WEIGHING: Duration = Duration::from_micros(10);
/// While a flag is unreached its share is so many times the usual. That falls to half in
/// [`PATIENCE`] seconds of work without a step towards one.
const MOST_URGENCY: f64 = 8.0;
const PATIENCE: f64 = 2.0;
const MOST_REPORTED: usize = 4096;

/// The work on one way.
struct Attempt {
    /// None for an indirect call.
    exit: Option<Exit>,
    /// Seeds that come to it: the shortest, and then the newest, last.
    leads: Vec<SeedId>,
    jobs: usize,
    /// In seconds.
    spent: f32,
}

pub(in crate::schedule) struct Reaching {
    policy: Box<dyn Policy>,
    frontier: Frontier,
    site_count: usize,
    can_log: bool,
    /// The newest last.
    unscouted: Vec<SeedId>,
    /// How much longer scouting has taken than all other jobs, in seconds.
    scouting_lead: f64,
    /// None once more code has run.
    open_branches: Option<Arc<[BranchId]>>,
    attempts: HashMap<Way, Attempt>,
    /// By priority, whose bits sort as it does.
    waiting: BinaryHeap<(u32, Way)>,
    current: Option<Way>,
    next_weighing: Duration,
    /// None while no flag is unreached.
    seconds_stuck: Option<f64>,
}

pub(super) fn build(
    config: Config,
    program: &ProgramView,
    _: Duration,
) -> Option<Box<dyn Strategy>> {
    let is_wanted =
        config.policy.has_targets() && config.mechanisms.allows(SiteMechanism::Reaching);
    let flags = if config.policy == PolicyName::Bayes { program.flags } else { &[] };
    Some(Box::new(Reaching {
        policy: config.policy.build().filter(|_| is_wanted)?,
        frontier: Frontier::new(program.flow, flags),
        site_count: program.site_count,
        can_log: false,
        unscouted: Vec::new(),
        scouting_lead: 0.0,
        open_branches: None,
        attempts: HashMap::new(),
        waiting: BinaryHeap::new(),
        current: None,
        next_weighing: Duration::ZERO,
        seconds_stuck: (!flags.is_empty()).then_some(0.0),
    }))
}

impl Strategy for Reaching {
    fn stage(&self) -> Stage {
        Stage::ExploreWithinFunctions
    }

    fn is_guest_in(&self, stage: Stage) -> bool {
        stage != Stage::Exploit || self.urgency() > 2.0
    }

    fn urgency(&self) -> f64 {
        let stuck = self.seconds_stuck.filter(|_| self.frontier.is_aiming);
        stuck.map_or(1.0, |stuck| (MOST_URGENCY / (1.0 + stuck / PATIENCE)).max(1.0))
    }

    fn on_seed(&mut self, seed: &MeasuredSeed, _: &mut Context) {
        self.mark(seed.blocks.iter().copied());
        self.unscouted.push(seed.id);
    }

    fn next(&mut self, context: &mut Context) -> Offer {
        if !self.can_log {
            return Offer::Dry;
        }
        if context.now >= self.next_weighing {
            self.weigh(context);
        }
        let is_scouting_due = self.scouting_lead <= 0.0 && !self.unscouted.is_empty();
        let job = if is_scouting_due { None } else { self.next_attempt() };
        job.or_else(|| self.next_scout()).into()
    }

    fn on_outcome(&mut self, job: &Job, outcome: &Outcome, _: &mut Context) {
        let seconds = outcome.time.as_secs_f64();
        let Some(way) = self.current.take() else {
            self.scouting_lead += seconds;
            return self.unscouted.extend(Some(job.seed).filter(|_| !outcome.is_complete));
        };
        self.scouting_lead -= seconds;
        if self.frontier.is_aiming {
            self.seconds_stuck.iter_mut().for_each(|stuck| *stuck += seconds);
        }
        self.attempts.entry(way).and_modify(|attempt| attempt.spent += outcome.cost.as_secs_f32());
        self.wait(way);
    }

    fn on_event(&mut self, event: Event, context: &mut Context) {
        match event {
            Event::HasGauges => self.can_log = true,
            Event::TurnChanged if self.seconds_stuck.is_some() => {
                self.frontier.is_aiming = context.is_aiming();
                self.next_weighing = context.now;
            }
            Event::Scouted { seed, blocks, branches } => {
                self.take_in(seed, blocks, branches, context)
            }
            Event::Taken(way) => {
                self.attempts.entry(way).and_modify(|attempt| attempt.spent += PRICE_OF_TAKING);
                if self.frontier.towards_flags(way) > self.frontier.worth(way) / 2.0 {
                    self.seconds_stuck.iter_mut().for_each(|stuck| *stuck /= 2.0);
                }
            }
            Event::Lost(lost) => {
                self.unscouted.retain(|&seed| seed != lost);
                self.attempts.retain(|_, attempt| {
                    attempt.leads.retain(|&seed| seed != lost);
                    !attempt.leads.is_empty()
                });
            }
            _ => {}
        }
    }
}

impl Reaching {
    pub fn ways_to_flags(&self) -> Vec<Way> {
        if self.seconds_stuck.is_none() {
            return Vec::new();
        }
        let nearness = |way: Way| self.frontier.towards_flags(way).to_bits();
        let ways = self.attempts.keys().copied();
        let mut ways: Vec<_> =
            ways.filter(|&way| self.frontier.is_open(way) && nearness(way) > 0).collect();
        ways.sort_unstable_by_key(|&way| (std::cmp::Reverse(nearness(way)), way));
        ways.truncate(MOST_REPORTED);
        ways
    }

    fn next_scout(&mut self) -> Option<Job> {
        let seed = self.unscouted.pop()?;
        let branches =
            self.open_branches.get_or_insert_with(|| self.frontier.open_branches().collect());
        let objective = Objective::Scout(Arc::clone(branches));
        Some(Job { seed, targets: Vec::new(), objective, budget: LOOK })
    }

    fn next_attempt(&mut self) -> Option<Job> {
        let is_live = |way: &Way| self.frontier.is_open(*way) && self.attempts.contains_key(way);
        let way = std::iter::from_fn(|| self.waiting.pop()).map(|(_, way)| way).find(is_live)?;
        let Attempt { exit, leads, jobs, .. } = self.attempts.get_mut(&way)?;
        let seed = leads[*jobs / JOBS_ON_A_LEAD % leads.len()];
        *jobs += 1;
        self.current = Some(way);
        let objective = exit.map_or(Objective::Cover, Objective::Take);
        Some(Job { seed, targets: Vec::new(), objective, budget: SOLVING_TURN })
    }

    fn mark(&mut self, blocks: impl IntoIterator<Item = BlockId>) {
        if self.frontier.mark(blocks) {
            self.open_branches = None;
        }
    }

    fn take_in(
        &mut self,
        seed: SeedId,
        blocks: &[BlockId],
        branches: &[BranchId],
        context: &Context,
    ) {
        let branching: Vec<_> =
            branches.iter().filter_map(|&branch| self.frontier.block_of(branch)).collect();
        self.mark(blocks.iter().copied().chain(branching));
        let exits = branches.iter().flat_map(|&branch| self.frontier.open_exits(branch));
        let callers = blocks.iter().filter(|_| self.seconds_stuck.is_some());
        let calls = callers.filter_map(|&block| self.frontier.call_towards_flag(block));
        let ways = exits.map(|exit| (exit.way, Some(exit))).chain(calls.map(|way| (way, None)));
        let mut new_ways = Vec::new();
        for (way, exit) in ways {
            let Attempt { leads, .. } = self.attempts.entry(way).or_insert_with(|| {
                new_ways.push(way);
                Attempt { exit, leads: Vec::new(), jobs: 0, spent: 0.0 }
            });
            if leads.contains(&seed) {
                continue;
            }
            leads.push(seed);
            if context.seeds.size(seed).0 < context.seeds.size(leads[0]).0 {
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
        self.waiting.push((priority.to_bits(), way));
    }

    /// While inference is catching up, all sites are alike.
    fn weigh(&mut self, context: &mut Context) {
        let mut sites = self.frontier.unreached_sites();
        context.random.shuffle(&mut sites);
        let weighed = self.policy.weigh(sites, &context.targets, &mut context.knowledge);
        let mut weights = vec![f32::from(weighed.is_none()); self.site_count];
        weighed.iter().flatten().for_each(|&(site, weight)| weights[site.index()] = weight as f32);
        self.attempts.retain(|&way, _| self.frontier.is_open(way));
        self.frontier.weigh(&weights, self.attempts.keys().copied());
        self.seconds_stuck.take_if(|_| !self.frontier.has_unreached_flag());
        self.waiting.clear();
        Vec::from_iter(self.attempts.keys().copied()).into_iter().for_each(|way| self.wait(way));
        let pause = (context.lengths.round / 6).max(PAUSE_IN_WEIGHING * self.frontier.size());
        self.next_weighing = context.now + pause;
    }
}
