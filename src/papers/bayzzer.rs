//! The Bayzzer paper's Algorithms 1 and 2, on FishFuzz's stages. Between functions, it mutates
//! the seeds that are nearest to unreached ones. Within functions, it leaves the choice to AFL++.
//! While exploiting, a round is shared by the fastest seed through each target.

use super::stage::{Lengths, Standing, Timeline};
use crate::{
    program::{CallGraph, FunctionId, SiteId},
    steer::{
        Batch, Outcome, SeedId, Stage, StageLengths, Work, World, Worth,
        task::{News, Task},
    },
};
use std::{
    collections::{BTreeMap, HashSet, VecDeque},
    time::Duration,
};

/// However slow the program, the paper's β is at least this many mutants.
const FEWEST_MUTANTS: u32 = 16;
/// As many as AFL++'s havoc stage gives an average entry.
const USUAL_MUTANTS: u32 = 256;

/// Work on one seed. It ends when both its mutants and its time are spent.
struct Job {
    seed: SeedId,
    targets: Vec<SiteId>,
    mutants: u32,
    time: Duration,
    done: u32,
}

pub struct Bayzzer {
    calls: CallGraph,
    timeline: Timeline,
    /// Fixed when exploration or exploitation starts.
    lengths: Lengths,
    /// The functions of each seed that has had no job.
    unfuzzed: BTreeMap<SeedId, Vec<FunctionId>>,
    planned: VecDeque<Job>,
    /// The last plan for the present stage found no seed.
    is_dry: bool,
}

impl Task for Bayzzer {
    fn worth(&self, _: &World) -> Worth {
        if self.planned.is_empty() { Worth::Idle } else { Worth::Fixed(4.0) }
    }

    fn propose(&mut self, world: &mut World, batch: &mut Batch) {
        while let Some(job) = self.planned.front_mut() {
            let is_exploiting = !job.targets.is_empty();
            if job.done == 0 {
                // By now evidence may rule a target out, or another instance may have taken it.
                let lease = 2 * job.time;
                job.targets.retain(|&target| world.allows(target) && world.claim(target, lease));
            }
            match (is_exploiting, job.targets.is_empty()) {
                (true, true) => self.end_job(world),
                (true, false) => return world.mutate(job.seed, Work::Exploiting, batch),
                (false, _) => return world.mutate(job.seed, Work::Exploring, batch),
            }
        }
    }

    fn observe(&mut self, world: &mut World, _: &Batch, outcome: &Outcome) {
        let Some(job) = self.planned.front_mut() else { return };
        job.done = job.done.saturating_add(outcome.runs.len() as u32);
        job.time = job.time.saturating_sub(outcome.cost());
        if job.done >= job.mutants && job.time.is_zero() {
            job.targets.iter().for_each(|&target| world.tried(target, job.done));
            self.unfuzzed.remove(&job.seed);
            self.end_job(world);
        }
    }

    fn hear(&mut self, world: &mut World, news: &News) {
        match news {
            News::Surveyed(survey) => {
                self.unfuzzed.insert(survey.seed, survey.coverage.functions.clone());
                if survey.has_new_function {
                    (self.timeline.function_is_new, self.timeline.last_function) =
                        (true, world.now);
                }
                if survey.is_first {
                    self.timeline.last_reached = world.now;
                }
            }
            News::Triggered { is_new: true, .. } => self.timeline.last_triggered = world.now,
            News::Tick { .. } => self.advance(world),
            News::Stopping => self.give_up(world),
            _ => {}
        }
    }
}

impl Bayzzer {
    pub(super) fn new(lengths: StageLengths, calls: CallGraph, now: Duration) -> Self {
        let (unfuzzed, planned, is_dry) = Default::default();
        let (timeline, lengths) = (Timeline::new(now), Lengths::at(lengths, now));
        Self { calls, timeline, lengths, unfuzzed, planned, is_dry }
    }

    fn advance(&mut self, world: &mut World) {
        let standing = match self.planned.is_empty() {
            false => Standing::Ongoing,
            true if self.is_dry => Standing::Dry,
            true => Standing::BetweenRounds,
        };
        if let Some(stage) = self.timeline.next(world.now, &self.lengths, standing) {
            self.give_up(world);
            if self.timeline.enter(stage, world.now) {
                self.lengths = Lengths::at(world.config.lengths, world.now);
            }
            if stage == Stage::Exploit {
                world.clear_failures();
            }
        }
        world.stage = self.timeline.stage;
        if !self.planned.is_empty() {
            return;
        }
        match world.stage {
            Stage::ExploreBetweenFunctions if !world.corpus.common().is_empty() => {
                self.plan_approaches(world);
            }
            Stage::Exploit if !world.config.policy.has_targets() => {}
            Stage::Exploit if world.are_weights_current => self.plan_round(world),
            _ => return,
        }
        self.is_dry = self.planned.is_empty();
    }

    /// For each function that holds sites and was never reached, the nearest seed that has not
    /// been fuzzed. Each seed comes once, the nearest first.
    fn plan_approaches(&mut self, world: &World) {
        let origins = self.unfuzzed.iter().flat_map(|(&seed, functions)| {
            functions.iter().map(move |&function| (function, (world.corpus[seed].cost(), seed)))
        });
        let functions = (0..).map(FunctionId).zip(world.targets.function_seeds());
        let mut found: Vec<_> = (functions.zip(self.calls.nearest(origins)))
            .filter(|&((function, seed), _)| self.calls.holds_sites(function) && seed.is_none())
            .filter_map(|(_, nearest)| nearest)
            .collect();
        found.sort_unstable();
        let mut seen = HashSet::new();
        let seeds = found.into_iter().map(|nearest| nearest.origin.1);
        self.planned.extend(seeds.filter(|&seed| seen.insert(seed)).map(|seed| Job {
            seed,
            targets: Vec::new(),
            mutants: USUAL_MUTANTS,
            time: Duration::ZERO,
            done: 0,
        }));
    }

    /// Targets that have the same seed share its job. In a team, each job lasts longer, and an
    /// instance skips those whose targets another has tried or claimed.
    fn plan_round(&mut self, world: &mut World) {
        let (mut chosen, team) = (world.choose_targets(), world.knowledge.team());
        if team.is_spread {
            // Every machine has much the same list, so each starts at another place.
            let start = world.random.usize(..=chosen.len());
            chosen.rotate_left(start);
        }
        let mut places = BTreeMap::new();
        for target in chosen {
            let Some(seed) = world.targets.fastest_seed(target) else { continue };
            let place = *places.entry(seed).or_insert_with(|| {
                let (targets, time) = Default::default();
                self.planned.push_back(Job {
                    seed,
                    targets,
                    mutants: FEWEST_MUTANTS,
                    time,
                    done: 0,
                });
                self.planned.len() - 1
            });
            self.planned[place].targets.push(target);
        }
        let own_jobs = self.planned.len().div_ceil(team.size as usize).max(1) as u32;
        self.planned.iter_mut().for_each(|job| job.time = self.lengths.round / own_jobs);
    }

    fn end_job(&mut self, world: &mut World) {
        let targets = self.planned.pop_front().into_iter().flat_map(|job| job.targets);
        targets.for_each(|target| world.knowledge.release(target));
        if self.planned.is_empty() && world.stage == Stage::Exploit {
            world.end_round();
        }
    }

    /// A job that is cut short teaches nothing.
    fn give_up(&mut self, world: &mut World) {
        let targets = self.planned.drain(..).take(1).flat_map(|job| job.targets);
        targets.for_each(|target| world.knowledge.release(target));
        self.is_dry = false;
    }
}
