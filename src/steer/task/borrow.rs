//! Runs the mutants that AFL++, and any mutator that is chained to it, make beyond their own share
//! of the time.

use super::Task;
use crate::steer::{Batch, Origin, Outcome, Work, World, Worth};
use std::collections::VecDeque;

/// More are turned away.
const MOST_LOANS: usize = 4096;
const MOST_BYTES: usize = 8 << 20;
const IN_A_BATCH: usize = 128;

#[derive(Default)]
pub struct Borrow {
    loans: VecDeque<Vec<u8>>,
    bytes: usize,
    is_hungry: bool,
}

impl Borrow {
    pub fn lend(&mut self, mutant: &[u8]) {
        if self.loans.len() < MOST_LOANS && self.bytes < MOST_BYTES {
            self.bytes += mutant.len();
            self.loans.push_back(mutant.to_vec());
        }
    }

    /// Says, once, whether its turn has come with nothing to run.
    pub fn take_hunger(&mut self) -> bool {
        std::mem::take(&mut self.is_hungry)
    }
}

impl Task for Borrow {
    /// Whoever chains a mutator knows the format.
    fn worth(&self, world: &World) -> Worth {
        Worth::ByYield(if world.config.is_chained { 4.0 } else { 0.25 })
    }

    fn propose(&mut self, world: &mut World, batch: &mut Batch) {
        self.is_hungry = self.loans.is_empty();
        batch.fill(self.loans.iter().take(IN_A_BATCH), Origin::of(Work::Borrowing, None));
        // The entry that they come from is not known, so any seed stands for it.
        let seed = world.random.choice(world.corpus.common());
        batch.limit = seed.map_or(world.config.hang_limit, |&seed| 2 * world.limit_for(seed));
    }

    fn observe(&mut self, _: &mut World, _: &Batch, outcome: &Outcome) {
        self.bytes -= self.loans.drain(..outcome.runs.len()).map(|loan| loan.len()).sum::<usize>();
    }
}
