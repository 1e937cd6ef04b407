//! An instance's record of how it runs the program, and of which build that is.

use super::RunRecord;
use crate::{
    error::{Error, IoContext, Result},
    files,
    program::Provenance,
    sealed::{Format, any_path},
    store::{AflFolder, InstanceFolder, Progress, Saved},
    toolchain::AflCommand,
};
use serde::{Deserialize, Serialize};
use std::{ffi::OsString, path::PathBuf};

const NAME: &str = "run";
const FORMAT: Format = Format {
    name: "run",
    magic: *b"BAYZRUNS",
    version: 2,
    fix: "resume that instance, which writes it again",
};

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredRun {
    pub record: RunRecord,
    /// The program's fingerprint, if it is known.
    pub build: Option<u64>,
    /// The libraries in that fingerprint that the program opens at run time.
    #[serde(with = "any_path")]
    pub opened: Vec<PathBuf>,
    /// The names of AFL++'s folders of crashes that another build or campaign filled.
    pub earlier_folders: Vec<OsString>,
    /// As [`Provenance::entry`].
    #[serde(skip)]
    pub entry: Option<String>,
}

impl StoredRun {
    /// For a starting instance. `is_new_build` unless it resumes on the program that it last ran.
    pub fn begin(
        folder: &InstanceFolder,
        record: RunRecord,
        (build, opened, provenance): (u64, Vec<PathBuf>, &Provenance),
        is_new_build: bool,
    ) -> Result<()> {
        let earlier_folders = match Self::load(folder) {
            _ if is_new_build => dated_folders(folder),
            Ok(earlier) => earlier.earlier_folders,
            Err(_) => Vec::new(),
        };
        let entry = provenance.entry.clone();
        let stored = Self { record, build: Some(build), opened, earlier_folders, entry };
        let bytes = FORMAT.encode(&(&stored, (&stored.entry, &stored.record.from_file)));
        let path = folder.path().join(NAME);
        files::replace_durably(&path, &bytes).cannot("write", &path)
    }

    pub fn load(folder: &InstanceFolder) -> Result<Self> {
        let (mut stored, addition): (Self, _) =
            FORMAT.load_with_addition(&folder.path().join(NAME))?;
        (stored.entry, stored.record.from_file) = addition;
        stored.record.set_driver(stored.record.has_driver);
        Ok(stored)
    }

    /// Refuses to resume an instance on another program, where that would write its faults off as
    /// fixed: their inputs mean nothing to that one. `program` tells of the new one, given the
    /// libraries that the old one opened.
    pub fn check_same_program(
        folder: &InstanceFolder,
        command: &AflCommand,
        program: impl FnOnce(&[PathBuf]) -> Result<(RunRecord, u64, Provenance)>,
    ) -> Result<()> {
        let afl_folder = AflFolder(folder.afl_folder());
        let has_faults =
            [Saved::Crash, Saved::Hang].iter().any(|&it| afl_folder.inputs(it).next().is_some());
        let Some(mut earlier) = Self::load(folder).ok().filter(|_| has_faults) else {
            return Ok(());
        };
        earlier.opened.retain(|library| library.exists());
        let (record, build, provenance) = program(&earlier.opened)?;
        if earlier.build == Some(build) {
            return Ok(());
        }
        let old = &earlier.record;
        // Beside a build under another name, the old one is a program of its own. But AFL++
        // may run the one after -c in the place of the target.
        let is_sibling = old.program.file_name() != record.program.file_name()
            && old.program.exists()
            && command.option(b'c').is_none();
        let what = if is_sibling || provenance.is_other_program(earlier.entry.as_deref()) {
            "another program"
        } else if old.flags() != record.flags() {
            "other arguments and an earlier build"
        } else {
            return Ok(());
        };
        Err(Error::new(
            format!("{} holds faults of {what}: {}", afl_folder.0.display(), old.program.display()),
            "give this one a folder of its own; to start from the other's inputs, give its queue to -i",
        ))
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
            entry: None,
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
