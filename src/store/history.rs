//! An instance's progress over time: one JSON record on each line, only ever appended.

use crate::{
    error::{IoContext, Result},
    steer::Stage,
};
use serde::{Deserialize, Serialize};
use std::{fs, io::Write, path::Path};

const VERSION: u32 = 1;

/// The stage lasts until the next moment.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moment {
    /// The instance's age.
    pub seconds: f64,
    pub stage: Stage,
    /// By this instance.
    pub executions: u64,
    /// By the whole campaign, as far as this instance knew.
    pub reached: usize,
    pub triggered: usize,
    /// As the instance's counter. Earlier releases noted neither of these two.
    pub discoveries: Option<u64>,
    /// The sum of the untriggered sites' probabilities.
    pub risk: Option<f64>,
}

#[derive(Serialize, Deserialize)]
struct Line {
    version: u32,
    #[serde(flatten)]
    moment: Moment,
}

pub(super) fn append(path: &Path, moment: Moment) -> Result<()> {
    // The line break comes first, so that a torn record spoils no other.
    let mut line = b"\n".to_vec();
    serde_json::to_writer(&mut line, &Line { version: VERSION, moment })
        .map_err(std::io::Error::from)
        .and_then(|()| fs::File::options().create(true).append(true).open(path))
        .and_then(|mut file| file.write_all(&line))
        .cannot("write", path)
}

/// Torn records are passed over.
pub(super) fn read(path: &Path) -> Vec<Moment> {
    let bytes = fs::read(path).unwrap_or_default();
    let lines = bytes.split(|&byte| byte == b'\n');
    let records = lines.filter_map(|line| serde_json::from_slice::<Line>(line).ok());
    records.filter(|line| line.version == VERSION).map(|line| line.moment).collect()
}
