//! The files of one instance.

use super::{
    EvidenceFile, Moment, Notes, Progress, Roster, Trigger, evidence, history, notes, records,
};
use crate::{
    error::{Error, IoContext, Result, notify},
    files,
};
use std::{
    collections::BTreeMap,
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
    time::SystemTime,
};

const NAME: &str = "bayzzer";
/// Each of these two has a copy, since a file system may tear a file in a power cut.
const PROGRESS: [&str; 2] = ["progress.json", "progress.backup.json"];
const EVIDENCE: [&str; 2] = ["evidence", "evidence.backup"];
const NOTES: &str = "notes";
/// Space that is given up to save a trigger on a full disk: room for AFL++'s largest input.
const RESERVE: &str = "reserve";
const RESERVE_BYTES: usize = (1 << 20) + (64 << 10);
const HISTORY: &str = "history.jsonl";
const PREVIOUS: &str = "bayzzer.previous";

#[derive(Clone, Debug)]
pub struct InstanceFolder {
    path: PathBuf,
}

impl InstanceFolder {
    /// The folder of a starting instance, and a lock that marks it as running while it is held.
    ///
    /// AFL++ leaves our folder alone when it starts afresh, so it is moved aside here.
    pub fn claim(afl_folder: &Path, resuming: bool) -> Result<(Self, File)> {
        let afl_folder = afl_folder.canonicalize().cannot("read", afl_folder)?;
        let folder = Self { path: afl_folder.join(NAME) };
        if !resuming && folder.path.exists() {
            let previous = afl_folder.join(PREVIOUS);
            if previous.exists() {
                fs::remove_dir_all(&previous).cannot("remove", &previous)?;
            }
            fs::rename(&folder.path, &previous).cannot("move", &folder.path)?;
        }
        fs::create_dir_all(folder.triggers_folder()).cannot("create", &folder.path)?;
        let lock = File::create(folder.lock_path()).cannot("create", &folder.lock_path())?;
        // Without locks, as on some network file systems, only the count of instances is lost.
        let _ = lock.lock();
        files::remove_drafts(&folder.path);
        files::remove_drafts(&folder.triggers_folder());
        files::remove_drafts(&afl_folder);
        Ok((folder, lock))
    }

    /// Call when all else has been written. On a disk that is nearly full, fuzzing needs the room more.
    pub(crate) fn make_reserve(&self) {
        let room = rustix::fs::statvfs(&self.path).map_or(0, |disk| disk.f_bavail * disk.f_frsize);
        if room >= 3 * RESERVE_BYTES as u64 {
            let _ = files::replace(&self.path.join(RESERVE), &vec![0; RESERVE_BYTES]);
        }
    }

    /// The instances of a campaign, by name. `out` may also be one instance's own folder.
    pub fn find_all(out: &Path) -> Result<Vec<Self>> {
        let out = out.canonicalize().cannot("read", out)?;
        let found: Vec<Self> = std::iter::once(out.clone())
            .chain(files::entries(&out)?)
            .map(|afl_folder| Self { path: afl_folder.join(NAME) })
            .filter(Self::has_progress)
            .collect();
        if found.is_empty() && Roster::is_in(&out) {
            return Err(Error::new(
                format!("{} holds a campaign for each of several harnesses", out.display()),
                "name one of them, by its folder in there",
            ));
        }
        if found.is_empty() {
            return Err(Error::new(
                format!("{} holds no Bayzzer campaign", out.display()),
                "name the -o folder of an afl-fuzz that has started with AFL_CUSTOM_MUTATOR_LIBRARY=libbayzzer.so; for any other, use `bayzzer replay`",
            ));
        }
        Ok(found)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// AFL++'s own folder for the instance, which holds `queue` and `crashes`.
    pub fn afl_folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// A copy of the analysis, so that the campaign outlives the binary.
    pub fn analysis_path(&self) -> PathBuf {
        self.path.join("analysis")
    }

    /// The campaign's output folder.
    pub fn out(&self) -> &Path {
        self.afl_folder().parent().unwrap_or(&self.path)
    }

    pub fn input_path(&self, trigger: &Trigger) -> PathBuf {
        self.triggers_folder().join(format!("{}.input", trigger.site))
    }

    pub fn is_running(&self) -> bool {
        File::open(self.lock_path())
            .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    pub fn has_progress(&self) -> bool {
        PROGRESS.iter().any(|name| self.path.join(name).exists())
    }

    /// Refuses files that a later release wrote, so that they are not taken for damaged ones.
    pub fn check_versions(&self) -> Result<()> {
        let [progress, evidence] = [PROGRESS[0], EVIDENCE[0]].map(|name| self.path.join(name));
        if records::is_newer(&progress) || evidence::FORMAT.is_newer(&evidence) {
            let cause = format!("{} was written by a newer Bayzzer", self.path.display());
            return Err(Error::new(cause, "upgrade Bayzzer"));
        }
        Ok(())
    }

    pub fn progress(&self) -> Result<Progress> {
        let [main, backup] = PROGRESS.map(|name| self.path.join(name));
        let is_damaged = |_: &Progress| !records::is_newer(&main);
        records::read(&main)
            .or_else(|error| records::read(&backup).ok().filter(is_damaged).ok_or(error))
    }

    pub fn progress_modified(&self) -> Option<SystemTime> {
        self.modified(PROGRESS[0])
    }

    pub fn save_progress(&self, progress: &Progress) -> Result<()> {
        let path = self.path.join(PROGRESS[0]);
        files::replace(&path, &records::encode(progress)).map(drop).cannot("write", &path)
    }

    pub fn back_up_progress(&self, progress: &Progress) -> Result<()> {
        let path = self.path.join(PROGRESS[1]);
        files::replace(&path, &records::encode(progress)).map(drop).cannot("write", &path)
    }

    /// None if the instance has not written any.
    pub fn evidence(&self) -> Result<Option<EvidenceFile>> {
        let copies = EVIDENCE.map(|name| self.path.join(name));
        let mut found =
            copies.iter().filter(|path| path.exists()).map(|path| evidence::FORMAT.load(path));
        let Some(first) = found.next() else { return Ok(None) };
        first.or_else(|error| found.next().and_then(Result::ok).ok_or(error)).map(Some)
    }

    pub fn evidence_modified(&self) -> Option<SystemTime> {
        self.modified(EVIDENCE[0])
    }

    pub fn save_evidence(&self, file: &EvidenceFile) -> Result<()> {
        let bytes = evidence::FORMAT.encode(file);
        let [main, backup] = EVIDENCE.map(|name| self.path.join(name));
        files::replace_durably(&main, &bytes).cannot("write", &main)?;
        files::replace(&backup, &bytes).map(drop).cannot("write", &backup)
    }

    /// Empty if there are none that can be read: all in them can be learnt again.
    pub fn notes(&self) -> Notes {
        notes::FORMAT.load(&self.path.join(NOTES)).unwrap_or_default()
    }

    pub fn save_notes(&self, notes: &Notes) -> Result<()> {
        let path = self.path.join(NOTES);
        files::replace(&path, &notes::FORMAT.encode(notes)).map(drop).cannot("write", &path)
    }

    pub fn history(&self) -> Vec<Moment> {
        history::read(&self.path.join(HISTORY))
    }

    pub fn add_to_history(&self, moment: Moment) -> Result<()> {
        history::append(&self.path.join(HISTORY), moment)
    }

    /// A damaged record is reported and passed over, so that it does not hide the others.
    pub fn triggers(&self) -> Result<Vec<Trigger>> {
        let paths = self.trigger_files()?;
        let records = paths.iter().filter(|path| path.extension().is_some_and(|end| end == "json"));
        Ok(records.filter_map(|path| records::read(path).map_err(notify).ok()).collect())
    }

    /// By the site's name. An input is there even if its record is damaged.
    pub fn trigger_inputs(&self) -> Result<BTreeMap<String, Vec<u8>>> {
        let paths = self.trigger_files()?;
        let inputs = paths.iter().filter(|path| path.extension().is_some_and(|end| end == "input"));
        let read =
            |path: &PathBuf| Some((path.file_stem()?.to_str()?.to_owned(), fs::read(path).ok()?));
        Ok(inputs.filter_map(read).collect())
    }

    /// The input goes first, so that a record never names an input that is not there.
    pub fn save_trigger(&self, trigger: &Trigger, input: &[u8]) -> Result<()> {
        let write = |path: &Path, content: &[u8]| {
            let mut outcome = files::replace_durably(path, content);
            if outcome.is_err() && fs::remove_file(self.path.join(RESERVE)).is_ok() {
                outcome = files::replace_durably(path, content);
            }
            outcome.cannot("write", path)
        };
        let path = self.input_path(trigger);
        if !fs::read(&path).is_ok_and(|saved| saved == input) {
            write(&path, input)?;
        }
        write(&path.with_extension("json"), &records::encode(trigger))
    }

    /// A copy of the instance may lack the folder while it is empty.
    fn trigger_files(&self) -> Result<Vec<PathBuf>> {
        let folder = self.triggers_folder();
        if folder.exists() { files::entries(&folder) } else { Ok(Vec::new()) }
    }

    fn modified(&self, name: &str) -> Option<SystemTime> {
        files::modified(&self.path.join(name))
    }

    fn lock_path(&self) -> PathBuf {
        self.path.join("running")
    }

    fn triggers_folder(&self) -> PathBuf {
        self.path.join("triggers")
    }
}
