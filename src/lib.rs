//! Bayzzer ranks a program's AddressSanitizer sites with a Bayesian network, and steers stock
//! AFL++ towards the likeliest. Each module imports only from those listed before it.
//!
//! | Module | Its job |
//! |---|---|
//! | [`error`], [`files`], `sealed`, `progress`, `layout` | errors, file access, spinners, layouts shared with C |
//! | [`toolchain`] | find AFL++, clang, SVF and our own files; build the compiler command |
//! | [`program`] | what a binary says of itself: sites, probes, calls and distances |
//! | [`bayes`] | the noisy-OR network, inference on it, and fitting |
//! | [`findings`] | run static analysers; read and place their findings |
//! | [`analysis`] | value flow to facts to derivations to network; the analysis file |
//! | [`schedule`] | stages, policies and seed choice, without I/O |
//! | [`mutate`] | our own mutations: edits that seek limits, and bytes that move a comparison |
//! | [`shared`] | shared memory: the probe map and the live ranking |
//! | [`store`] | a campaign on disk |
//! | [`plugin`] | the `afl_custom_*` functions |
//! | [`launch`] | start and stop `afl-fuzz` instances; Slurm's and OSS-Fuzz's conventions |
//! | [`report`] | status, rankings, explanations, crashes and set-up checks, as users read them |

pub mod analysis;
pub mod bayes;
pub mod error;
pub mod files;
pub mod findings;
pub mod launch;
pub mod mutate;
#[allow(unsafe_code)]
pub mod plugin;
pub mod program;
mod progress;
pub mod report;
pub mod schedule;
mod sealed;
#[allow(unsafe_code)]
pub mod shared;
pub mod store;
pub mod toolchain;

mod layout {
    include!(concat!(env!("OUT_DIR"), "/layout.rs"));
}
