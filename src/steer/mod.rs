//! Decides what runs next, and learns from it.
//!
//! ```text
//! ranking ─▶ task.propose ─▶ batch ─▶ an executor ─▶ outcome ─▶ corpus, task.observe, evidence
//!                                                       └─▶ survivors, for AFL++ to run and save
//! ```
//!
//! There is no I/O and no clock here, so a seeded campaign on a made-up executor repeats exactly.

mod attention;
mod batch;
mod config;
mod corpus;
mod draw;
mod editor;
mod engine;
mod features;
mod knowledge;
mod policy;
mod repeats;
mod shares;
mod sieve;
mod survivors;
mod tally;
mod targets;
pub mod task;
mod world;
mod yields;

pub use batch::{Batch, Ending, Origin, Outcome, Readings, Run, Watch, Work};
pub use config::{Config, Mechanism, Mechanisms, NegativeFeedback, Stage, StageLengths};
pub use corpus::{Corpus, Role, Seed, SeedId};
pub use editor::Editor;
pub use engine::Engine;
pub use features::Feature;
pub use knowledge::{Knowledge, SiteEvent, Team};
pub use policy::Policy;
pub use shares::{Shares, Worth};
pub use sieve::Agreement;
pub use survivors::{Claim, Queue, Survivor, Verdict};
pub use tally::{Counters, Spender, Tally, YieldBreakdown, YieldStats};
pub use targets::Targets;
pub use world::{ProgramView, World, usual_limit};
pub use yields::Find;
