//! Finds the libraries that a program opens at run time, by watching it run on some seeds.

use super::Runner;
use crate::{files, program::is_instrumented};
use std::{
    collections::BTreeSet,
    env,
    ffi::OsStr,
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

const MOST_SEEDS: usize = 32;
const TIME_LIMIT: Duration = Duration::from_secs(3);

/// The instrumented libraries that AFL++ preloads.
pub(crate) fn preloaded() -> impl Iterator<Item = PathBuf> {
    let list = env::var("AFL_PRELOAD").unwrap_or_default();
    let paths: Vec<_> = list.split([':', ' ']).map(PathBuf::from).collect();
    paths.into_iter().filter(|path| is_instrumented(path))
}

/// Every instrumented library that the program loaded. A run that fails only adds nothing.
pub(crate) fn loaded(runner: &Runner, seeds: &Path) -> BTreeSet<PathBuf> {
    let Ok(logs) = tempfile::tempdir() else { return BTreeSet::new() };
    let deadline = Instant::now() + TIME_LIMIT;
    let read = |seed: PathBuf| files::read_start(&seed, runner.record.longest_input).ok();
    let seeds = files::below(seeds).take(MOST_SEEDS).filter_map(read).chain([b"seed".to_vec()]);
    for seed in seeds.take_while(|_| Instant::now() < deadline) {
        let _ = runner.trace(&[&seed], TIME_LIMIT, &|| Instant::now() > deadline, |command, _| {
            command.env("LD_DEBUG", "libs").env("LD_DEBUG_OUTPUT", logs.path().join("loader"));
        });
    }

    const MARK: &[u8] = b"calling init: ";
    let mut found = BTreeSet::new();
    for log in files::below(logs.path()).filter_map(|path| fs::read(path).ok()) {
        let entries = log.split(|&byte| byte == b'\n' || byte == b'\t');
        found.extend(
            entries
                .filter_map(|entry| entry.strip_prefix(MARK))
                .filter(|path| !path.is_empty())
                .map(|path| runner.record.folder.join(OsStr::from_bytes(path))),
        );
    }
    found.retain(|path| is_instrumented(path));
    found
}
