//! Writes into a seed the strings that its own were compared with. One branch often goes through
//! a whole table of keywords, so there are more to find after both of its ways have been taken.

use super::{LONGEST_SOLVED, News, Survey, Task, if_busy};
use crate::{
    mutate::Patch,
    program::{BranchId, Operands},
    steer::{Batch, Origin, Outcome, SeedId, Work, World, Worth},
};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh64::xxh64;

/// A keyword is tried in so many seeds, unless a seed has matched it.
const MOST_TRIES: u8 = 2;
/// A branch with more compares the input with itself, as a table of names does.
const MOST_AT_A_BRANCH: usize = 2048;
const MOST_PATCHES: usize = 512;

#[derive(Default)]
pub(super) struct Keywords {
    /// By a hash of each keyword.
    tries: FxHashMap<BranchId, FxHashMap<u64, u8>>,
    /// The next is last.
    pending: Vec<(SeedId, Patch)>,
}

impl Task for Keywords {
    fn worth(&self, _: &World) -> Worth {
        if_busy(!self.pending.is_empty(), Worth::ByYield(1.0))
    }

    fn propose(&mut self, world: &mut World, batch: &mut Batch) {
        let Some(&(seed, _)) = self.pending.last() else { return };
        let own = self.pending.iter().rev().take_while(|(each, _)| *each == seed);
        for (_, patch) in own.take(world.batch_length(seed)) {
            let mut input = world.corpus[seed].bytes.to_vec();
            patch.apply(&mut input);
            batch.push(&input, Origin::of(Work::Scouting, Some(seed)));
            if batch.is_full() {
                break;
            }
        }
        batch.limit = world.limit_for(seed);
    }

    fn observe(&mut self, _: &mut World, _: &Batch, outcome: &Outcome) {
        self.pending.truncate(self.pending.len() - outcome.runs.len());
    }

    fn hear(&mut self, world: &mut World, news: &News) {
        let News::Surveyed(Survey { seed, logged, .. }) = news else { return };
        let (content, most) = (&world.corpus[*seed].bytes, self.pending.len() + MOST_PATCHES);
        for entry in logged.iter().filter(|_| content.len() <= LONGEST_SOLVED) {
            let Operands::Bytes { left, right, are_strings } = entry.operands else { continue };
            let known = self.tries.entry(entry.branch).or_default();
            for (old, new) in [(left, right), (right, left)] {
                let key = xxh64(&new, 0);
                let tries = known.get(&key).copied().unwrap_or(0);
                if tries == MOST_TRIES || known.len() >= MOST_AT_A_BRANCH {
                    continue;
                }
                if old == new {
                    known.insert(key, MOST_TRIES);
                    world.editor.add_word(&new);
                } else if self.pending.len() < most && !old.is_empty() {
                    let more =
                        Patch::replacing(&old, &new, are_strings, content, &mut world.random);
                    if !more.is_empty() {
                        known.insert(key, tries + 1);
                        world.editor.add_word(&new);
                    }
                    self.pending.extend(more.into_iter().map(|patch| (*seed, patch)));
                }
            }
        }
    }
}
