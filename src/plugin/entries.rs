//! Which seed each entry of AFL++'s queue is, and which execution shows what it runs.

use crate::{files, instance::Instance, schedule::SeedId, toolchain::LARGEST_INPUT};
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};
use xxhash_rust::xxh64::xxh64;

#[derive(Default)]
pub(super) struct Entries {
    seeds: HashMap<PathBuf, SeedId>,
    /// AFL++'s own, if it announces every entry in order.
    numbers: HashMap<SeedId, u32>,
    /// Initial entries are announced together, and known in the dry run by their content.
    by_content: HashMap<u64, SeedId>,
    /// A later entry is calibrated as soon as it is announced.
    pub runs_next: Option<SeedId>,
}

impl Entries {
    /// Older releases do not announce the entries that they take from other instances.
    pub fn seed_of(&mut self, file: &Path, instance: &mut Instance) -> SeedId {
        self.seeds.get(file).copied().unwrap_or_else(|| {
            let seed = instance.add_entry(file);
            self.numbers.insert(seed, self.seeds.len() as u32);
            self.seeds.insert(file.to_owned(), seed);
            seed
        })
    }

    /// AFL++ is not to fuzz it, and it is as a seed that only we keep.
    pub fn withhold(&mut self, seed: SeedId) {
        self.numbers.remove(&seed);
    }

    /// None for a seed that only we keep.
    pub fn number_of(&self, seed: SeedId) -> Option<u32> {
        self.numbers.get(&seed).copied()
    }

    pub fn expect_in_dry_run(&mut self, seed: SeedId, file: &Path) {
        if let Ok(content) = files::read_start(file, LARGEST_INPUT) {
            self.by_content.insert(xxh64(&content, 0), seed);
        }
    }

    pub fn recognise(&mut self, input: &[u8]) -> Option<SeedId> {
        self.by_content.remove(&xxh64(input, 0))
    }

    /// Entries that it did not run, as after a fast resume, are measured in place of mutants.
    pub fn end_dry_run(&mut self) {
        self.by_content = HashMap::new();
    }
}
