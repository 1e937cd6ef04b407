//! Bayzzer ranks a program's AddressSanitizer sites with a Bayesian network, and steers stock
//! AFL++ towards the likeliest. What is public is so for the commands, tests and benchmarks, and is
//! no interface for other crates. Each module imports only from those listed before it.
//!
//! | Module | Its job |
//! |---|---|
//! | [`error`], [`files`], `sealed`, `progress`, `parallel`, `layout` | errors, file access, stored formats, spinners, threads, layouts shared with C |
//! | `secrets`, `source` | values that must not leave; the program's source text |
//! | [`toolchain`] | find AFL++, clang, SVF and our own files; read and build their commands |
//! | [`program`] | what a binary says of itself: sites, probes, calls and distances |
//! | [`bayes`] | the noisy-OR network, inference on it, and fitting |
//! | [`findings`] | run static analysers; read and place their findings |
//! | [`analysis`] | value flow to facts to derivations to network; the analysis file |
//! | `mutate` | edits of bytes: havoc, tactics, and the steps of the solvers |
//! | [`steer`] | the engine, its corpus and its tasks, without I/O or a clock |
//! | [`papers`] | the two papers' own algorithms, as tasks |
//! | [`shared`] | shared memory: the probe map, the worker's batch and the live ranking |
//! | [`store`] | a campaign on disk |
//! | `replay` | run an input alone, as its campaign did |
//! | [`campaign`] | what instances share: evidence, inference, exchange, resuming; a view of it all |
//! | `execute` | the worker, which runs the engine's batches |
//! | [`triage`] | tell what is wrong with inputs, group them into faults, and shrink them |
//! | [`corpus`] | the lines that a campaign's inputs cover, and the few inputs that are worth keeping |
//! | [`frozen`] | for the benchmark: each seed's and tactic's crashes, on a corpus that does not grow |
//! | `journal` | confirm an instance's triggers, and write down what it finds |
//! | [`plugin`] | the `afl_custom_*` functions, and the loop that they drive |
//! | [`launch`] | start and stop `afl-fuzz` instances, and give a project's harnesses their turns; Slurm's and OSS-Fuzz's conventions |
//! | [`doctor`] | check the set-up by using it |
//! | [`report`] | present status, rankings, explanations and faults: terminal, HTML, SARIF |

pub mod analysis;
pub mod bayes;
pub mod campaign;
pub mod corpus;
pub mod doctor;
pub mod error;
mod execute;
pub mod files;
pub mod findings;
pub mod frozen;
mod journal;
pub mod launch;
mod mutate;
pub mod papers;
mod parallel;
#[allow(unsafe_code)]
pub mod plugin;
pub mod program;
mod progress;
mod replay;
pub mod report;
mod sealed;
mod secrets;
#[allow(unsafe_code)]
pub mod shared;
mod source;
pub mod steer;
pub mod store;
pub mod toolchain;
pub mod triage;

mod layout {
    include!(concat!(env!("OUT_DIR"), "/layout.rs"));
}
