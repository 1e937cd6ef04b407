//! A mapped file as atomic words: the one way in which we touch memory that others can change.

use memmap2::{MmapOptions, MmapRaw};
use std::{fs::File, io, sync::atomic::AtomicU64};

pub(super) const WORD: usize = size_of::<u64>();

pub(super) struct Words(MmapRaw);

impl Words {
    pub fn writable(file: &File) -> io::Result<Self> {
        MmapOptions::new().map_raw(file).map(Self)
    }

    /// Only relaxed loads may be used on this.
    pub fn read_only(file: &File) -> io::Result<Self> {
        MmapOptions::new().map_raw_read_only(file).map(Self)
    }
}

impl std::ops::Deref for Words {
    type Target = [AtomicU64];

    fn deref(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is page-aligned and lives as long as `self`. Any bits are a valid
        // `AtomicU64`, and atomics allow others to write.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), self.0.len() / WORD) }
    }
}
