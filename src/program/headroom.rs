//! How near an access came to an end of its object.

use super::SiteId;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Edge {
    End,
    Start,
}

/// One end of the object that one operand of a site accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Bound {
    pub site: SiteId,
    /// 1 for the second buffer of a call such as `memcpy`, and else 0.
    pub operand: u8,
    pub edge: Edge,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Region {
    Heap,
    Stack,
    Global,
    /// The program has poisoned the bytes after it, as AFL++'s driver does for the input.
    Other,
    /// No object: the site is a check, and its room is how far its operands can go and pass.
    Check,
}

/// Of all accesses in one run, the nearest to a bound.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Headroom {
    /// The bytes between the access and the bound.
    pub room: u32,
    /// Of the object, if its start is known.
    pub size: Option<u32>,
    /// Of the access.
    pub length: u32,
    pub region: Region,
}

/// A gauge's place among the switches. Several gauges may share one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Switch(pub u32);

/// What one gauge has measured.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gauged {
    pub bound: Bound,
    pub headroom: Headroom,
    pub switch: Switch,
}
