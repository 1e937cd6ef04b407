//! Where an input came from.

use crate::{mutate::Tactic, program::index_type};
use serde::{Deserialize, Serialize};
use std::fmt;

index_type!(
    /// Seeds are numbered in the order that they became known.
    SeedId
);

/// What an input was made for. Campaigns store these by their order, so new ones go last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Work {
    /// A seed as it is, to see what it runs.
    Surveying,
    /// Solving for a bound.
    Solving,
    /// Mutating a seed with some gauges on.
    Closing,
    /// Mutating a trigger.
    Relatives,
    /// A seed with a keyword that it was compared with.
    Scouting,
    /// Solving for a way that no seed takes.
    Turning,
    /// Mutating a seed that turns away from one.
    Frontier,
    /// By the harness's own mutator.
    Harness,
    /// Mutating a new or little-used seed.
    Exploring,
    /// Mutating a seed that reaches targets.
    Exploiting,
    Shrinking,
    /// An input that was cut, with more time.
    Rerunning,
    /// By AFL++ or by another of its mutators.
    Borrowing,
    /// Looking for length fields.
    Framing,
    /// Mutating the inputs that take different paths through a flagged or a stale site.
    Varying,
    /// An input of another harness of the project.
    Importing,
}

impl fmt::Display for Work {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Where an input came from, so that its time and its finds go to the right accounts.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Origin {
    /// None for what AFL++ makes and runs by itself.
    pub work: Option<Work>,
    pub parent: Option<SeedId>,
    pub tactic: Option<Tactic>,
    /// The task's place in the engine's list.
    pub(super) task: Option<usize>,
}

impl Origin {
    /// For an entry that AFL++ has found by itself.
    pub const FOUND_BY_AFL: Self =
        Self { work: Some(Work::Borrowing), parent: None, tactic: None, task: None };

    pub fn of(work: Work, parent: Option<SeedId>) -> Self {
        Self { work: Some(work), parent, ..Self::default() }
    }
}
