//! Turns `llvm-pass/layout.h` into Rust constants, so that each layout is defined once.

use std::{env, error::Error, fs, path::PathBuf, process::Command};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=llvm-pass/layout.h");
    println!("cargo::rerun-if-changed=llvm-pass/print_layout.c");
    // AFL++ closes the plugin before it exits; thread-local destructors must outlive that.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");

    let out = PathBuf::from(env::var("OUT_DIR")?);
    let printer = out.join("print_layout");
    let mut compile = cc::Build::new().try_get_compiler()?.to_command();
    compile.args(["llvm-pass/print_layout.c", "-o"]).arg(&printer);
    if !compile.status()?.success() {
        return Err("llvm-pass/print_layout.c did not compile".into());
    }
    fs::write(out.join("layout.rs"), Command::new(printer).output()?.stdout)?;
    Ok(())
}
