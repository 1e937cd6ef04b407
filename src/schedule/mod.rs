//! Decides which seed is mutated next: Algorithms 1 to 5 of the Bayzzer paper. It is a state
//! machine without I/O. The time is an argument, so a test can drive it through a week.

mod config;
mod draw;
mod knowledge;
mod lengths;
mod mechanisms;
mod plan;
pub mod policy;
mod round;
mod scheduler;
mod seeds;
mod shares;
mod stage;
mod targets;
mod yields;

pub use config::{Config, NegativeFeedback};
pub use knowledge::{Knowledge, Lesson, Team};
pub use lengths::StageLengths;
pub use mechanisms::{Mechanism, Mechanisms};
pub use scheduler::{Execution, Scheduler, Terrain};
pub use seeds::SeedId;
pub use shares::Spender;
pub use stage::Stage;
pub use targets::{SiteState, Targets};
pub use yields::{Find, Yields};
