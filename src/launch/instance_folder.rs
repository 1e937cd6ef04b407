//! An instance's folder, before `afl-fuzz` is started on it.

use crate::{
    error::{Error, Result},
    files,
};
use std::{
    fs::{self, File, TryLockError},
    path::Path,
    thread,
    time::{Duration, Instant},
};

/// AFL++ locks the folder, but would refuse only after we have touched the files around it.
pub(super) fn check_is_free(folder: &Path) -> Result<()> {
    let lock = File::open(folder).map(|folder| folder.try_lock_shared());
    if !matches!(lock, Ok(Err(TryLockError::WouldBlock))) {
        return Ok(());
    }
    Err(Error::new(
        format!("{} is in use by a running instance", folder.display()),
        "stop that first; or to join its campaign, set BAYZZER_NAME",
    ))
}

pub(super) fn wait_until_free(campaign: &Path, limit: Duration) {
    let (folders, began) = (files::entries(campaign).unwrap_or_default(), Instant::now());
    while began.elapsed() < limit && folders.iter().any(|folder| check_is_free(folder).is_err()) {
        thread::sleep(Duration::from_millis(50));
    }
}

/// On a full disk, AFL++ leaves files cut short and then refuses them. It can do without both.
pub(super) fn clear_torn_files(folder: &Path) {
    let statistics = folder.join("fuzzer_stats");
    let is_whole = |text: Vec<u8>| String::from_utf8_lossy(&text).contains("\ncommand_line");
    if !fs::read(&statistics).is_ok_and(is_whole) {
        let _ = [statistics, folder.join("fastresume.bin")].map(fs::remove_file);
    }
}
