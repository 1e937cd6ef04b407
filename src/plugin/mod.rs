//! The `afl_custom_*` functions: the only code that knows AFL++'s calling order.

mod aimer;
mod command_line;
mod commons;
mod discovery;
mod exchange;
mod hooks;
mod inference;
mod instance;
mod joining;
mod keeper;
mod primer;
mod queue;
mod recorder;
mod replay;
mod resume;
mod settings;
mod startup;
mod subject;
mod target;
mod watch;
mod worker;

pub use settings::{Settings, check_afl_environment};
