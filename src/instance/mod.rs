//! One instance's loop: it takes jobs, makes their mutants, reads the probes, and gives credit.
//! It is told what each execution is, and knows nothing of AFL++'s hooks.

mod aimer;
mod assembly;
mod confirmer;
mod credit;
mod gauging;
mod harness;
mod inspector;
mod kept;
mod keywords;
mod mutator;
mod own_seeds;
mod probes;
mod recorder;
mod run_loop;
mod seed_files;
mod solver;
mod switches;
mod triggers;
mod turner;

pub(crate) use assembly::Setup;
pub(crate) use run_loop::{Instance, RunKind};
