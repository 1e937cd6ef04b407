//! Policies choose the targets of each round of exploitation.

mod bayes;
mod fishfuzz;
mod random;

use super::{Ranker, Targets};
use crate::program::SiteId;

pub trait Policy {
    /// Takes the round's targets from `candidates`, best first. The candidates come shuffled, so
    /// a stable sort breaks ties at random. `None` means "not ready; ask again".
    fn prioritize(
        &mut self,
        candidates: Vec<SiteId>,
        targets: &Targets,
        ranker: &mut dyn Ranker,
    ) -> Option<Vec<SiteId>>;

    /// Whether a target that survives its budget gets negative evidence, and so stops being a
    /// candidate.
    fn learns_from_failure(&self) -> bool {
        false
    }
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum, serde::Serialize, serde::Deserialize,
)]
#[value(rename_all = "lower")]
#[serde(rename_all = "lowercase")]
pub enum PolicyName {
    /// The top quarter of the Bayesian ranking
    #[default]
    Bayes,
    /// The fifth of the sites that ran least often
    FishFuzz,
    /// A random quarter
    Random,
}

impl PolicyName {
    pub(super) fn build(self) -> Box<dyn Policy> {
        match self {
            Self::Bayes => Box::new(bayes::Bayes),
            Self::FishFuzz => Box::new(fishfuzz::FishFuzz),
            Self::Random => Box::new(random::Random),
        }
    }
}

impl std::fmt::Display for PolicyName {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        serde::Serialize::serialize(self, formatter)
    }
}

/// The paper's α. It is taken of the reached sites, since only they can be exploited.
fn quarter(targets: &Targets) -> usize {
    (targets.reached_count() / 4).max(1)
}
