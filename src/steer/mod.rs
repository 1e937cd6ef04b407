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
mod news;
mod origin;
mod policy;
mod repeats;
mod shares;
mod sieve;
mod sifting;
mod survivors;
mod tally;
mod targets;
pub mod task;
mod view;
mod world;
mod yields;

pub(crate) use batch::Readings;
pub use batch::{Batch, Ending, Outcome, Run, Watch};
pub use config::{Config, Mechanism, Mechanisms, NegativeFeedback, Stage, StageLengths};
pub(crate) use corpus::Seed;
pub use corpus::{Corpus, Role};
pub(crate) use editor::Editor;
pub use engine::{Engine, Finder};
pub use features::Feature;
pub(crate) use knowledge::Team;
pub use knowledge::{Knowledge, SiteEvent};
pub use origin::{Origin, SeedId, Work};
pub use policy::Policy;
pub(crate) use shares::{Shares, Worth};
pub(crate) use sieve::Agreement;
pub use survivors::{Claim, Queue, Survivor, Verdict};
pub(crate) use tally::{Counters, Tally, YieldBreakdown, YieldStats};
pub(crate) use targets::Targets;
pub use view::ProgramView;
pub use world::World;
pub(crate) use world::usual_limit;
pub(crate) use yields::Find;
