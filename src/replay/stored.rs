//! An instance's record of how it runs the program, and of which build that is.

use super::RunRecord;
use crate::{
    error::{IoContext, Result},
    files,
    sealed::Format,
    store::{AflFolder, InstanceFolder, Progress, Saved},
    toolchain::AflCommand,
};
use serde::{Deserialize, Serialize};
use std::{ffi::OsString, path::PathBuf};

const NAME: &str = "run";
const FORMAT: Format = Format {
    name: "run",
    magic: *b"BAYZRUNS",
    version: 1,
    fix: "resume that instance, which writes it again",
};

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredRun {
    pub record: RunRecord,
    /// The program's fingerprint, if it is known.
    pub build: Option<u64>,
    /// The libraries in that fingerprint that the program opens at run time.
    pub opened: Vec<PathBuf>,
    /// The names of AFL++'s folders of crashes that another build or campaign filled.
    pub earlier_folders: Vec<OsString>,
}

impl StoredRun {
    /// For a starting instance. `is_new_build` unless it resumes on the program that it last ran.
    pub fn begin(
        folder: &InstanceFolder,
        record: RunRecord,
        (build, opened): (u64, Vec<PathBuf>),
        is_new_build: bool,
    ) -> Result<()> {
        let earlier_folders = match Self::load(folder) {
            _ if is_new_build => dated_folders(folder),
            Ok(earlier) => earlier.earlier_folders,
            Err(_) => Vec::new(),
        };
        let stored = Self { record, build: Some(build), opened, earlier_folders };
        let path = folder.path().join(NAME);
        files::replace_durably(&path, &FORMAT.encode(&stored)).cannot("write", &path)
    }

    pub fn load(folder: &InstanceFolder) -> Result<Self> {
        FORMAT.load(&folder.path().join(NAME))
    }

    pub fn is_newer(folder: &InstanceFolder) -> bool {
        FORMAT.is_newer(&folder.path().join(NAME))
    }

    /// Without a file that can be read, it is pieced together from the instance's other files.
    pub fn of(folder: &InstanceFolder, progress: &Progress) -> Self {
        Self::load(folder).unwrap_or_else(|_| Self {
            record: RunRecord::of_invocation(
                &progress.invocation,
                AflCommand::of_instance(folder.afl_folder()),
            ),
            build: None,
            opened: Vec::new(),
            earlier_folders: progress
                .carried_over
                .map(|_| dated_folders(folder))
                .unwrap_or_default(),
        })
    }
}

fn dated_folders(folder: &InstanceFolder) -> Vec<OsString> {
    let folders = AflFolder(folder.afl_folder()).folders(Saved::Crash).into_iter();
    let names = folders.filter_map(|path| Some(path.file_name()?.to_owned()));
    names.filter(|name| name != Saved::Crash.folder_name()).collect()
}
