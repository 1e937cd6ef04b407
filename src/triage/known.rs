//! The faults of an earlier report, read from its SARIF.

use super::{GroupBy, Identity};
use crate::{
    error::{Error, IoContext, Result},
    files,
};
use serde::Deserialize;
use serde_json::Value;
use std::{fs::File, io::Read, path::Path};

const MAX_BYTES: u64 = 256 << 20;

#[derive(Default)]
pub struct KnownFaults {
    identities: Vec<Identity>,
}

impl KnownFaults {
    /// Our name in SARIF.
    pub(crate) const TOOL: &str = "Bayzzer";

    /// Runs of other tools in the same file are passed over.
    pub fn read(path: &Path) -> Result<Self> {
        let unfit = |cause: &str| {
            Error::new(
                format!("{} {cause}", path.display()),
                "give --known a file that `bayzzer report --sarif` wrote",
            )
        };
        let file = File::open(path).cannot("read", path)?;
        let mut text = Vec::new();
        files::decoded(file).take(MAX_BYTES + 1).read_to_end(&mut text).cannot("read", path)?;
        if text.len() as u64 > MAX_BYTES {
            return Err(unfit(&format!("is larger than the limit of {} MiB", MAX_BYTES >> 20)));
        }
        let log: Value = serde_json::from_slice(&text)
            .map_err(|failure| unfit(&format!("is not JSON: {failure}")))?;
        let runs = log["runs"].as_array().ok_or_else(|| unfit("is not SARIF: it has no runs"))?;
        let ours: Vec<_> =
            runs.iter().filter(|run| run["tool"]["driver"]["name"] == Self::TOOL).collect();
        if ours.is_empty() {
            return Err(unfit("holds no run of Bayzzer"));
        }
        let mut identities = Vec::new();
        for run in ours {
            let results =
                run["results"].as_array().ok_or_else(|| unfit("has no list of results"))?;
            for (number, result) in (1..).zip(results) {
                identities.push(Identity::deserialize(&result["partialFingerprints"]).map_err(
                    |_| unfit(&format!("lacks Bayzzer's partialFingerprints in result {number}")),
                )?);
            }
        }
        Ok(Self { identities })
    }

    pub fn merge(&mut self, other: Self) {
        self.identities.extend(other.identities);
    }

    pub(super) fn contains(&self, identity: &Identity, group_by: GroupBy) -> bool {
        self.identities.iter().any(|known| known.matches(identity, group_by))
    }
}
