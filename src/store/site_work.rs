//! What an instance's work on single sites has come to: how near each came, where the way to
//! others is barred, and what was found.

use super::InstanceFolder;
use crate::{
    error::{IoContext, Result},
    files,
    program::{Bound, Headroom, Way},
    sealed::Format,
    steer::{Work, YieldStats},
};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, ffi::OsString};

const FILE: &str = "site-work";
const FORMAT: Format = Format {
    name: "site work",
    magic: *b"BAYZNEAR",
    // Earlier ones had fewer kinds of work.
    version: 3,
    fix: "resume that instance, which writes it again",
};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ClosestInput {
    pub bound: Bound,
    pub headroom: Headroom,
    /// Whether inputs have left it different room.
    pub varies: bool,
    /// From the instance's folder.
    pub path: OsString,
}

/// A way that leads towards a flagged block, and that no input has taken.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Obstacle {
    pub way: Way,
    /// Of the branch; 0 if it is not known.
    pub line: u32,
    /// Its operands, as near as they have come.
    pub compared: Option<[String; 2]>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct SiteWork {
    /// The fingerprint of the program whose sites these are.
    pub build: u64,
    pub closest: Vec<ClosestInput>,
    pub obstacles: Vec<Obstacle>,
    pub yields: BTreeMap<Work, YieldStats>,
}

impl SiteWork {
    /// Of that build. Empty if there is none that can be read: all in it can be learnt again.
    pub fn of(folder: &InstanceFolder, build: u64) -> Self {
        let stored: Self = FORMAT.load(&folder.path().join(FILE)).unwrap_or_default();
        if stored.build == build {
            stored
        } else {
            Self { build, yields: stored.yields, ..Self::default() }
        }
    }

    pub fn is_newer(folder: &InstanceFolder) -> bool {
        FORMAT.is_newer(&folder.path().join(FILE))
    }

    pub fn save(&self, folder: &InstanceFolder) -> Result<()> {
        let path = folder.path().join(FILE);
        files::replace(&path, &FORMAT.encode(self)).map(drop).cannot("write", &path)
    }
}
