//! Has a harness's own mutator and cross-over change the seeds that other tasks have chosen.

use super::Task;
use crate::steer::{Batch, Origin, Work, World, Worth};

/// libFuzzer's usual limit, which mutators expect. A longer seed may double.
const USUAL_ROOM: usize = 4096;
const MOST_ROUNDS: u32 = 3;
/// Each call takes as long as a short run.
const IN_A_BATCH: usize = 32;

pub trait Mutator {
    /// Whether it has a mutator, and a cross-over. It has neither while it cannot be called.
    fn abilities(&mut self) -> [bool; 2];

    /// Changes `input`, to at most `most` bytes; to none if it declines or fails. With an `other`
    /// parent it is a cross-over. `edit` serves its calls of `LLVMFuzzerMutate`.
    fn change(
        &mut self,
        input: &mut Vec<u8>,
        other: Option<&[u8]>,
        most_and_seed: [u32; 2],
        edit: &mut dyn FnMut(&mut Vec<u8>, usize),
    );
}

pub struct Harness {
    mutator: Box<dyn Mutator>,
    has_mutator: bool,
}

impl Harness {
    pub fn new(mutator: Box<dyn Mutator>) -> Self {
        Self { mutator, has_mutator: true }
    }
}

impl Task for Harness {
    /// A mutator's author knows the format, so it has as much time as our own blind mutants.
    fn worth(&self, _: &World) -> Worth {
        if self.has_mutator { Worth::Fixed(6.0) } else { Worth::ByYield(2.0) }
    }

    fn propose(&mut self, world: &mut World, batch: &mut Batch) {
        let any = || world.corpus.common().last().copied();
        let Some(id) = world.last_seed.or_else(any) else { return };
        batch.limit = 4 * world.limit_for(id);
        let count = world.batch_length(id).min(IN_A_BATCH);
        let World { corpus, editor, random, config, .. } = world;
        let seed = &corpus[id].bytes;
        let most = (2 * seed.len()).max(USUAL_ROOM).min(config.input_lengths.greatest);
        for _ in 0..count {
            let [mutates, crosses] = self.mutator.abilities();
            if batch.is_full() || !(mutates || crosses) {
                return;
            }
            self.has_mutator = mutates;
            let mut input = seed[..seed.len().min(most)].to_vec();
            for _ in 0..random.u32(1..=MOST_ROUNDS) {
                let crosses = crosses && (!mutates || random.u8(..4) == 0);
                let other = random.choice(corpus.common()).filter(|_| crosses);
                let other = other.map(|&other| &*corpus[other].bytes);
                let mut edit = |field: &mut Vec<u8>, most| editor.edit_field(field, most, corpus);
                self.mutator.change(&mut input, other, [most as u32, random.u32(..)], &mut edit);
                if input.is_empty() {
                    break;
                }
            }
            if !input.is_empty() {
                batch.push(&input, Origin::of(Work::Harness, Some(id)));
            }
        }
    }
}
