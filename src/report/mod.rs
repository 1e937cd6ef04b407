//! Presents status, rankings, explanations and faults, to people and to scripts.

mod barriers;
mod explain;
mod faults;
mod harnesses;
pub mod html;
mod merged_sites;
mod near_misses;
mod pulse;
mod ranking;
pub mod sarif;
mod status;
mod trigger_watch;
mod verdicts;
pub mod watch;

pub use explain::Explanation;
pub(crate) use harnesses::HarnessRow;
pub(crate) use merged_sites::Uncalled;
pub(crate) use near_misses::NearMiss;
pub use pulse::Pulse;
pub use ranking::{RankedSites, Subject};
pub use status::{Overview, Status};
pub use trigger_watch::TriggerWatch;
pub use verdicts::Verdicts;
