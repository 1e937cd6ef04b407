//! Reads back the input that AFL++ last gave the program. A later mutator may have changed it,
//! and no hook shows that.

use crate::toolchain::{AflCommand, LARGEST_INPUT};
use std::{
    env,
    ffi::OsString,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    sync::atomic::{AtomicU8, Ordering::Relaxed},
};

/// Names a segment with a 32-bit length and then the input. No documented variable does.
const SEGMENT_VARIABLE: &str = "__AFL_SHM_FUZZ_ID";

pub(super) struct Delivery {
    /// For a program in persistent mode, which can write to it.
    segment: &'static [AtomicU8],
    /// For any other, whether it reads a file or stdin.
    file: PathBuf,
}

impl Delivery {
    pub fn file_of(command: &AflCommand, afl_folder: &Path) -> PathBuf {
        let mut name = OsString::from(".cur_input");
        name.extend(command.option(b'e').into_iter().flat_map(|end| [".".as_ref(), end]));
        let folder = command.variable("AFL_TMPDIR").map_or(afl_folder, Path::new);
        command.option(b'f').map_or(folder.join(name), PathBuf::from)
    }

    /// AFL++ must have started the program.
    pub fn open(file: PathBuf) -> Self {
        let id = env::var(SEGMENT_VARIABLE).ok().and_then(|id| id.parse().ok());
        Self { segment: id.and_then(attach).unwrap_or_default(), file }
    }

    /// Says whether there was one.
    pub fn read(&self, input: &mut Vec<u8>) -> bool {
        input.clear();
        if let Some((length, bytes)) = self.segment.split_first_chunk::<4>() {
            let length = u32::from_ne_bytes(length.each_ref().map(|byte| byte.load(Relaxed)));
            let length = (length as usize).min(LARGEST_INPUT);
            input.extend(bytes.iter().take(length).map(|byte| byte.load(Relaxed)));
        }
        if input.is_empty() {
            let read = |file: File| file.take(LARGEST_INPUT as u64).read_to_end(input);
            let _ = File::open(&self.file).and_then(read);
        }
        !input.is_empty()
    }
}

fn attach(id: i32) -> Option<&'static [AtomicU8]> {
    // SAFETY: the kernel gives the size, the segment is never detached, and it is only loaded from.
    unsafe {
        let mut status: libc::shmid_ds = std::mem::zeroed();
        if libc::shmctl(id, libc::IPC_STAT, &mut status) != 0 {
            return None;
        }
        let start = libc::shmat(id, std::ptr::null(), libc::SHM_RDONLY);
        (start as isize != -1).then(|| std::slice::from_raw_parts(start.cast(), status.shm_segsz))
    }
}
