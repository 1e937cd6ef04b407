//! Runs the engine's batches in the worker, which is one more process of the program. Where that
//! cannot be trusted, the plugin has AFL++ run them, with the same [`Probes`].

mod harness;
mod probes;
mod process;
mod quarantine;
mod standalone;
mod worker;

pub(crate) use harness::HarnessMutator;
pub(crate) use probes::Probes;
pub(crate) use quarantine::Quarantine;
pub(crate) use standalone::Standalone;
pub(crate) use worker::Worker;
