//! Shared memory: the probe map that a target writes, and the ranking that others read.

mod board;
mod probe_map;
mod words;

pub use board::{Board, SiteProgress};
pub use probe_map::{Crash, ProbeMap};
