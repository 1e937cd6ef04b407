//! Presents status, rankings, explanations and faults, to people and to scripts.

mod barriers;
mod explain;
mod faults;
pub mod html;
mod near_misses;
mod ranking;
pub mod sarif;
mod status;
mod trigger_watch;
mod verdicts;
pub mod watch;

pub use explain::Explanation;
use near_misses::NearMiss;
pub use ranking::{RankedSites, Subject};
pub use status::{Overview, Status};
pub use trigger_watch::TriggerWatch;
pub use verdicts::Verdicts;
