//! Finds AFL++, clang, SVF and our own files, and builds the instrumented compiler command.

pub mod afl;
mod arguments;
mod clang;
mod compiler;
mod installation;
mod process;
pub mod sanitizer;

pub use clang::clang_major;
pub use compiler::{Language, run_compiler};
pub use installation::{Installation, cache_folder};
pub use process::{find_program, helper, wait_until};
