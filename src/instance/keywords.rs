//! Writes into a seed the strings that its own were compared with. One branch often goes through
//! a whole table of keywords, so there are more to find after both of its ways have been taken.

use super::solver::LONGEST_SEED;
use crate::{
    mutate::Patch,
    program::{BranchId, Logged, Operands},
    schedule::SeedId,
};
use std::collections::HashMap;
use xxhash_rust::xxh64::xxh64;

/// A keyword is tried in so many seeds, unless a seed has matched it.
const MOST_TRIES: u8 = 2;
/// A branch with more compares the input with itself, as a table of names does.
const MOST_AT_A_BRANCH: usize = 2048;
const MOST_PATCHES: usize = 512;

pub(super) struct Keywords {
    /// By a hash of each keyword.
    tries: HashMap<BranchId, HashMap<u64, u8>>,
    /// The seed, and what it has still to be tried with.
    pending: Option<(SeedId, Vec<u8>, Vec<Patch>)>,
    random: fastrand::Rng,
}

impl Keywords {
    pub fn new(random: fastrand::Rng) -> Self {
        Self { tries: HashMap::new(), pending: None, random }
    }

    /// Those that have been seen to compare strings.
    pub fn branches(&self) -> impl Iterator<Item = BranchId> {
        self.tries.keys().copied()
    }

    pub fn has_more(&self) -> bool {
        self.pending.as_ref().is_some_and(|(_, _, patches)| !patches.is_empty())
    }

    /// Says whether it has written the next input.
    pub fn write(&mut self, seed: SeedId, input: &mut Vec<u8>) -> bool {
        self.pending.take_if(|(own, ..)| *own != seed);
        let Some((_, content, patches)) = &mut self.pending else { return false };
        input.clone_from(content);
        patches.pop().inspect(|patch| patch.apply(input)).is_some()
    }

    /// Takes in what the seed compared.
    pub fn observe(&mut self, seed: SeedId, content: &[u8], log: &[Logged]) {
        let mut patches = Vec::new();
        for entry in log.iter().filter(|_| content.len() <= LONGEST_SEED) {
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
                } else if patches.len() < MOST_PATCHES && !old.is_empty() {
                    let more = Patch::replacing(&old, &new, are_strings, content, &mut self.random);
                    known.extend((!more.is_empty()).then_some((key, tries + 1)));
                    patches.extend(more);
                }
            }
        }
        self.pending = Some((seed, content.to_vec(), patches));
    }
}
