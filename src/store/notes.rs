//! What only one instance can know, since it concerns its own queue.

use crate::{papers::sastfuzz::FlagState, sealed::Format, steer::SeedId};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;

pub(super) const FORMAT: Format = Format {
    name: "notes",
    magic: *b"BAYZNOTE",
    version: 1,
    fix: "resume that instance, which writes it again",
};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Notes {
    /// The checksum of the analysis whose sites and functions these are.
    pub analysis: u64,
    /// By seed: its name in AFL++'s `queue` folder.
    pub seeds: Vec<OsString>,
    /// The fastest seed through each.
    pub by_site: Vec<Option<SeedId>>,
    pub by_function: Vec<Option<SeedId>>,
    /// Under the policy `sastfuzz`: each flagged block's key and state.
    pub flags: Vec<(u64, FlagState)>,
}
