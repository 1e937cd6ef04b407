//! The `afl_custom_*` functions: the only code that knows AFL++'s calling order.

mod aimer;
mod command_line;
mod commons;
mod discovery;
mod exchange;
mod hangs;
mod hooks;
mod inference;
mod instance;
mod joining;
mod keeper;
mod mutator;
mod origin;
mod parts;
mod picker;
mod primer;
mod queue;
mod reader;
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
