//! Strategies give out jobs, and learn from what came of them. To add one, write a file with a
//! `build` function, and name that in [`ALL`].

mod approach;
pub(super) mod closing;
mod fastest;
mod fresh;
mod owed;
mod prioritize;
mod ranked;
pub(super) mod reaching;
mod relatives;
pub(super) mod sastfuzz;

use super::{
    Config, ProgramView, SeedId, Stage,
    context::Context,
    job::{Job, Outcome, Target},
};
use crate::{
    findings::FlagId,
    program::{BlockId, BranchId, Gauged, SiteId, Way},
};
use std::{any::Any, time::Duration};

/// Each returns None under the settings in which its strategy has no part.
type Builder = fn(Config, &ProgramView, Duration) -> Option<Box<dyn Strategy>>;

pub(super) const ALL: &[Builder] = &[
    approach::build,
    // Exploring within functions: ours, and the paper's.
    fresh::build,
    owed::build,
    reaching::build,
    // Exploiting: ours, the Bayzzer paper's, and the SASTFuzz paper's.
    ranked::build,
    fastest::build,
    sastfuzz::build,
    // Exploiting single sites.
    closing::build,
    relatives::build,
];

pub(super) trait Strategy: Any {
    /// The stage in which it is asked for jobs. Strategies of one stage share it by their yields.
    fn stage(&self) -> Stage;

    /// Whether it also takes a share of that other stage.
    fn is_guest_in(&self, _stage: Stage) -> bool {
        false
    }

    /// What its share is multiplied by for now.
    fn urgency(&self) -> f64 {
        1.0
    }

    fn on_seed(&mut self, _seed: &MeasuredSeed, _context: &mut Context) {}

    fn next(&mut self, context: &mut Context) -> Offer;

    /// Every job that it gave out comes back, before it is asked for another.
    fn on_outcome(&mut self, _job: &Job, _outcome: &Outcome, _context: &mut Context) {}

    fn on_event(&mut self, _event: Event, _context: &mut Context) {}

    /// While a round is under way, its stage ends only when its time is up.
    fn is_in_round(&self) -> bool {
        false
    }

    /// Whether it has planned a job for the seed.
    fn favours(&self, _seed: SeedId) -> bool {
        false
    }

    /// Whether an input with these readings and of that length should be kept for it.
    fn wants(&self, _readings: &[Gauged], _length: usize) -> bool {
        false
    }

    /// Whether it would miss the kept input.
    fn needs(&self, _seed: SeedId) -> bool {
        false
    }

    /// Some if it does not follow FishFuzz's stages: its stage then lasts for as long as it has
    /// jobs. It says whether its plans have changed, and is then asked again at once.
    fn has_new_plans(&mut self, _context: &mut Context) -> Option<bool> {
        None
    }

    /// Whether it needs every block that a seed runs, and the flagged blocks of every execution.
    fn needs_blocks(&self) -> bool {
        false
    }
}

pub(super) enum Offer {
    Job(Job),
    /// It will have one soon, as when inference is catching up.
    Wait,
    /// It has no seed to work on.
    Dry,
}

impl From<Option<Job>> for Offer {
    fn from(job: Option<Job>) -> Self {
        job.map_or(Self::Dry, Self::Job)
    }
}

/// A seed whose run has just been seen.
pub(super) struct MeasuredSeed<'a> {
    pub id: SeedId,
    /// Nanoseconds to run, times bytes.
    pub cost: u64,
    pub targets: &'a [Target],
    /// Sorted. Complete only if some strategy [needs](Strategy::needs_blocks) them.
    pub blocks: &'a [BlockId],
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Event<'a> {
    /// These two go only to the strategies of that stage.
    StageBegan,
    StageEnded,
    /// The findings' turn has begun or ended.
    TurnChanged,
    Triggered(SiteId),
    /// Its input is gone.
    Lost(SeedId),
    /// The program has gauges and can log comparisons, and inputs of our own may run.
    HasGauges,
    /// The seed has run with every gauge on.
    Surveyed(SeedId, &'a [Gauged]),
    /// A strategy [wanted](Strategy::wants) the input with these readings.
    Kept {
        seed: SeedId,
        length: usize,
        readings: &'a [Gauged],
    },
    /// The seed has run these of its job's branches; and these blocks, as far as those show.
    Scouted {
        seed: SeedId,
        blocks: &'a [BlockId],
        branches: &'a [BranchId],
    },
    /// A mutant has taken its job's exit. It may not be fit for a seed.
    Taken(Way),
    /// A trigger's input has become a seed.
    Crashing(SeedId),
    /// One execution ran these flagged blocks.
    Ran(&'a [FlagId]),
    /// So many bytes of a job's seed move what a branch compares.
    Moves {
        branch: BranchId,
        bytes: usize,
    },
}
