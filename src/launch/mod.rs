//! Starts and stops `afl-fuzz` instances, and follows Slurm's and OSS-Fuzz's conventions.

mod campaign;
mod instance_folder;
mod member;
mod oss_fuzz;
mod seeds;
mod supervisor;

pub use campaign::Campaign;
pub use oss_fuzz::{BuiltTarget, OssFuzzBuild, become_afl_fuzz};
