//! Bayzzer ranks a program's AddressSanitizer sites with a Bayesian network, and steers stock
//! AFL++ towards the likeliest. Each module imports only from those listed before it, but for the
//! old names in `deprecated`.
//!
//! | Module | Its job |
//! |---|---|
//! | [`error`], [`files`], `sealed`, `progress`, `layout` | errors, file access, spinners, layouts shared with C |
//! | [`toolchain`] | find AFL++, clang, SVF and our own files; read and build their commands |
//! | [`program`] | what a binary says of itself: sites, probes, calls and distances |
//! | [`bayes`] | the noisy-OR network, inference on it, and fitting |
//! | [`findings`] | run static analysers; read and place their findings |
//! | [`analysis`] | value flow to facts to derivations to network; the analysis file |
//! | [`schedule`] | strategies that give out jobs, and the division of time, without I/O |
//! | [`mutate`] | our own mutations: edits that seek limits, and bytes that move a comparison |
//! | [`shared`] | shared memory: the probe map and the live ranking |
//! | [`store`] | a campaign on disk |
//! | `replay` | run an input alone, as its campaign did |
//! | [`campaign`] | what instances share: evidence, inference, exchange, resuming; a view of it all |
//! | [`triage`] | tell what is wrong with inputs, group them into faults, and shrink them |
//! | `instance` | one instance's loop, free of AFL++'s hooks: jobs, probes, credit, triggers |
//! | [`plugin`] | the `afl_custom_*` functions, and what their calls mean |
//! | [`launch`] | start and stop `afl-fuzz` instances; Slurm's and OSS-Fuzz's conventions |
//! | [`doctor`] | check the set-up by using it |
//! | [`report`] | present status, rankings, explanations and faults: terminal, HTML, SARIF |

pub mod analysis;
pub mod bayes;
pub mod campaign;
mod deprecated;
pub mod doctor;
pub mod error;
pub mod files;
pub mod findings;
mod instance;
pub mod launch;
pub mod mutate;
#[allow(unsafe_code)]
pub mod plugin;
pub mod program;
mod progress;
mod replay;
pub mod report;
pub mod schedule;
mod sealed;
#[allow(unsafe_code)]
pub mod shared;
pub mod store;
pub mod toolchain;
pub mod triage;

mod layout {
    include!(concat!(env!("OUT_DIR"), "/layout.rs"));
}
