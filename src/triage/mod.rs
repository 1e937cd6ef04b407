//! Tells what is wrong with saved inputs, and groups them into faults.

mod alike;
mod call_path;
mod checkout;
mod copies;
mod diagnosis;
mod examiner;
mod fault;
mod fingerprints;
mod former_identity;
mod groups;
mod identity;
mod inputs;
mod known;
mod minimize;
mod of_campaigns;
mod of_files;
mod parallel;
mod run;
mod search;
mod stack;
mod symbolizer;

pub use checkout::Checkout;
pub(crate) use fault::{BinaryState, SetAside};
pub use fault::{Crashes, Fault, Reason, Triage};
pub(crate) use fingerprints::Identity;
pub use groups::GroupBy;
pub use inputs::Inputs;
pub use known::KnownFaults;
pub use minimize::Minimized;
pub use of_files::Usage;
pub use run::Request;
pub use stack::{Frame, Place};

pub(crate) use copies::copy_name;
pub(crate) use diagnosis::Diagnosis;
pub(crate) use examiner::{Examiner, Sighting, USUAL_TRIES, Verdict};
pub(crate) use groups::Groups;
pub(crate) use search::BATCH;
pub(crate) use stack::GROUPING_FRAMES;
pub(crate) use symbolizer::Symbols;

/// For an input that is expected to crash, unless the campaign's own limit calls for more.
pub const DEFAULT_TIMEOUT_SECONDS: u64 = 10;
