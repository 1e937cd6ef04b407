//! Runs each seed that comes from outside, before any mutant can seem to discover its features.

use super::{News, Task, if_busy};
use crate::steer::{Batch, Ending, Origin, Outcome, Role, SeedId, Watch, Work, World, Worth};
use std::collections::BTreeSet;

#[derive(Default)]
pub(super) struct Measure {
    /// AFL++'s entries come first, so that no other seed seems to have what its queue lacks.
    waiting: BTreeSet<(bool, SeedId)>,
    /// Those that crashed or were cut, which may be the executor's doing.
    refused: Vec<SeedId>,
    /// The very first run may set the program up, and says little of its seed's speed.
    has_warmed_up: bool,
}

impl Task for Measure {
    fn worth(&self, _: &World) -> Worth {
        if_busy(!self.waiting.is_empty(), Worth::Pressing)
    }

    fn propose(&mut self, world: &mut World, batch: &mut Batch) {
        for &(_, seed) in &self.waiting {
            batch.push(&world.corpus[seed].bytes, Origin::of(Work::Surveying, Some(seed)));
            if batch.is_full() || !self.has_warmed_up {
                break;
            }
        }
        (batch.watch, batch.limit) = (Watch::Features, world.config.hang_limit);
    }

    fn observe(&mut self, world: &mut World, batch: &Batch, outcome: &Outcome) {
        if !std::mem::replace(&mut self.has_warmed_up, true) {
            return;
        }
        for (run, seed) in outcome.runs.iter().zip(batch.origins.iter().flat_map(|it| it.parent)) {
            self.waiting.remove(&place_of(seed, world));
            if run.ending == Ending::Finished {
                world.admit(seed, run, outcome.features_of(run));
            } else {
                world.refuse(seed);
                self.refused.push(seed);
            }
        }
    }

    fn hear(&mut self, world: &mut World, news: &News) {
        match *news {
            News::Adopted(seed) => _ = self.waiting.insert(place_of(seed, world)),
            News::ExecutorChanged => {
                self.waiting.extend(self.refused.drain(..).map(|seed| place_of(seed, world)))
            }
            _ => {}
        }
    }
}

fn place_of(seed: SeedId, world: &World) -> (bool, SeedId) {
    (world.corpus[seed].role != Role::Queued, seed)
}
