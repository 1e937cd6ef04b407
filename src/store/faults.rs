//! The faults at no site that an instance has found, each with an input of its own.

use super::{InstanceFolder, records};
use crate::{
    error::{IoContext, Result},
    files,
};
use serde::{Deserialize, Serialize};
use std::{fs, path::PathBuf};
use xxhash_rust::xxh64::xxh64;

const LIST: &str = "faults.json";
const INPUTS: &str = "faults";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Category {
    /// Whatever ends the program under the campaign's own settings
    #[value(name = "crashes", aliases = ["crash", "faults", "fault"])]
    Crash,
    /// Inputs that outlast the time limit
    #[value(name = "hangs", alias = "hang")]
    Hang,
    /// Memory that is never freed
    #[value(name = "leaks", alias = "leak")]
    Leak,
    /// Oversized allocations
    Memory,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FaultRecord {
    pub category: Category,
    pub kind: String,
    pub detail: String,
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub seconds: Option<f64>,
    /// The name of its input among the instance's.
    pub input: String,
    /// Sanitizer options that show it, beyond the campaign's.
    pub options: String,
    /// Set if only that one of the campaign's other builds shows it.
    pub other_program: Option<usize>,
    /// The file and line of each frame.
    #[serde(default)]
    pub stack: Vec<(String, u32)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct FaultList {
    /// The fingerprint of the program that has them.
    pub build: String,
    pub faults: Vec<FaultRecord>,
    /// Saved inputs that are still to be run alone.
    pub unexamined: usize,
    /// Saved crashes that did not happen again alone.
    pub unrepeated: usize,
    /// Why the last of them could not be checked, if so.
    #[serde(default)]
    pub unchecked: Option<String>,
}

impl FaultRecord {
    pub fn is_like(&self, other: &Self) -> bool {
        (self.category, &self.kind, &self.function, &self.file, self.line)
            == (other.category, &other.kind, &other.function, &other.file, other.line)
    }
}

impl FaultList {
    /// What an earlier run has found in this build. Another build's faults may have been fixed.
    pub fn resume(folder: &InstanceFolder, build: String) -> Self {
        let earlier = Self::of(folder);
        if earlier.build == build {
            return Self { unrepeated: 0, unchecked: None, ..earlier };
        }
        let _ = fs::remove_dir_all(folder.path().join(INPUTS));
        Self { build, ..Self::default() }
    }

    /// Empty if there is none that can be read: all in it can be found again.
    pub fn of(folder: &InstanceFolder) -> Self {
        records::read(&folder.path().join(LIST)).unwrap_or_default()
    }

    pub fn is_newer(folder: &InstanceFolder) -> bool {
        records::is_newer(&folder.path().join(LIST))
    }

    pub fn save(&self, folder: &InstanceFolder) -> Result<()> {
        let path = folder.path().join(LIST);
        files::replace(&path, &records::encode(self)).map(drop).cannot("write", &path)
    }

    /// Returns its name. It is a copy, since AFL++ renames and trims its own files.
    pub fn keep_input(folder: &InstanceFolder, input: &[u8]) -> Result<String> {
        let name = format!("{:016x}.input", xxh64(input, 0));
        let (inputs, path) = (folder.path().join(INPUTS), Self::input_path(folder, &name));
        if !inputs.is_dir() {
            fs::create_dir(&inputs).cannot("create", &inputs)?;
        }
        files::replace_from(folder.path(), &path, input).cannot("write", &path).map(|()| name)
    }

    pub fn input_path(folder: &InstanceFolder, name: &str) -> PathBuf {
        folder.path().join(INPUTS).join(name)
    }
}
