//! FishFuzz's exploration between functions: for each function that holds sites and was never
//! reached, the nearest seed that has not been fuzzed.

use super::{Config, Context, Event, Job, Offer, ProgramView, SeedId, Stage, Strategy};
use crate::{
    program::CallGraph,
    schedule::job::{Budget, USUAL_MUTANTS},
};
use std::{collections::VecDeque, time::Duration};

struct Approach {
    calls: CallGraph,
    /// The nearest first.
    planned: VecDeque<SeedId>,
}

pub(super) fn build(_: Config, program: &ProgramView, _: Duration) -> Option<Box<dyn Strategy>> {
    Some(Box::new(Approach { calls: program.calls.clone(), planned: VecDeque::new() }))
}

impl Strategy for Approach {
    fn stage(&self) -> Stage {
        Stage::ExploreBetweenFunctions
    }

    fn next(&mut self, context: &mut Context) -> Offer {
        if self.planned.is_empty() {
            self.planned = context.seeds.nearest_unfuzzed(&self.calls).into();
        }
        let budget = Budget::of(USUAL_MUTANTS, context.lengths.exploring_turn);
        self.planned.pop_front().map(|seed| Job::exploring(seed, budget)).into()
    }

    fn on_event(&mut self, event: Event, _: &mut Context) {
        match event {
            Event::StageEnded => self.planned.clear(),
            Event::Lost(lost) => self.planned.retain(|&seed| seed != lost),
            _ => {}
        }
    }

    fn favours(&self, seed: SeedId) -> bool {
        self.planned.contains(&seed)
    }
}
