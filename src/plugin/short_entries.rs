//! Keeps AFL++ from trimming an entry that is shorter than its least length (`-g`).
//!
//! Whenever a plugin is loaded, 4.40c then takes the entry to have that length, and overflows the
//! entry's buffer. What it finds is long enough, so only seeds and imports can be short.

use crate::{
    error::{IoContext, Result},
    files,
    toolchain::Lengths,
};
use std::{collections::HashMap, fs, path::Path};
use xxhash_rust::xxh64::xxh64;

pub(super) fn is_short(entry: &Path, lengths: Lengths) -> bool {
    lengths.least > 1 && entry.metadata().is_ok_and(|file| file.len() < lengths.least as u64)
}

/// The seeds that have been padded. AFL++'s dry run takes no notice of the least length, and gives
/// up on seeds that crash, so there they run as they were.
#[derive(Default)]
pub(super) struct PaddedSeeds {
    /// By the hash of the padded bytes.
    old_lengths: HashMap<u64, usize>,
}

impl PaddedSeeds {
    /// The entry may be a hard link to the user's seed, so a new file takes its place.
    pub fn pad(&mut self, entry: &Path, lengths: Lengths, afl_folder: &Path) -> Result<()> {
        let (seed, mut padded) = (fs::read(entry).cannot("read", entry)?, Vec::new());
        lengths.copy_fitted(&seed, &mut padded);
        self.old_lengths.insert(xxh64(&padded, 0), seed.len());
        files::replace_from(afl_folder, entry, &padded).cannot("write", entry)
    }

    pub fn as_it_was<'a>(&self, input: &'a [u8]) -> &'a [u8] {
        self.old_lengths.get(&xxh64(input, 0)).and_then(|&end| input.get(..end)).unwrap_or(input)
    }
}

/// A fast resume would bring the old lengths back.
pub(super) fn prepare_resume(queue: &Path, lengths: Lengths, afl_folder: &Path) {
    if lengths.least > 1 && files::below(queue).any(|entry| is_short(&entry, lengths)) {
        super::new_seeds::forgo_fast_resume(afl_folder);
    }
}
