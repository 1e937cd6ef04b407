//! Starts and stops `afl-fuzz` instances, and follows Slurm's and OSS-Fuzz's conventions.

mod campaign;
mod harnesses;
mod instance_folder;
mod member;
mod novelty;
mod oss_fuzz;
mod project;
mod rota;
mod seeds;
mod supervisor;
mod turns;

pub use campaign::{Campaign, Wish};
pub(crate) use harnesses::Harness;
pub use harnesses::harnesses_in;
pub use oss_fuzz::{BuiltTarget, OssFuzzBuild, become_afl_fuzz};
pub use project::Project;
