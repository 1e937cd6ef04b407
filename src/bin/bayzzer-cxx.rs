//! The C++ compiler, installed as `bayzzer-c++`: Cargo allows no `+` in a name.

use bayzzer::toolchain::{Language, run_compiler};

fn main() -> std::process::ExitCode {
    run_compiler(Language::Cxx)
}
