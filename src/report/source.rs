//! Reads the source files that a program names.

use std::path::Path;

const LARGEST_SOURCE: u64 = 32 << 20;

/// None if it is gone, or is no ordinary file.
pub(super) fn read_source(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= LARGEST_SOURCE)?;
    Some(String::from_utf8_lossy(&std::fs::read(path).ok()?).into_owned())
}
