//! A campaign on disk. Each instance of `afl-fuzz` has a folder `OUT/NAME/bayzzer`.

mod evidence;
mod folder;
mod harvest;
mod history;
mod notes;
mod records;

pub use evidence::{EvidenceFile, Ledger, Record};
pub use folder::InstanceFolder;
pub use harvest::{Harvest, Harvests};
pub use history::Moment;
pub use notes::Notes;
pub use records::{CarriedOver, Counters, Invocation, Progress, Replay, Trigger};
