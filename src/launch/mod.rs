//! Starts and stops `afl-fuzz` instances, and follows OSS-Fuzz's conventions.

mod campaign;
mod companions;
mod oss_fuzz;
mod seeds;
mod supervisor;

pub use campaign::Campaign;
pub use oss_fuzz::{BuiltTarget, OssFuzzBuild};
