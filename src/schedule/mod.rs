//! Decides which seed is mutated next: Algorithms 1 to 5 of the Bayzzer paper. It is a state
//! machine without I/O. The time is an argument, so a test can drive it through a week.

mod knowledge;
mod lengths;
mod plan;
pub mod policy;
mod scheduler;
mod seeds;
mod stage;
mod targets;

pub use knowledge::{Knowledge, Lesson, Team};
pub use lengths::StageLengths;
pub use scheduler::{Config, NegativeFeedback, Scheduler, Terrain};
pub use seeds::SeedId;
pub use stage::Stage;
pub use targets::{SiteState, Targets};
