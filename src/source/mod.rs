//! The program's source text: reading it, telling whether it has changed, and what is where in it.

mod moves;
mod outline;
mod statements;

pub(crate) use moves::LineHashes;
pub(crate) use outline::{Definition, Outline, Token, tokens};
pub(crate) use statements::{conditional_spans, statement_ids};

use crate::files;
use once_cell::sync::Lazy;
use regex::Regex;
use std::{fs, path::Path};
use xxhash_rust::xxh64::xxh64;

const MOST_BYTES: u64 = 64 << 20;
const RUNTIME_FILES: &str = concat!(
    r"/compiler-rt/lib/|/include/([^/]+/)?c\+\+/|^/usr/include/([^/]+/)?bits/|",
    r"(^|/)(aflpp_driver\.c|afl-compiler-rt\.o\.c|(asan|sanitizer)_\w+\.cpp\.o)$"
);

/// Of the sanitizers, of AFL++, or of the C or C++ library, whose headers give the program code.
pub(crate) fn is_of_a_runtime(path: &str) -> bool {
    static FILES: Lazy<Regex> =
        Lazy::new(|| Regex::new(RUNTIME_FILES).expect("the pattern is a constant"));
    FILES.is_match(path)
}

/// None if it is no regular file, cannot be read, or is too large for a source.
pub(crate) fn bytes(path: &Path) -> Option<Vec<u8>> {
    let path = files::real_name(path);
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= MOST_BYTES)?;
    fs::read(path).ok()
}

pub(crate) fn text(path: &Path) -> Option<String> {
    Some(files::text(&bytes(path)?))
}

/// As `llvm-pass/pass/describe.cpp` hashes a file: a checkout's line ends change nothing.
pub(crate) fn hash(content: &[u8]) -> u64 {
    let content = content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(content);
    xxh64(&Vec::from_iter(content.iter().copied().filter(|&byte| byte != b'\r')), 0) >> 1
}
