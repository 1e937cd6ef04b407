//! The folder of findings. Users may keep their own files in it, so each of ours has a receipt.

use super::{Tool, job::Analyser};
use crate::{
    error::{Error, IoContext, Result},
    files,
    findings::read::LOG_FOLDER,
};
use std::{
    fs::{self, File, TryLockError},
    io::ErrorKind,
    path::{Path, PathBuf},
};
use xxhash_rust::xxh64::xxh64;

pub struct OutFolder {
    path: PathBuf,
    _lock: File,
}

impl OutFolder {
    /// Removes all that an earlier run wrote, as the sources may have changed since.
    pub fn claim<'a>(path: &Path, mut to_run: impl Iterator<Item = &'a Analyser>) -> Result<Self> {
        let logs = path.join(LOG_FOLDER);
        let lock = fs::create_dir_all(&logs)
            .and_then(|()| File::create(logs.join("lock")))
            .cannot("write to", path)?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::new(
                format!("another `bayzzer sast` is writing to {}", path.display()),
                "wait for it, or choose another folder with -o",
            ));
        }
        let folder = Self { path: path.to_owned(), _lock: lock };
        let is_in_the_way = |analyser: &&Analyser| {
            folder.findings(analyser).symlink_metadata().is_ok() && !folder.wrote(analyser)
        };
        if let Some(analyser) = to_run.find(is_in_the_way) {
            return Err(Error::new(
                format!(
                    "{} is not as `bayzzer sast` left it, and would be lost",
                    folder.findings(analyser).display()
                ),
                "rename or remove it, or choose another folder with -o",
            ));
        }
        for analyser in Tool::all().iter().map(|tool| tool.analyser()) {
            if folder.wrote(analyser) {
                remove(&folder.findings(analyser))?;
            }
            remove(&folder.receipt(analyser))?;
            remove(&folder.log(analyser))?;
        }
        Ok(folder)
    }

    pub fn log(&self, analyser: &Analyser) -> PathBuf {
        self.path.join(LOG_FOLDER).join(analyser.name).with_extension("log")
    }

    /// Copies a tool's output into the folder. The receipt goes first, so no file of ours lacks one.
    pub fn keep(&self, analyser: &Analyser, output: &Path) -> Result<PathBuf> {
        let content = fs::read(output).cannot("read", output)?;
        let (receipt, path) = (self.receipt(analyser), self.findings(analyser));
        fs::write(&receipt, digest(&content)).cannot("write", &receipt)?;
        files::replace(&path, &content).cannot("write", &path)?;
        Ok(path)
    }

    fn wrote(&self, analyser: &Analyser) -> bool {
        fs::read_to_string(self.receipt(analyser)).is_ok_and(|receipt| {
            fs::read(self.findings(analyser)).is_ok_and(|content| digest(&content) == receipt)
        })
    }

    fn findings(&self, analyser: &Analyser) -> PathBuf {
        self.path.join(analyser.file)
    }

    fn receipt(&self, analyser: &Analyser) -> PathBuf {
        self.log(analyser).with_extension("receipt")
    }
}

fn digest(content: &[u8]) -> String {
    format!("{:016x}", xxh64(content, 0))
}

fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(failure) if failure.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome.cannot("remove", path),
    }
}
