//! A campaign on disk. Each instance of `afl-fuzz` has a folder `OUT/NAME/bayzzer`.

mod afl_folder;
mod evidence;
mod faults;
mod folder;
mod history;
mod notes;
mod records;
mod roster;
mod site_work;
mod unrepeated;

pub(crate) use afl_folder::{AflFolder, Saved, is_given};
pub use evidence::{EvidenceFile, Ledger, Record};
pub use faults::Category;
pub(crate) use faults::{FaultList, FaultRecord};
pub use folder::InstanceFolder;
pub(crate) use history::Moment;
pub(crate) use notes::Notes;
pub use records::Replay;
pub(crate) use records::{CarriedOver, Invocation, Progress, Trigger};
pub(crate) use roster::Roster;
pub(crate) use site_work::{ClosestInput, Obstacle, SiteWork};
pub(crate) use unrepeated::Unrepeated;
