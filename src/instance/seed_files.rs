//! Each seed's file, and which seeds have never been seen to run.

use crate::schedule::SeedId;
use std::{
    collections::BTreeSet,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

#[derive(Default)]
pub(super) struct SeedFiles {
    /// By seed: its path, and that from the fuzzer's queue folder.
    files: Vec<(PathBuf, OsString)>,
    pub unmeasured: BTreeSet<SeedId>,
    loaded: Option<SeedId>,
    content: Vec<u8>,
}

impl SeedFiles {
    /// `seed` must be the next number.
    pub fn add(&mut self, seed: SeedId, path: PathBuf, name: OsString) {
        self.files.push((path, name));
        self.unmeasured.insert(seed);
    }

    /// For a seed that only one strategy is to use. It is never measured, so no other draws it.
    pub fn add_private(&mut self, path: PathBuf) {
        self.files.push((path, OsString::new()));
    }

    pub fn is_private(&self, seed: SeedId) -> bool {
        self.files[seed.index()].1.is_empty()
    }

    pub fn path(&self, seed: SeedId) -> &Path {
        &self.files[seed.index()].0
    }

    /// By seed.
    pub fn names(&self) -> Vec<OsString> {
        self.files.iter().map(|(_, name)| name.clone()).collect()
    }

    pub fn load_unmeasured(&mut self) -> Option<SeedId> {
        while let Some(seed) = self.unmeasured.pop_first() {
            if self.load(seed) {
                return Some(seed);
            }
        }
        None
    }

    /// Makes [`Self::content`] the seed's. Only the last is held in memory, as trimming
    /// rewrites files without telling.
    pub fn load(&mut self, seed: SeedId) -> bool {
        if self.loaded != Some(seed) {
            self.content = fs::read(&self.files[seed.index()].0).unwrap_or_default();
            self.loaded = Some(seed);
        }
        !self.content.is_empty()
    }

    pub fn content(&self) -> &[u8] {
        &self.content
    }
}
