//! Presents status, rankings, explanations and faults, to people and to scripts.

mod explain;
mod faults;
pub mod html;
mod near_misses;
mod ranking;
pub mod sarif;
mod status;
pub mod watch;

pub use explain::Explanation;
pub use near_misses::NearMiss;
pub use ranking::{RankedSites, Subject};
pub use status::{Overview, Status};

pub use crate::deprecated::report::*;
