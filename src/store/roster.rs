//! The list of a project's harnesses. Each has an ordinary campaign in `OUT/NAME`.

use super::records;
use crate::{
    error::{IoContext, Result},
    files,
};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, path::Path};

const NAME: &str = "harnesses.json";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Roster {
    /// By name: why it failed, unless it has been fuzzed since.
    pub harnesses: BTreeMap<String, Option<String>>,
    /// By the clock, over all runs.
    pub seconds: f64,
    /// Of the last run, in milliseconds since the epoch.
    pub started: u64,
}

impl Roster {
    pub fn is_in(out: &Path) -> bool {
        out.join(NAME).is_file()
    }

    /// None if the folder holds no project.
    pub fn load(out: &Path) -> Result<Option<Self>> {
        Self::is_in(out).then(|| records::read(&out.join(NAME))).transpose()
    }

    pub fn save(&self, out: &Path) -> Result<()> {
        let path = out.join(NAME);
        files::replace_durably(&path, &records::encode(self)).cannot("write", &path)
    }
}
