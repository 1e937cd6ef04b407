//! The paper's exploitation: a round is shared by the fastest seed through each target.

use super::{
    Config, Context, Event, Job, Offer, Outcome, ProgramView, SeedId, Stage, Strategy, Target,
    prioritize::{FEWEST_MUTANTS, Prioritizer},
};
use crate::schedule::{Mechanism, Objective, job::Budget};
use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

struct Fastest {
    prioritizer: Prioritizer,
    planned: VecDeque<Job>,
    /// How many more of the round's jobs are this instance's share.
    jobs_due: usize,
}

pub(super) fn build(config: Config, _: &ProgramView, _: Duration) -> Option<Box<dyn Strategy>> {
    let policy = config.policy.build().filter(|_| !config.mechanisms.has(Mechanism::FreshSeeds))?;
    let prioritizer = Prioritizer::new(policy);
    Some(Box::new(Fastest { prioritizer, planned: VecDeque::new(), jobs_due: 0 }))
}

impl Strategy for Fastest {
    fn stage(&self) -> Stage {
        Stage::Exploit
    }

    fn next(&mut self, context: &mut Context) -> Offer {
        if !self.is_in_round() {
            let Some(chosen) = self.prioritizer.choose(context) else { return Offer::Wait };
            self.plan(chosen.into_iter().map(|(target, _)| target).collect(), context);
            if !self.is_in_round() {
                return Offer::Dry;
            }
        }
        while let Some(mut job) = self.planned.pop_front() {
            // Twice the budget, for the fuzzer's own share of the time.
            let lease = 2 * job.budget.time;
            // By now evidence may rule a target out, or another instance may have taken it.
            job.targets.retain(|&target| context.allows(target) && context.claim(target, lease));
            if !job.targets.is_empty() {
                return Offer::Job(job);
            }
        }
        self.end_round(context);
        Offer::Wait
    }

    fn on_outcome(&mut self, job: &Job, outcome: &Outcome, context: &mut Context) {
        for &target in &job.targets {
            if outcome.is_complete {
                self.prioritizer.tried(target, outcome.mutants, context);
            }
            context.release(target);
        }
        if outcome.is_complete {
            self.jobs_due -= 1;
            if self.jobs_due == 0 || self.planned.is_empty() {
                self.end_round(context);
            }
        }
    }

    fn on_event(&mut self, event: Event, _: &mut Context) {
        match event {
            Event::StageEnded => self.give_up_round(),
            Event::Lost(lost) => self.planned.retain(|job| job.seed != lost),
            _ => {}
        }
    }

    fn is_in_round(&self) -> bool {
        self.jobs_due > 0
    }

    fn favours(&self, seed: SeedId) -> bool {
        self.planned.iter().any(|job| job.seed == seed)
    }
}

impl Fastest {
    /// Targets that have the same seed share its job. A team shares out the jobs, and each lasts longer.
    fn plan(&mut self, mut chosen: Vec<Target>, context: &mut Context) {
        let team = context.knowledge.team();
        if team.is_spread {
            // Every machine has much the same list, so each starts at another place.
            let start = context.random.usize(..=chosen.len());
            chosen.rotate_left(start);
        }
        let budget =
            Budget { fewest_mutants: FEWEST_MUTANTS, ..Budget::of(u32::MAX, Duration::ZERO) };
        let mut positions = HashMap::new();
        for target in chosen {
            let Some(seed) = context.targets.fastest_seed(target) else { continue };
            let position = *positions.entry(seed).or_insert_with(|| {
                let (targets, objective) = (Vec::new(), Objective::Trigger);
                self.planned.push_back(Job { seed, targets, objective, budget });
                self.planned.len() - 1
            });
            self.planned[position].targets.push(target);
        }
        let weight = |job: &Job| {
            let of = |&target: &Target| context.targets.weight(target, context.attempts(target));
            job.targets.iter().map(of).fold(1.0, f64::max)
        };
        self.jobs_due = self.planned.len().div_ceil(team.size as usize);
        let own_weight = self.planned.iter().map(weight).sum::<f64>() * self.jobs_due as f64
            / self.planned.len() as f64;
        for job in &mut self.planned {
            job.budget.time = context.lengths.round.mul_f64(weight(job) / own_weight);
        }
    }

    fn give_up_round(&mut self) {
        self.planned.clear();
        self.jobs_due = 0;
    }

    fn end_round(&mut self, context: &mut Context) {
        self.give_up_round();
        context.end_round();
    }
}
