//! Runs an input alone, as its campaign ran it. The plugin, the reports and the search for
//! libraries all do so through [`Runner`], and always on a copy.

mod address;
mod bundle;
pub(crate) mod discovery;
mod ending;
mod harness_mutator;
mod leaks;
mod process;
mod record;
mod runner;
mod sandbox;
mod shell;
mod stored;
mod symptom;
mod task;
mod trace;
mod ubsan;
mod witness;

pub(crate) use address::Address;
pub(crate) use ending::{Ending, Reach};
pub(crate) use harness_mutator::MutatorProcess;
pub(crate) use leaks::{LEAK_FRAMES, Traced};
pub(crate) use record::RunRecord;
pub(crate) use runner::{BUDGETS_IN_LIMIT, Runner, interrupted};
pub(crate) use sandbox::Sandbox;
pub(crate) use stored::StoredRun;
pub(crate) use symptom::{LEAK, NO_LEAK_CHECK, STACK_EXHAUSTION, Symptom};
pub(crate) use task::Task;
