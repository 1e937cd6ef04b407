//! The file of each seed that has one: an entry of AFL++'s queue, or one that only we keep.

use crate::{
    error::{IoContext, Result},
    files,
    steer::SeedId,
    store::InstanceFolder,
};
use std::{
    collections::{BTreeMap, VecDeque},
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

const FOLDER: &str = "kept";
/// Past this many, those that nothing needs are deleted.
const MOST_KEPT: usize = 1024;

pub(crate) struct SeedFiles {
    instance: PathBuf,
    paths: BTreeMap<SeedId, PathBuf>,
    /// The oldest first.
    kept: VecDeque<(SeedId, PathBuf)>,
    /// Files are named by number, so that their order outlasts a run.
    next_number: u64,
}

impl SeedFiles {
    pub(super) fn new(folder: &InstanceFolder) -> Self {
        Self::within(folder.path())
    }

    fn within(instance: &Path) -> Self {
        let number = |path: PathBuf| path.file_name()?.to_str()?.parse::<u64>().ok();
        let last = files::below(&instance.join(FOLDER)).filter_map(number).max();
        let (paths, kept) = Default::default();
        Self {
            instance: instance.to_owned(),
            paths,
            kept,
            next_number: last.map_or(0, |it| it + 1),
        }
    }

    /// Has `adopt` make seeds of those that earlier runs kept.
    pub fn take_over(&mut self, mut adopt: impl FnMut(&[u8]) -> SeedId) {
        for path in files::below(&self.instance.join(FOLDER)) {
            if let Some(bytes) = fs::read(&path).ok().filter(|bytes| !bytes.is_empty()) {
                self.note_kept(adopt(&bytes), path);
            }
        }
    }

    pub fn note_entry(&mut self, seed: SeedId, file: &Path) {
        self.paths.insert(seed, file.to_owned());
    }

    pub fn path(&self, seed: SeedId) -> Option<&Path> {
        self.paths.get(&seed).map(PathBuf::as_path)
    }

    /// The path from AFL++'s queue folder, by which the notes name seeds. Empty if there is none.
    pub(super) fn name(&self, seed: SeedId) -> OsString {
        match self.path(seed).map(|path| (path.strip_prefix(&self.instance), path.file_name())) {
            Some((Ok(kept), _)) => Path::new("../bayzzer").join(kept).into(),
            Some((_, Some(name))) => name.to_owned(),
            _ => OsString::new(),
        }
    }

    /// Unless it has a file.
    pub fn keep(&mut self, seed: SeedId, bytes: &[u8]) -> Result<()> {
        if self.paths.contains_key(&seed) {
            return Ok(());
        }
        let folder = self.instance.join(FOLDER);
        if !folder.is_dir() {
            fs::create_dir(&folder).cannot("create", &folder)?;
        }
        let path = folder.join(format!("{:08}", self.next_number));
        files::replace_from(&self.instance, &path, bytes).cannot("write", &path)?;
        self.next_number += 1;
        self.note_kept(seed, path);
        Ok(())
    }

    /// Deletes the oldest that are not needed, down to the limit.
    pub(super) fn prune(&mut self, is_needed: impl Fn(SeedId) -> bool) {
        let mut surplus = self.kept.len().saturating_sub(MOST_KEPT);
        self.kept.retain(|(seed, path)| {
            let is_its_file = self.paths.get(seed) == Some(path);
            if surplus == 0 || (is_its_file && is_needed(*seed)) {
                return true;
            }
            surplus -= 1;
            is_its_file.then(|| self.paths.remove(seed));
            fs::remove_file(path).is_err()
        });
    }

    fn note_kept(&mut self, seed: SeedId, path: PathBuf) {
        self.paths.insert(seed, path.clone());
        self.kept.push_back((seed, path));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn their_number_is_bounded_and_the_needed_ones_stay() {
        let folder = tempfile::tempdir().unwrap();
        let mut files = SeedFiles::within(folder.path());
        for number in 0..MOST_KEPT as u32 + 3 {
            files.keep(SeedId(number), &number.to_le_bytes()).unwrap();
        }
        files.prune(|seed| seed.0.is_multiple_of(2));

        let (mut resumed, mut numbers) = (SeedFiles::within(folder.path()), Vec::new());
        resumed.take_over(|bytes| {
            numbers.push(u32::from_le_bytes(bytes.try_into().unwrap()));
            SeedId(numbers.len() as u32)
        });
        assert_eq!((numbers.len(), &numbers[..5]), (MOST_KEPT, &[0, 2, 4, 6, 7][..]));
        resumed.keep(SeedId(0), b"new").unwrap();
        assert!(resumed.path(SeedId(0)) > resumed.path(SeedId(MOST_KEPT as u32)));
    }
}
