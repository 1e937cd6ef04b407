//! Finds AFL++, clang, SVF and our own files, and builds the instrumented compiler command.

pub mod afl;
mod afl_command;
mod arguments;
mod ccache;
mod clang;
mod companions;
mod compiler;
mod installation;
mod process;
pub mod sanitizer;
mod support;
mod undefined;

pub use afl_command::Lengths;
pub(crate) use afl_command::{AflCommand, LARGEST_INPUT};
pub use clang::clang_major;
pub(crate) use companions::{Companions, beside};
pub use compiler::{Language, run_compiler};
pub use installation::{Installation, cache_folder};
pub(crate) use process::wait_unless;
pub use process::{find_program, helper};
