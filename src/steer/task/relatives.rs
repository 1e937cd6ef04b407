//! Mutates triggers, which AFL++ never does. A value that one site takes unchecked often goes on
//! to others, and the trigger may be the only input that comes so far.

use super::{News, Task, if_busy};
use crate::steer::{Batch, Origin, Outcome, SeedId, Work, World, Worth, draw::Draw};

#[derive(Default)]
pub(super) struct Relatives {
    untimed: Vec<SeedId>,
    draw: Draw,
}

impl Task for Relatives {
    fn worth(&self, _: &World) -> Worth {
        if_busy(!self.draw.is_empty() || !self.untimed.is_empty(), Worth::ByYield(1.5))
    }

    fn propose(&mut self, world: &mut World, batch: &mut Batch) {
        if let Some(seed) = self.untimed.pop() {
            batch.push(&world.corpus[seed].bytes, Origin::of(Work::Surveying, Some(seed)));
            batch.limit = world.config.hang_limit;
        } else if let Some(seed) = self.draw.next(world, |_| 1.0) {
            world.mutate(seed, Work::Relatives, batch);
        }
    }

    fn observe(&mut self, world: &mut World, batch: &Batch, outcome: &Outcome) {
        if let Origin { work: Some(Work::Surveying), parent: Some(seed), .. } = batch.origins[0] {
            world.corpus[seed].run_time = outcome.runs[0].time;
            self.draw.add(seed, world, |_| 1.0);
        }
    }

    fn hear(&mut self, _: &mut World, news: &News) {
        if let News::Triggered { seed, .. } = *news {
            self.untimed.extend(seed);
        }
    }
}
