//! A resuming AFL++ ignores `-i`. Files there that the instance has not had are added to its queue
//! before it reads that, so that they get a dry run like any seed.

use crate::{
    error::{IoContext, Result, notify},
    files,
    sealed::Format,
    store::InstanceFolder,
    toolchain::LARGEST_INPUT,
};
use std::{
    collections::BTreeSet,
    ffi::OsStr,
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};
use xxhash_rust::xxh64::xxh64;

/// It holds the hashes of the seeds that have run on this build. The queue cannot tell, as AFL++
/// trims its copies.
const NAME: &str = "seeds";
const FORMAT: Format = Format {
    name: "seeds",
    magic: *b"BAYZSEED",
    version: 1,
    fix: "resume that instance, which writes it again",
};
/// AFL++ adds to a name, and it must stay a legal one.
const LONGEST_NAME: usize = 100;

/// Where a resuming AFL++ has its queue while it starts.
pub(super) fn resumed_queue(afl_folder: &Path) -> Option<PathBuf> {
    Some(afl_folder.join("_resume")).filter(|queue| queue.exists())
}

/// What AFL++ saved for a fast resume fits only the queue as it was.
pub(super) fn forgo_fast_resume(afl_folder: &Path) {
    let _ = fs::remove_file(afl_folder.join("fastresume.bin"));
}

/// AFL++ warns, and waits 3 s, if its statistics have another count than its queue. Without the fast
/// resume it runs every entry again, and there is nothing to warn of.
pub(super) fn recount(queue: &Path, afl_folder: &Path) {
    const KEY: &str = "corpus_count ";
    let (path, count) = (afl_folder.join("fuzzer_stats"), files::below(queue).count());
    let Ok(statistics) = fs::read(&path) else { return };
    let line = format!("{KEY}     : {count}\n");
    let lines = statistics.split_inclusive(|&byte| byte == b'\n');
    let right =
        lines.map(|old| if old.starts_with(KEY.as_bytes()) { line.as_bytes() } else { old });
    let right = Vec::from_iter(right).concat();
    if right != statistics {
        forgo_fast_resume(afl_folder);
        let _ = files::replace(&path, &right);
    }
}

pub(super) fn take_in(seeds: &Path, folder: &InstanceFolder, is_new_build: bool) -> Result<()> {
    let list = folder.path().join(NAME);
    // A fault that a seed once showed may be back in a new build.
    let mut known: BTreeSet<u64> =
        FORMAT.load(&list).ok().filter(|_| !is_new_build).unwrap_or_default();
    let read = |path: PathBuf| Some((files::read_start(&path, LARGEST_INPUT).ok()?, path));
    let given = files::below(seeds).filter_map(read).filter(|(content, _)| !content.is_empty());
    let mut new = given.filter(|(content, _)| known.insert(xxh64(content, 0))).peekable();
    if new.peek().is_none() {
        return Ok(());
    }
    match resumed_queue(folder.afl_folder()) {
        Some(queue) => add_to(&queue, new, folder.afl_folder())?,
        None => new.for_each(drop),
    }
    files::replace(&list, &FORMAT.encode(&known)).map(drop).cannot("write", &list)
}

fn add_to(
    queue: &Path,
    seeds: impl Iterator<Item = (Vec<u8>, PathBuf)>,
    afl_folder: &Path,
) -> Result<()> {
    let hash = |path: PathBuf| Some(xxh64(&fs::read(path).ok()?, 0));
    let queued: BTreeSet<_> = files::below(queue).filter_map(hash).collect();
    let first = files::below(queue).count();
    let mut count = 0;
    for (content, path) in seeds.filter(|(content, _)| !queued.contains(&xxh64(content, 0))) {
        forgo_fast_resume(afl_folder);
        let given = path.file_name().unwrap_or_default().as_bytes();
        let start = format!("id:{:06},time:0,execs:0,orig:", first + count);
        let name = [start.as_bytes(), &given[..given.len().min(LONGEST_NAME)]].concat();
        let copy = queue.join(OsStr::from_bytes(&name));
        files::replace_from(afl_folder, &copy, &content).cannot("write", &copy)?;
        count += 1;
    }
    if count > 0 {
        notify(format!("{count} of the seeds join the resumed queue"));
    }
    Ok(())
}
