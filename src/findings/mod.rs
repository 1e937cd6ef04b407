//! Static analysers' findings: running the tools, reading their files, and placing the findings.

pub mod analysers;
mod paths;
mod placement;
mod read;

pub use paths::closest_files;
pub use placement::{Flag, FlagId, Outcome, Placed, Placement, flags_by_block};
pub use read::{changed_since, read};

use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// The tool of a typed `file:line` list.
pub const LIST_TOOL: &str = "list";
/// The tool of the lines that changed since a revision.
pub const CHANGES_TOOL: &str = "git";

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
