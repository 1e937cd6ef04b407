//! Finds AFL++, clang, SVF and our own files, and builds the instrumented compiler command.

pub mod afl;
mod afl_command;
mod arguments;
mod ccache;
mod clang;
mod companions;
mod compiler;
mod installation;
mod language;
mod process;
pub mod sanitizer;
mod signs;
mod support;
mod undefined;

pub(crate) use afl_command::{AflCommand, LARGEST_INPUT, Lengths};
pub(crate) use arguments::expanded;
pub(crate) use clang::clang_major;
pub(crate) use companions::{Companions, beside};
pub use compiler::run_compiler;
pub(crate) use installation::{Installation, cache_folder};
pub use language::Language;
pub use process::find_program;
pub(crate) use process::{helper, wait_unless};
pub(crate) use signs::Sign;
