//! Shared memory: the probe map and the batch that a target writes, and the ranking that others read.

mod batch_map;
mod board;
mod child;
mod gauges;
mod log;
mod membership;
mod probe_map;
mod progress;
mod truncation;
mod words;

pub(crate) use batch_map::{BatchMap, Orders};
pub use board::{Board, Shape};
pub(crate) use child::{
    end_with_parent, ignore_warnings, inherit, limit_memory, signal_thread, spare_warnings,
};
pub(crate) use gauges::Gauges;
pub(crate) use log::Logging;
pub use membership::{Duty, Membership, board_path};
pub use probe_map::Crash;
pub(crate) use probe_map::ProbeMap;
pub(crate) use progress::SiteProgress;
