//! The user's choices, and what AFL++'s options mean for the engine.

use super::Policy;
use crate::toolchain::{LARGEST_INPUT, Lengths};
use serde::{Deserialize, Serialize};
use std::{fmt, time::Duration};

const SHORTEST_UNIT: Duration = Duration::from_secs(1);
const PAPER_UNIT: Duration = Duration::from_secs(10 * 60);
/// The growing unit is the campaign's age divided by this.
const UNITS_IN_CAMPAIGN: u32 = 60;

#[derive(Clone, Copy, Debug)]
pub struct Config {
    pub policy: Policy,
    pub lengths: StageLengths,
    pub negative_feedback: NegativeFeedback,
    pub mechanisms: Mechanisms,
    /// SASTFuzz's initial interval.
    pub first_interval: Option<Duration>,
    pub input_lengths: Lengths,
    /// An input that runs for longer is a hang.
    pub hang_limit: Duration,
    pub shrinks: bool,
    /// Whether AFL++ has another mutator beside the plugin.
    pub is_chained: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            policy: Policy::default(),
            lengths: StageLengths::default(),
            negative_feedback: NegativeFeedback::default(),
            mechanisms: Mechanisms::default(),
            first_interval: None,
            input_lengths: Lengths { least: 1, greatest: LARGEST_INPUT },
            hang_limit: Duration::from_secs(1),
            shrinks: true,
            is_chained: false,
        }
    }
}

impl Config {
    pub fn has(&self, mechanism: Mechanism) -> bool {
        self.mechanisms.has(mechanism)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum NegativeFeedback {
    /// Cleared every few rounds
    #[default]
    Clear,
    /// Kept for good: the paper's ablation
    Keep,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum StageLengths {
    /// From seconds in the first minute to the paper's lengths after ten hours
    #[default]
    Growing,
    /// FishFuzz's 30, 10 and 60 minutes from the start, as in the paper
    Paper,
}

impl StageLengths {
    /// Rounds and stages are multiples of it.
    pub fn unit(self, age: Duration) -> Duration {
        match self {
            Self::Growing => (age / UNITS_IN_CAMPAIGN).clamp(SHORTEST_UNIT, PAPER_UNIT),
            Self::Paper => PAPER_UNIT,
        }
    }

    pub fn round(self, age: Duration) -> Duration {
        3 * self.unit(age)
    }
}

/// FishFuzz's. Only the papers' algorithms take them in turn; the default explores all the time,
/// and is said to exploit whenever it has targets too.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    ExploreBetweenFunctions,
    ExploreWithinFunctions,
    Exploit,
}

impl fmt::Display for Stage {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// What Bayzzer adds to the paper's algorithm. Each can be switched off, to measure it.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Mechanism {
    /// Turns go to new and little-used seeds, and not by the paper's stages
    FreshSeeds,
    /// The given seeds get more time and bloated ones less, and pieces come from related seeds
    Families,
    /// Time goes to the tasks that have found most lately
    Yields,
    /// A run that is much slower than its seed's is cut
    Charges,
    /// The rules have fitted probabilities
    Calibration,
    /// Failure counts by the executions behind it
    SoftFailure,
    /// Edits that seek limits take turns with havoc
    Tactics,
    /// Gauges measure how near the likeliest sites come to their bounds; the next three need them
    Headroom,
    /// The closest input to each bound is kept, and mutated
    Closest,
    /// Bytes that move an access are found, and solved for
    Solving,
    /// An access's offset, length or bound is looked for in the input
    Copying,
    /// Inputs are kept for each further edge that they take together with a flagged or a stale site
    Paths,
    /// Triggers are mutated
    Relatives,
    /// Branches that bar the way to likely or flagged sites are solved
    Reaching,
    /// Evidence on a site bears on its value-flow relatives
    Propagation,
    /// A harness's own mutator and cross-over are called
    HarnessMutator,
    /// A harness tries the inputs that the project's other harnesses have queued
    Siblings,
    /// Inputs run in the worker, and not through AFL++
    Worker,
}

/// All are on by default.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mechanisms {
    off: u32,
}

impl Mechanisms {
    /// The worker stays, as it is no part of an algorithm.
    #[must_use]
    pub fn without_any(self) -> Self {
        Self { off: self.off | !(1 << Mechanism::Worker as u32) }
    }

    #[must_use]
    pub fn without(self, mechanism: Mechanism) -> Self {
        Self { off: self.off | 1 << mechanism as u32 }
    }

    pub fn has(self, mechanism: Mechanism) -> bool {
        self.off >> mechanism as u32 & 1 == 0
    }
}
