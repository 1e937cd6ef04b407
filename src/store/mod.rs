//! A campaign on disk. Each instance of `afl-fuzz` has a folder `OUT/NAME/bayzzer`.

mod folder;
mod history;
mod records;

pub use folder::InstanceFolder;
pub use history::Moment;
pub use records::{Counters, Invocation, Progress, Replay, Trigger};
