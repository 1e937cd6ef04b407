//! Static analysers' findings: running the tools, reading their files, and placing the findings.

pub mod analysers;
mod changes;
mod generated;
mod outcome;
mod paths;
mod placement;
mod read;
mod remembered;
mod stacks;

pub use changes::affected_since;
pub use outcome::Outcome;
pub(crate) use paths::closest_files;
pub use placement::{Flag, FlagId, Placement};
pub(crate) use placement::{Placed, flags_by_block};
pub use read::read;
pub(crate) use remembered::Snapshots;

use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// The tool of a typed `file:line` list.
pub const LIST_TOOL: &str = "list";
/// The tool of the lines that changed since a revision.
pub const CHANGES_TOOL: &str = "git";

/// The rule of a changed file that may bear on the program, though no line can be named.
const UNKNOWN_RULE: &str = "unknown";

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
    /// Until the program is known, the list takes each one's first frame for the program's.
    #[serde(skip)]
    pub stacks: Vec<stacks::CrashStack>,
}

impl Findings {
    pub fn merge(&mut self, mut other: Self) {
        self.tools.append(&mut other.tools);
        self.list.append(&mut other.list);
        self.stacks.append(&mut other.stacks);
    }
}
