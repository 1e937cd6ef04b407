//! The `afl_custom_*` functions: the only code that knows AFL++'s calling order.

mod adapter;
mod chain;
mod classifier;
mod delivery;
mod entries;
mod fuzzed_program;
mod hooks;
mod new_seeds;
mod picker;
mod primer;
mod second_runs;
mod settings;
mod short_entries;
mod startup;

pub use settings::{Settings, check_afl_environment};
