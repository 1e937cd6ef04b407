//! SASTFuzz: works for as long as some seed leads towards an active flagged block. Its algorithms
//! are in [`Director`].

use super::{
    Config, Context, Event, Job, MeasuredSeed, Offer, Outcome, ProgramView, SeedId, Stage,
    Strategy, Target,
};
use crate::schedule::policy::{PolicyName, sastfuzz::Director};
use std::{collections::VecDeque, time::Duration};

pub(in crate::schedule) struct SastFuzz {
    pub director: Director,
    planned: VecDeque<Job>,
}

pub(super) fn build(
    config: Config,
    program: &ProgramView,
    now: Duration,
) -> Option<Box<dyn Strategy>> {
    (config.policy == PolicyName::SastFuzz).then(|| {
        let director = Director::new(config, program.flow, program.flags, now);
        Box::new(SastFuzz { director, planned: VecDeque::new() }) as _
    })
}

impl Strategy for SastFuzz {
    fn stage(&self) -> Stage {
        Stage::Exploit
    }

    fn on_seed(&mut self, seed: &MeasuredSeed, _: &mut Context) {
        let flags = seed.targets.iter().filter_map(|target| match target {
            Target::Block(flag) => Some(*flag),
            Target::Site(_) => None,
        });
        self.director.measured(seed.id, seed.cost, seed.blocks, flags.collect());
    }

    fn next(&mut self, context: &mut Context) -> Offer {
        if self.planned.is_empty() {
            self.planned = self.director.plan(context.now).into();
        }
        self.planned.pop_front().into()
    }

    fn on_outcome(&mut self, job: &Job, outcome: &Outcome, _: &mut Context) {
        if outcome.is_complete {
            self.director.had_turn(job.seed);
        }
    }

    fn on_event(&mut self, event: Event, _: &mut Context) {
        match event {
            Event::StageEnded => self.planned.clear(),
            Event::Triggered(site) => self.director.triggered(site),
            Event::Lost(lost) => {
                self.director.forget(lost);
                self.planned.retain(|job| job.seed != lost);
            }
            Event::Ran(flags) => self.director.count(flags),
            Event::Moves { branch, bytes } => self.director.weigh(branch, bytes),
            _ => {}
        }
    }

    fn favours(&self, seed: SeedId) -> bool {
        self.planned.iter().any(|job| job.seed == seed)
    }

    fn has_new_plans(&mut self, context: &mut Context) -> Option<bool> {
        context.rounds += u64::from(self.director.tick(context.now));
        let is_stale = self.director.take_staleness();
        if is_stale {
            self.planned.clear();
        }
        Some(is_stale)
    }

    fn needs_blocks(&self) -> bool {
        true
    }
}
