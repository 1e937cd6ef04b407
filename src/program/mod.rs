//! What a built binary says of itself: sites, probes, calls, and distances over them.

mod binary;
mod blocks;
mod body;
mod call_graph;
mod calls;
mod code;
mod control_flow;
mod description;
mod executable;
mod headroom;
mod lines;
mod link;
mod literals;
mod operands;
mod provenance;
mod records;

pub use binary::Binary;
pub(crate) use binary::{HARNESS, Unit, is_instrumented};
pub use call_graph::CallGraph;
pub use code::Code;
pub use control_flow::{Block, BlockId, BranchId, Callee, ControlFlow};
pub use executable::Executable;
pub(crate) use headroom::{Bound, Edge, Gauged, Headroom, Region, Switch};
pub use lines::FileId;
pub(crate) use lines::{LineCode, LineTable};
pub(crate) use link::Linked;
pub use link::link;
pub use operands::Role;
pub(crate) use operands::{Excerpt, Exit, Logged, Numbers, Operands, Relation, Way};
pub(crate) use provenance::Provenance;
pub(crate) use records::{has_asan, has_worker};

use serde::{Deserialize, Serialize};
use std::{fmt, ops::Range};

/// Declares an index type, so that one kind of index cannot stand in for another.
macro_rules! index_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}
pub(crate) use index_type;

index_type!(
    /// A site's index in one [`Program`]. [`SiteName`] is what lasts across builds.
    SiteId
);
index_type!(FunctionId);

/// A site's stable ID: a hash of its function, and of its place relative to the function's start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SiteName(pub u64);

impl fmt::Display for SiteName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:016x}", self.0)
    }
}

/// A place where AddressSanitizer can report a memory error.
#[derive(Clone, Copy, Debug)]
pub struct Site<'a> {
    pub name: SiteName,
    /// A hash of its expression, which tells whether it was edited between two builds.
    pub shape: u32,
    pub file: &'a str,
    pub line: u32,
    pub function: &'a str,
    /// `load`, `store`, or the function that is called.
    pub operation: &'a str,
}

/// A [`Site`] with indices into [`Program::strings`].
#[derive(Debug, Serialize, Deserialize)]
struct StoredSite {
    name: SiteName,
    shape: u32,
    file: u32,
    line: u32,
    function: u32,
    operation: u32,
}

/// What one byte of the probe map stands for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Probe {
    /// The blocks that it shows to have run.
    pub blocks: Vec<BlockId>,
    /// Set if it is hit only while this branch is watched.
    pub branch: Option<BranchId>,
}

/// The probes and sites of one translation unit.
#[derive(Debug, Serialize, Deserialize)]
pub struct UnitIndex {
    pub id: u64,
    pub probes: Range<usize>,
    pub branches: Range<usize>,
    /// Sorted by the pass's number for the access.
    sites: Vec<(u32, SiteId)>,
}

/// What one execution ran.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    pub functions: Vec<FunctionId>,
    pub sites: Vec<SiteId>,
    /// Sorted. Complete only if every branch was watched.
    pub blocks: Vec<BlockId>,
}

/// A program and its instrumented libraries, as one whole.
#[derive(Debug, Serialize, Deserialize)]
pub struct Program {
    strings: Vec<String>,
    /// Sorted by file and line.
    sites: Vec<StoredSite>,
    probes: Vec<Probe>,
    /// Sorted by ID.
    units: Vec<UnitIndex>,
    pub calls: CallGraph,
    pub flow: ControlFlow,
    pub lines: LineTable,
    /// An analysis file holds it apart, as its first version had none.
    #[serde(skip)]
    pub provenance: Provenance,
}

impl Program {
    pub fn site_count(&self) -> usize {
        self.sites.len()
    }

    pub fn site(&self, id: SiteId) -> Site<'_> {
        let stored = &self.sites[id.index()];
        let text = |index: u32| self.strings[index as usize].as_str();
        Site {
            name: stored.name,
            shape: stored.shape,
            file: text(stored.file),
            line: stored.line,
            function: text(stored.function),
            operation: text(stored.operation),
        }
    }

    pub fn sites(&self) -> impl Iterator<Item = (SiteId, Site<'_>)> {
        (0..self.sites.len() as u32).map(|index| (SiteId(index), self.site(SiteId(index))))
    }

    /// By site: whether any chain of calls leads to it.
    pub fn callable_sites(&self) -> Vec<bool> {
        let mut callable = vec![None; self.sites.len()];
        for (block, is_reachable) in self.flow.blocks.iter().zip(self.flow.reachable()) {
            block
                .sites
                .iter()
                .for_each(|it| *callable[it.index()].get_or_insert(false) |= is_reachable);
        }
        callable.into_iter().map(|found| found != Some(false)).collect()
    }

    pub fn probes(&self) -> &[Probe] {
        &self.probes
    }

    pub fn units(&self) -> &[UnitIndex] {
        &self.units
    }

    /// The site that the run-time names. The numbers come from the target, so may be anything.
    pub fn site_at(&self, unit: u64, access: u64) -> Option<SiteId> {
        let unit = &self.units[self.units.binary_search_by_key(&unit, |each| each.id).ok()?];
        let found = unit.sites.binary_search_by_key(&access, |&(number, _)| number.into());
        Some(unit.sites[found.ok()?].1)
    }

    /// Translates the indices of the probes that were hit.
    pub fn coverage(&self, hits: impl Iterator<Item = usize>) -> Coverage {
        let probes = hits.filter_map(|index| self.probes.get(index));
        self.flow.coverage(probes.flat_map(|probe| &probe.blocks).copied().collect())
    }
}
