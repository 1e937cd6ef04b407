//! AFL++'s queue as the plugin sees it: each entry's file, and which execution shows what it runs.

use crate::schedule::SeedId;
use std::{
    collections::{BTreeSet, HashMap},
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};
use xxhash_rust::xxh64::xxh64;

#[derive(Default)]
pub(super) struct Queue {
    files: Vec<PathBuf>,
    ids: HashMap<PathBuf, SeedId>,
    unmeasured: BTreeSet<SeedId>,
    /// Initial entries are announced together, and known in the dry run by their content.
    by_content: HashMap<u64, SeedId>,
    /// A later entry is calibrated as soon as it is announced.
    runs_next: Option<SeedId>,
    loaded: Option<SeedId>,
    content: Vec<u8>,
}

impl Queue {
    pub fn id_of(&self, file: &Path) -> Option<SeedId> {
        self.ids.get(file).copied()
    }

    /// By seed.
    pub fn names(&self) -> Vec<OsString> {
        self.files.iter().map(|file| file.file_name().unwrap_or_default().to_owned()).collect()
    }

    /// `seed` must be the next number.
    pub fn add(&mut self, seed: SeedId, file: &Path) {
        self.files.push(file.to_owned());
        self.ids.insert(file.to_owned(), seed);
        self.unmeasured.insert(seed);
    }

    pub fn expect_in_dry_run(&mut self, seed: SeedId) {
        if self.load(seed) {
            self.by_content.insert(xxh64(&self.content, 0), seed);
        }
    }

    pub fn expect_next(&mut self, seed: SeedId) {
        self.runs_next = Some(seed);
    }

    /// Entries that it did not run, as after a fast resume, are left for [`Self::load_unmeasured`].
    pub fn end_dry_run(&mut self) {
        self.by_content = HashMap::new();
    }

    /// The unmeasured seed that is about to run as `input`, if any.
    pub fn recognise(&mut self, input: &[u8]) -> Option<SeedId> {
        let in_dry_run = !self.by_content.is_empty();
        let seed = self
            .runs_next
            .take()
            .or_else(|| in_dry_run.then(|| self.by_content.remove(&xxh64(input, 0)))?)?;
        self.unmeasured.remove(&seed);
        Some(seed)
    }

    /// Loads a seed that has never been seen to run, and expects it next.
    pub fn load_unmeasured(&mut self) -> bool {
        while let Some(seed) = self.unmeasured.pop_first() {
            if self.load(seed) {
                self.expect_next(seed);
                return true;
            }
        }
        false
    }

    /// Makes [`Self::content`] the seed's. It is read anew for each turn, as trimming rewrites
    /// files without telling.
    pub fn load(&mut self, seed: SeedId) -> bool {
        if self.loaded != Some(seed) {
            self.content = fs::read(&self.files[seed.index()]).unwrap_or_default();
            self.loaded = Some(seed);
        }
        !self.content.is_empty()
    }

    pub fn content(&self) -> &[u8] {
        &self.content
    }
}
