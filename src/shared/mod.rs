//! Shared memory: the probe map that a target writes, and the ranking that others read.

mod board;
mod child;
mod probe_map;
mod words;

pub use board::{Board, SiteProgress};
pub use child::end_with_parent;
pub use probe_map::{Crash, ProbeMap};
