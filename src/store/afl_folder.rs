//! The inputs that AFL++ saves in an instance's folder, and the few that we add to them.

use crate::{
    error::{IoContext, Result},
    files,
};
use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};
use xxhash_rust::xxh64::xxh64;

/// Ours are numbered from here, far above AFL++'s own.
const FIRST_ID: usize = 900_000;
/// Ends the name of an input that the worker saw hang or crash, and that has not run anywhere else.
const UNCHECKED: &str = ",unchecked";
const TRIGGER: &str = ",trigger";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Saved {
    Crash,
    Hang,
    Entry,
}

/// Whether a queue's entry is a seed of the user's. A resuming AFL++ may put `orig:` before any
/// entry's former name.
pub(crate) fn is_given(entry: &Path) -> bool {
    let name = name(entry);
    name.contains(",orig:") && !name.contains(",src:") && !name.contains(",op:")
}

impl Saved {
    pub fn folder_name(self) -> &'static str {
        match self {
            Self::Crash => "crashes",
            Self::Hang => "hangs",
            Self::Entry => "queue",
        }
    }

    /// On resuming, AFL++ adds the date to the names of `crashes` and `hangs`, and moves the queue
    /// to `_resume` for a moment.
    pub fn of_folder(folder: &Path) -> Option<Self> {
        match name(folder) {
            "queue" | "_resume" => Some(Self::Entry),
            name => [Self::Crash, Self::Hang]
                .into_iter()
                .find(|saved| name.starts_with(saved.folder_name())),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct AflFolder<'a>(pub &'a Path);

impl AflFolder<'_> {
    pub fn exists(self) -> bool {
        self.0.join("fuzzer_setup").is_file()
    }

    /// The current one first.
    pub fn folders(self, saved: Saved) -> Vec<PathBuf> {
        let mut folders = files::entries(self.0).unwrap_or_default();
        folders.retain(|folder| Saved::of_folder(folder) == Some(saved) && folder.is_dir());
        folders
    }

    pub fn inputs(self, saved: Saved) -> impl Iterator<Item = PathBuf> + use<> {
        self.folders(saved)
            .into_iter()
            .flat_map(|folder| files::below(&folder))
            .filter(|path| Self::is_input(path))
    }

    /// AFL++ also leaves notes among its crashes.
    pub fn is_input(path: &Path) -> bool {
        name(path) != "README.txt"
    }

    /// One of the user's seeds. Under `AFL_SHA1_FILENAMES`, any entry may be.
    pub fn is_seed(entry: &Path) -> bool {
        name(entry).contains(",orig:") || !name(entry).starts_with("id:")
    }

    pub fn is_unchecked(hang: &Path) -> bool {
        name(hang).ends_with(UNCHECKED)
    }

    /// The instance's age when the input was saved, in seconds.
    pub fn time_of(input: &Path) -> Option<f64> {
        let milliseconds = name(input).split(',').find_map(|field| field.strip_prefix("time:"))?;
        Some(milliseconds.parse::<u64>().ok()? as f64 / 1000.0)
    }

    /// For a crash that AFL++ would drop, as it does a seed's.
    pub fn add_crash(self, input: &[u8], age: Duration) -> Result<()> {
        self.add(Saved::Crash, input, age, "")
    }

    /// AFL++ drops a crash on a known path, though it be at a new place. Tools look only in its folder.
    pub fn add_trigger(self, input: &[u8], age: Duration) -> Result<()> {
        let is_it = |path: PathBuf| {
            path.metadata().is_ok_and(|file| file.len() == input.len() as u64)
                && fs::read(path).is_ok_and(|saved| saved == input)
        };
        if self.inputs(Saved::Crash).any(is_it) {
            Ok(())
        } else {
            self.add(Saved::Crash, input, age, TRIGGER)
        }
    }

    /// The number that AFL++ would give its next entry.
    pub fn next_entry(self) -> usize {
        files::below(&self.0.join(Saved::Entry.folder_name())).count()
    }

    /// Only once AFL++ has stopped. It takes the entry in when it resumes.
    pub fn add_entry(self, number: usize, input: &[u8], age: Duration) -> Result<PathBuf> {
        let name = format!("id:{number:06},time:{},op:bayzzer,+cov", age.as_millis());
        let path = self.0.join(Saved::Entry.folder_name()).join(name);
        files::replace_from(self.0, &path, input).cannot("write", &path).map(|()| path)
    }

    pub fn add_unchecked(self, input: &[u8], age: Duration) -> Result<()> {
        self.add(Saved::Hang, input, age, UNCHECKED)
    }

    /// Moves an unchecked input to where a replay has shown it to belong, if anywhere.
    pub fn settle(self, unchecked: &Path, saved: Option<Saved>) -> Result<Option<PathBuf>> {
        let Some(saved) = saved else {
            return fs::remove_file(unchecked).cannot("remove", unchecked).map(|()| None);
        };
        let path =
            self.0.join(saved.folder_name()).join(name(unchecked).trim_end_matches(UNCHECKED));
        fs::rename(unchecked, &path).cannot("move", unchecked).map(|()| Some(path))
    }

    /// The name starts as AFL++'s do, or it could not clear the folder for a fresh start.
    fn add(self, saved: Saved, input: &[u8], age: Duration, mark: &str) -> Result<()> {
        let (hash, time) = (xxh64(input, 0), age.as_millis());
        let id = FIRST_ID + (hash % 100_000) as usize;
        let name = format!("id:{id},time:{time},op:bayzzer,hash:{hash:016x}{mark}");
        let path = self.0.join(saved.folder_name()).join(name);
        files::replace_from(self.0, &path, input).cannot("write", &path)
    }
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_find_does_not_become_a_given_seed_by_resuming() {
        for (name, wanted) in [
            ("id:000000,time:0,execs:0,orig:a.png", true),
            ("id:000007,src:000000,time:31,execs:90,op:havoc,rep:2,+cov", false),
            ("id:000006,time:0,execs:0,orig:id:000007,src:000000,time:31,execs:90", false),
            ("id:000009,time:0,execs:0,orig:id:000012,time:5,op:bayzzer,+cov", false),
            ("id:000010,sync:other,src:000003", false),
        ] {
            assert_eq!(is_given(&Path::new("out/queue").join(name)), wanted, "{name}");
        }
    }
}
