//! The C compiler: `afl-clang-fast` with ASan and Bayzzer's pass.

use bayzzer::toolchain::{Language, run_compiler};

fn main() -> std::process::ExitCode {
    run_compiler(Language::C)
}
