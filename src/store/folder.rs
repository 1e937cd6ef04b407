//! The files of one instance.

use super::{Moment, Progress, Trigger, history, records};
use crate::{
    error::{Error, IoContext, Result, notify},
    files,
};
use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
};

const NAME: &str = "bayzzer";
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
        Ok((folder, lock))
    }

    /// The instances of a campaign, by name. `out` may also be one instance's own folder.
    pub fn find_all(out: &Path) -> Result<Vec<Self>> {
        let out = out.canonicalize().cannot("read", out)?;
        let found: Vec<Self> = std::iter::once(out.clone())
            .chain(files::entries(&out)?)
            .map(|afl_folder| Self { path: afl_folder.join(NAME) })
            .filter(|folder| folder.progress_path().exists())
            .collect();
        if found.is_empty() {
            return Err(Error::new(
                format!("{} holds no Bayzzer campaign", out.display()),
                "name the -o folder of an afl-fuzz that has started with AFL_CUSTOM_MUTATOR_LIBRARY=libbayzzer.so",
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

    pub fn ranking_path(&self) -> PathBuf {
        self.path.join("ranking")
    }

    pub fn input_path(&self, trigger: &Trigger) -> PathBuf {
        self.triggers_folder().join(format!("{}.input", trigger.site))
    }

    pub fn is_running(&self) -> bool {
        File::open(self.lock_path())
            .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    pub fn has_progress(&self) -> bool {
        self.progress_path().exists()
    }

    pub fn progress(&self) -> Result<Progress> {
        records::read(&self.progress_path())
    }

    pub fn save_progress(&self, progress: &Progress) -> Result<()> {
        records::write(&self.progress_path(), progress)
    }

    pub fn history(&self) -> Vec<Moment> {
        history::read(&self.path.join(HISTORY))
    }

    pub fn add_to_history(&self, moment: Moment) -> Result<()> {
        history::append(&self.path.join(HISTORY), moment)
    }

    /// A damaged record is reported and passed over, so that it does not hide the others.
    pub fn triggers(&self) -> Result<Vec<Trigger>> {
        let paths = files::entries(&self.triggers_folder())?;
        let records = paths.iter().filter(|path| path.extension().is_some_and(|end| end == "json"));
        Ok(records.filter_map(|path| records::read(path).map_err(notify).ok()).collect())
    }

    /// The input goes first, so that a record never names an input that is not there.
    pub fn save_trigger(&self, trigger: &Trigger, input: &[u8]) -> Result<()> {
        let path = self.input_path(trigger);
        files::replace(&path, input).cannot("write", &path)?;
        records::write(&path.with_extension("json"), trigger)
    }

    fn progress_path(&self) -> PathBuf {
        self.path.join("progress.json")
    }

    fn lock_path(&self) -> PathBuf {
        self.path.join("running")
    }

    fn triggers_folder(&self) -> PathBuf {
        self.path.join("triggers")
    }
}
