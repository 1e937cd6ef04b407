//! Tries the inputs that a project's other harnesses have queued. Harnesses often share a format or
//! parts of one, and then need not each find the same inputs.

use super::{News, Task, if_busy};
use crate::steer::{Batch, Origin, Outcome, Work, World, Worth};
use std::{collections::VecDeque, time::Duration};

/// A queue is left once it has taken this long, and this part of the age, without a new edge.
const LEAST_PATIENCE: Duration = Duration::from_millis(10);
const PATIENCES_IN_AGE: u32 = 1000;
const IN_A_BATCH: usize = 32;
/// They may go much deeper than any seed here, so the seeds' times say little.
const LEAST_LIMIT: Duration = Duration::from_millis(10);
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const PAUSES_IN_AGE: u32 = 50;

/// The best first.
pub type Inputs = Box<dyn Iterator<Item = Vec<u8>>>;

pub struct Import {
    /// It gives none while no queue has news.
    next_queue: Box<dyn FnMut() -> Option<Inputs>>,
    queue: Option<Inputs>,
    waiting: VecDeque<Vec<u8>>,
    /// Since the queue's last new edge.
    wasted: Duration,
    next_look: Duration,
}

impl Import {
    pub fn new(next_queue: Box<dyn FnMut() -> Option<Inputs>>) -> Self {
        let (queue, waiting, wasted, next_look) = Default::default();
        Self { next_queue, queue, waiting, wasted, next_look }
    }
}

impl Task for Import {
    fn worth(&self, world: &World) -> Worth {
        if_busy(world.now >= self.next_look, Worth::ByYield(2.0))
    }

    fn propose(&mut self, world: &mut World, batch: &mut Batch) {
        if self.wasted > LEAST_PATIENCE + world.now / PATIENCES_IN_AGE {
            (self.queue, self.waiting) = Default::default();
        }
        let inputs = self.queue.iter_mut().flatten().filter(|input| !input.is_empty());
        self.waiting.extend(inputs.take(IN_A_BATCH - self.waiting.len()));
        if self.waiting.is_empty() {
            (self.queue, self.wasted) = ((self.next_queue)(), Duration::ZERO);
            if self.queue.is_none() {
                self.next_look = world.now + SHORTEST_PAUSE.max(world.now / PAUSES_IN_AGE);
            }
        }
        batch.fill(self.waiting.iter(), Origin::of(Work::Importing, None));
        let seed = world.random.choice(world.corpus.common());
        batch.limit = seed.map_or(LEAST_LIMIT, |&seed| world.limit_for(seed).max(LEAST_LIMIT));
    }

    fn observe(&mut self, _: &mut World, _: &Batch, outcome: &Outcome) {
        self.waiting.drain(..outcome.runs.len());
        // Where AFL++ runs the batch, its queueing is all that shows new coverage.
        let is_queued = outcome.runs.iter().any(|run| run.is_queued);
        self.wasted = if is_queued { Duration::ZERO } else { self.wasted + outcome.cost() };
    }

    fn hear(&mut self, world: &mut World, news: &News) {
        if let News::Found(found) = news
            && found.has_new_edge
            && world.corpus[found.seed].origin.work == Some(Work::Importing)
        {
            self.wasted = Duration::ZERO;
        }
    }
}
