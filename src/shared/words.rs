//! A mapped file as atomic words: the one way in which we touch memory that others can change.

use super::truncation::Guard;
use memmap2::{MmapOptions, MmapRaw};
use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};
use std::{
    fs::File,
    io,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

pub(super) const WORD: usize = size_of::<u64>();

pub(super) struct Words {
    /// First, so that it is dropped before the mapping is.
    guard: Option<Guard>,
    map: MmapRaw,
}

impl Words {
    /// New memory without a name, which goes with the last process that holds it.
    pub fn sealed(label: &str, size: usize) -> io::Result<(File, Self)> {
        let file =
            File::from(memfd_create(label, MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?);
        file.set_len(size as u64)?;
        // A target that truncated it would otherwise kill the fuzzer with SIGBUS.
        fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
        let map = MmapOptions::new().map_raw(&file)?;
        Ok((file, Self { guard: None, map }))
    }

    pub fn writable(file: &File) -> io::Result<Self> {
        MmapOptions::new().map_raw(file).map(Self::guarded)
    }

    /// Only relaxed loads may be used on this.
    pub fn read_only(file: &File) -> io::Result<Self> {
        MmapOptions::new().map_raw_read_only(file).map(Self::guarded)
    }

    /// For memory that no other thread of ours uses.
    pub fn write_bytes(&self, offset: usize, bytes: &[u8]) {
        assert!(offset + bytes.len() <= self.map.len());
        // SAFETY: the range is within the mapping, which is only otherwise used through atomics.
        unsafe {
            self.map.as_mut_ptr().add(offset).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        }
    }

    pub fn take_loss(&self) -> bool {
        self.guard.as_ref().is_some_and(Guard::take_loss)
    }

    fn guarded(map: MmapRaw) -> Self {
        Self { guard: Guard::new(&map), map }
    }
}

impl std::ops::Deref for Words {
    type Target = [AtomicU64];

    fn deref(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is page-aligned and lives as long as `self`. Any bits are a valid
        // `AtomicU64`, and atomics allow others to write.
        unsafe { std::slice::from_raw_parts(self.map.as_ptr().cast(), self.map.len() / WORD) }
    }
}

/// For memory that nothing else is writing at the time.
pub(super) fn set_byte(words: &[AtomicU64], offset: usize, value: u8) {
    let mut bytes = words[offset / WORD].load(Relaxed).to_ne_bytes();
    bytes[offset % WORD] = value;
    words[offset / WORD].store(u64::from_ne_bytes(bytes), Relaxed);
}
