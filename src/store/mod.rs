//! A campaign on disk. Each instance of `afl-fuzz` has a folder `OUT/NAME/bayzzer`.

mod folder;
mod records;

pub use folder::InstanceFolder;
pub use records::{Counters, Invocation, Progress, Replay, Trigger};
