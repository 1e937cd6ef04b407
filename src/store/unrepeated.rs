//! The saved crashes that have been seen to pass on the very build that they crashed. That such an
//! input passes on a later build is no sign of a fix.

use super::{InstanceFolder, records};
use crate::files;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use xxhash_rust::xxh64::xxh64;

const NAME: &str = "unrepeated.json";

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Unrepeated {
    /// Of their contents.
    hashes: BTreeSet<String>,
}

impl Unrepeated {
    pub fn of(folder: &InstanceFolder) -> Self {
        records::read(&folder.path().join(NAME)).unwrap_or_default()
    }

    pub fn contains(&self, input: &[u8]) -> bool {
        self.hashes.contains(&hash(input))
    }

    /// A folder that cannot be written, such as another user's, stays as it is.
    pub fn add<'a>(folder: &InstanceFolder, inputs: impl IntoIterator<Item = &'a [u8]>) {
        let (path, mut all) = (folder.path().join(NAME), Self::of(folder));
        let count = all.hashes.len();
        all.hashes.extend(inputs.into_iter().map(hash));
        if all.hashes.len() > count && !records::is_newer(&path) {
            let _ = files::replace(&path, &records::encode(&all));
        }
    }
}

fn hash(input: &[u8]) -> String {
    format!("{:016x}", xxh64(input, 0))
}
