//! Decides what is mutated next, and to what end. Strategies give out jobs and learn from their
//! outcomes; the scheduler divides the time between them and the fuzzer's own work.
//!
//! It is a state machine without I/O. The time is an argument, so a test can drive it through a week.

mod attention;
mod config;
mod context;
mod draw;
mod job;
mod knowledge;
mod lengths;
mod mechanisms;
pub mod policy;
mod scheduler;
mod seeds;
mod shares;
mod stage;
mod strategy;
mod targets;
mod timetable;
mod trimming;
mod yields;

pub use config::{Config, NegativeFeedback};
pub use context::ProgramView;
pub use knowledge::{Knowledge, SiteEvent, Team};
pub use lengths::StageLengths;
pub use mechanisms::{Mechanism, Mechanisms};
pub use scheduler::{Execution, Scheduler};
pub use seeds::SeedId;
pub use shares::Spender;
pub use stage::Stage;
pub use targets::{SiteState, Targets};
pub use yields::{Find, Yields};

pub(crate) use job::{Job, Objective};
pub(crate) use mechanisms::SiteMechanism;
pub(crate) use strategy::{Event, closing::Approach};

pub use crate::deprecated::schedule::*;
