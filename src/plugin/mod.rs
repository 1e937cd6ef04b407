//! The `afl_custom_*` functions: the only code that knows AFL++'s calling order.

mod command_line;
mod discovery;
mod hooks;
mod inference;
mod instance;
mod keeper;
mod primer;
mod queue;
mod replay;
mod settings;
mod startup;
mod subject;
mod target;

pub use settings::{Settings, check_afl_environment};
