//! Seeds that only we keep: inputs that the fuzzer saw nothing new in, and a strategy needs.

use crate::{
    error::{IoContext, Result},
    files,
    schedule::SeedId,
    store::InstanceFolder,
};
use std::{
    collections::VecDeque,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

const FOLDER: &str = "kept";
const MOST_KEPT: usize = 1024;

pub(super) struct KeptSeeds {
    instance: PathBuf,
    /// The oldest first.
    seeds: VecDeque<(SeedId, PathBuf)>,
    /// Files are named by number, so that their order outlasts a run.
    next_number: u64,
}

impl KeptSeeds {
    pub fn new(folder: &InstanceFolder) -> Self {
        Self::within(folder.path())
    }

    fn within(instance: &Path) -> Self {
        let mut kept =
            Self { instance: instance.to_owned(), seeds: VecDeque::new(), next_number: 0 };
        let number = |path: &PathBuf| path.file_name()?.to_str()?.parse::<u64>().ok();
        kept.next_number = kept.stored().iter().filter_map(number).max().map_or(0, |last| last + 1);
        kept
    }

    /// Those of earlier runs, the oldest first.
    pub fn stored(&self) -> Vec<PathBuf> {
        files::below(&self.instance.join(FOLDER)).collect()
    }

    /// The path from the fuzzer's queue folder, by which the notes name seeds.
    pub fn name_of(path: &Path) -> OsString {
        Path::new("../bayzzer").join(FOLDER).join(path.file_name().unwrap_or_default()).into()
    }

    pub fn store(&mut self, input: &[u8]) -> Result<PathBuf> {
        let folder = self.instance.join(FOLDER);
        if !folder.is_dir() {
            fs::create_dir(&folder).cannot("create", &folder)?;
        }
        let path = folder.join(format!("{:08}", self.next_number));
        files::replace_from(&self.instance, &path, input).cannot("write", &path)?;
        self.next_number += 1;
        Ok(path)
    }

    /// Past the limit it deletes one, and returns it: the oldest that is not needed, or else the oldest.
    pub fn add(
        &mut self,
        seed: SeedId,
        path: PathBuf,
        is_needed: impl Fn(SeedId) -> bool,
    ) -> Option<SeedId> {
        let mut dropped = None;
        if self.seeds.len() >= MOST_KEPT {
            let spare = self.seeds.iter().position(|&(each, _)| !is_needed(each));
            dropped = self.seeds.remove(spare.unwrap_or(0));
        }
        self.seeds.push_back((seed, path));
        let (seed, path) = dropped?;
        let _ = fs::remove_file(path);
        Some(seed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn their_number_is_bounded_and_the_needed_ones_stay() {
        let folder = tempfile::tempdir().unwrap();
        let mut kept = KeptSeeds::within(folder.path());
        let mut dropped = Vec::new();
        for number in 0..MOST_KEPT as u32 + 3 {
            let path = kept.store(&number.to_le_bytes()).unwrap();
            dropped.extend(kept.add(SeedId(number), path, |seed| seed.0.is_multiple_of(2)));
        }
        assert_eq!(dropped, [1, 3, 5].map(SeedId));

        let mut resumed = KeptSeeds::within(folder.path());
        let stored = resumed.stored();
        assert_eq!(stored.len(), MOST_KEPT);
        assert_eq!(fs::read(&stored[1]).unwrap(), 2u32.to_le_bytes());
        assert!(resumed.store(b"new").unwrap() > stored[MOST_KEPT - 1]);
    }
}
