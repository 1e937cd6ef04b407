//! Finds AFL++, clang and our own files, and builds the instrumented compiler command.

mod arguments;
mod clang;
mod compiler;
mod installation;
pub mod sanitizer;

pub use clang::clang_major;
pub use compiler::{Language, compiler_command, run_compiler};
pub use installation::{Installation, cache_folder};
