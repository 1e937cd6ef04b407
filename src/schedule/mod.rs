//! Decides which seed is mutated next: Algorithms 1 to 5 of the Bayzzer paper. It is a state
//! machine without I/O. The time is an argument, so a test can drive it through a week.

mod lengths;
mod plan;
pub mod policy;
mod scheduler;
mod seeds;
mod stage;
mod targets;

pub use lengths::StageLengths;
pub use scheduler::{Config, NegativeFeedback, Scheduler};
pub use seeds::SeedId;
pub use stage::Stage;
pub use targets::{SiteState, Targets};

use crate::analysis::Evidence;

/// The Bayesian network, as the scheduler sees it. Neither method may wait for inference.
pub trait Ranker {
    /// Starts inference on new evidence, one entry for each site.
    fn update(&mut self, evidence: &[Evidence]);

    /// Each site's probability, once inference has caught up with the last update.
    fn probabilities(&mut self) -> Option<Vec<f64>>;
}
