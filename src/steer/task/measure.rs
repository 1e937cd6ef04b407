//! Runs each seed that comes from outside, before any mutant can seem to discover its features.

use super::{News, Task, if_busy};
use crate::steer::{Batch, Ending, Origin, Outcome, SeedId, Watch, Work, World, Worth};
use std::collections::VecDeque;

#[derive(Default)]
pub(super) struct Measure {
    waiting: VecDeque<SeedId>,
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
        for &seed in &self.waiting {
            batch.push(&world.corpus[seed].bytes, Origin::of(Work::Surveying, Some(seed)));
            if batch.is_full() || !self.has_warmed_up {
                break;
            }
        }
        (batch.watch, batch.limit) = (Watch::Features, world.config.hang_limit);
    }

    fn observe(&mut self, world: &mut World, _: &Batch, outcome: &Outcome) {
        if !std::mem::replace(&mut self.has_warmed_up, true) {
            return;
        }
        for (run, seed) in outcome.runs.iter().zip(self.waiting.drain(..outcome.runs.len())) {
            if run.ending == Ending::Finished {
                world.admit(seed, run, outcome.features_of(run));
            } else {
                world.refuse(seed);
                self.refused.push(seed);
            }
        }
    }

    fn hear(&mut self, _: &mut World, news: &News) {
        match *news {
            News::Adopted(seed) => self.waiting.push_back(seed),
            News::ExecutorChanged => self.waiting.extend(self.refused.drain(..)),
            _ => {}
        }
    }
}
