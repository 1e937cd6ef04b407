//! Static analysers' findings: running the tools, reading their files, and placing the findings.

pub mod analysers;
mod changes;
mod generated;
mod paths;
mod placement;
mod read;

pub use changes::affected_since;
pub use paths::closest_files;
pub use placement::{Flag, FlagId, Outcome, Placed, Placement, flags_by_block};
pub use read::read;

use serde::{Deserialize, Serialize};
use std::{collections::BTreeSet, fs, path::Path};

/// The tool of a typed `file:line` list.
pub const LIST_TOOL: &str = "list";
/// The tool of the lines that changed since a revision.
pub const CHANGES_TOOL: &str = "git";

/// The tool of the frames in a sanitizer's report.
const SANITIZER_TOOL: &str = "sanitizer";
/// The rule of such a frame, if the fault is there.
const CRASH_RULE: &str = "crash";

/// One tool's warning about one line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Finding {
    /// Decoded, with forward slashes. It may be relative, or from another checkout.
    pub file: String,
    /// 0 if the tool named none.
    pub line: u32,
    /// In lower case, and the same in every format that the tool writes.
    pub tool: String,
    pub rule: String,
    pub message: String,
}

impl Finding {
    /// Whether it only lies on the way to a fault, as a caller in a sanitizer's report does.
    pub(crate) fn is_guide(&self) -> bool {
        self.tool == SANITIZER_TOOL && self.rule != CRASH_RULE
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    /// Every tool that ran to its end, even if it found nothing.
    pub tools: BTreeSet<String>,
    /// Sorted, without repeats.
    pub list: BTreeSet<Finding>,
}

impl Findings {
    pub fn merge(&mut self, mut other: Self) {
        self.tools.append(&mut other.tools);
        self.list.append(&mut other.list);
    }
}

/// None if it is no regular file, cannot be read, or is too large for a source.
fn source_text(path: &Path) -> Option<String> {
    const MOST_BYTES: u64 = 64 << 20;
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= MOST_BYTES)?;
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned())
}
