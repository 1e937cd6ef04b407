//! The `afl_custom_*` functions: the only code that knows AFL++'s calling order, and the loop that
//! they drive.

mod adapter;
mod assembly;
mod chain;
mod classifier;
mod delivery;
mod dictionary;
mod fuzzed_program;
mod hang_gate;
mod hooks;
mod new_seeds;
mod pauses;
mod primer;
mod settings;
mod short_entries;
mod startup;
mod steering;
mod turns;

pub use settings::Settings;
pub(crate) use settings::check_afl_environment;
