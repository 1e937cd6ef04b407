//! Explores with the newest and least used seeds. All are worth the same.

use super::{
    Config, Context, Event, Job, MeasuredSeed, Offer, Outcome, ProgramView, Stage, Strategy,
};
use crate::schedule::{
    Mechanism,
    draw::{Draw, TURN},
};
use std::time::Duration;

#[derive(Default)]
struct Fresh {
    draw: Draw,
}

pub(super) fn build(config: Config, _: &ProgramView, _: Duration) -> Option<Box<dyn Strategy>> {
    config.mechanisms.has(Mechanism::FreshSeeds).then(|| Box::new(Fresh::default()) as _)
}

impl Strategy for Fresh {
    fn stage(&self) -> Stage {
        Stage::ExploreWithinFunctions
    }

    fn on_seed(&mut self, seed: &MeasuredSeed, context: &mut Context) {
        self.draw.add(seed.id, &context.seeds, |_| 1.0);
    }

    fn next(&mut self, context: &mut Context) -> Offer {
        self.draw.take(&context.seeds, |_| 1.0).map(|seed| Job::exploring(seed, TURN)).into()
    }

    fn on_outcome(&mut self, job: &Job, _: &Outcome, context: &mut Context) {
        self.draw.add(job.seed, &context.seeds, |_| 1.0);
    }

    fn on_event(&mut self, event: Event, context: &mut Context) {
        if let Event::StageBegan = event {
            self.draw.refill(&context.seeds, |_| 1.0);
        }
    }
}
