//! Policies choose the targets of each round of exploitation.

mod bayes;
mod fishfuzz;
mod newest;
mod random;
pub mod sastfuzz;

use super::{Knowledge, Targets};
use crate::program::SiteId;

pub trait Policy {
    /// Takes the round's targets from `candidates`, best first, each with its weight. The candidates come shuffled, so
    /// a stable sort breaks ties at random. `None` means "not ready; ask again".
    fn prioritize(
        &mut self,
        candidates: Vec<SiteId>,
        targets: &Targets,
        knowledge: &mut dyn Knowledge,
    ) -> Option<Vec<(SiteId, f64)>>;

    /// As [`Self::prioritize`], for work that has limits of its own: in any order, and with as many
    /// of the candidates as it can give a weight to.
    fn weigh(
        &mut self,
        candidates: Vec<SiteId>,
        targets: &Targets,
        knowledge: &mut dyn Knowledge,
    ) -> Option<Vec<(SiteId, f64)>> {
        self.prioritize(candidates, targets, knowledge)
    }

    /// Whether a target that survives its budget gets negative evidence.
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
    /// The blocks that analysers flagged, by distance and without the ranking
    SastFuzz,
    /// A random quarter
    Random,
    /// No targets: only the newest, least-used seeds
    Newest,
}

impl PolicyName {
    /// Whether it chooses among the sites.
    pub(super) fn has_targets(self) -> bool {
        !matches!(self, Self::Newest | Self::SastFuzz)
    }

    /// None for SASTFuzz, which has no rounds: see [`sastfuzz::Director`].
    pub(super) fn build(self) -> Option<Box<dyn Policy>> {
        match self {
            Self::Bayes => Some(Box::new(bayes::Bayes)),
            Self::FishFuzz => Some(Box::new(fishfuzz::FishFuzz)),
            Self::Random => Some(Box::new(random::Random)),
            Self::Newest => Some(Box::new(newest::Newest)),
            Self::SastFuzz => None,
        }
    }
}

impl std::fmt::Display for PolicyName {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        serde::Serialize::serialize(self, formatter)
    }
}

/// The paper's α. It is taken of the reached sites, since only they can be exploited.
pub(super) fn quarter(targets: &Targets) -> usize {
    (targets.reached_count() / 4).max(1)
}

fn alike(sites: Vec<SiteId>) -> Vec<(SiteId, f64)> {
    sites.into_iter().map(|site| (site, 1.0)).collect()
}
