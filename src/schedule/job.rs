//! A piece of work that a strategy gives out, and what came of it.

use super::SeedId;
use crate::{
    findings::FlagId,
    program::{Bound, BranchId, Exit, SiteId},
};
use std::{sync::Arc, time::Duration};

/// As many as AFL++'s havoc stage gives an average entry.
pub(super) const USUAL_MUTANTS: u32 = 256;

/// For a job that a solver may prolong.
pub(super) const SOLVING_TURN: Budget =
    Budget { fewest_mutants: 8, most_mutants: 64, time: Duration::from_millis(20) };
/// For a run of the seed as it is.
pub(super) const LOOK: Budget = Budget::of(1, Duration::MAX);

/// What is worked on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Target {
    Site(SiteId),
    /// A block that a finding has flagged.
    Block(FlagId),
}

/// What a job's mutants are for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Objective {
    /// To run code that is new.
    Cover,
    /// To make the targets, which the seed reaches, fail.
    Trigger,
    /// To take another way at these branches, where the seed turns away from a target.
    Turn(Vec<BranchId>),
    /// To see how near the seed, as it is, comes to every bound.
    Survey,
    /// To take an access nearer to this bound, and past it. The targets' gauges are on too.
    Close(Bound),
    /// To make other sites fail than the one that the seed triggers.
    Spread,
    /// To see which of these branches the seed runs, and to try the keywords that it is compared with.
    Scout(Arc<[BranchId]>),
    /// To take an exit that no seed has, from a branch that this one runs.
    Take(Exit),
}

/// A job ends after `most_mutants`, or once its mutants have run for `time`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    /// However slow the program is.
    pub fewest_mutants: u32,
    pub most_mutants: u32,
    pub time: Duration,
}

#[derive(Clone, Debug)]
pub(crate) struct Job {
    pub seed: SeedId,
    /// Every mutant of the seed tries all of them at once. Empty while exploring.
    pub targets: Vec<Target>,
    pub objective: Objective,
    pub budget: Budget,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Outcome {
    pub mutants: u32,
    /// In which they ran.
    pub time: Duration,
    /// That time, with what crashes and time-outs are charged besides.
    pub cost: Duration,
    /// Of them, those that reached or triggered a new site.
    pub finds: u32,
    /// False if the job was given up, as when its stage ended.
    pub is_complete: bool,
}

impl Budget {
    pub const fn of(most_mutants: u32, time: Duration) -> Self {
        Self { fewest_mutants: 0, most_mutants, time }
    }

    pub fn is_spent(self, Outcome { mutants, time, .. }: Outcome) -> bool {
        mutants >= self.most_mutants || (time >= self.time && mutants >= self.fewest_mutants)
    }
}

impl Job {
    pub fn exploring(seed: SeedId, budget: Budget) -> Self {
        Self { seed, targets: Vec::new(), objective: Objective::Cover, budget }
    }

    pub fn sites(&self) -> impl Iterator<Item = SiteId> {
        self.targets.iter().filter_map(|target| match *target {
            Target::Site(site) => Some(site),
            Target::Block(_) => None,
        })
    }
}
