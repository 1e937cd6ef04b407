//! The installer, `bayzzer doctor` and the demo.

use crate::support::*;
use std::{env, path::Path, process::Command};

#[test]
fn doctor_names_the_tools() {
    let workspace = Workspace::new();
    let diagnosis = workspace.command("bayzzer doctor --json").json();
    for key in ["afl_fuzz", "afl_cc", "plugin"] {
        assert!(Path::new(diagnosis[key].as_str().unwrap()).is_file(), "{key}");
    }
    assert!(
        items(&diagnosis["checks"]).iter().all(|check| check["level"] == "ok"),
        "{diagnosis:#}"
    );
    let without_path = workspace.command("bayzzer doctor").env_remove("LD_LIBRARY_PATH").succeeds();
    assert_contains(&without_path, &["4.40c", "export LD_LIBRARY_PATH="]);
}

#[test]
fn the_printed_exports_make_the_users_line_work() {
    let workspace = Workspace::new();
    let mut installer = Command::new(root().join("scripts/install.sh"));
    let exports = installer
        .args(["--afl", "bundled", "--prefix"])
        .arg(workspace.path("my prefix"))
        .succeeds();
    let script = "bayzzer-cc \"$PROGRAMS/siblings.c\" -o target
        AFL_CUSTOM_MUTATOR_LIBRARY=libbayzzer.so afl-fuzz -i in -o out -V 1 -t 2000 -- ./target >/dev/null
        bayzzer doctor --json";
    let mut user = workspace.seed([0, 0]).shell(&format!("{exports}{script}"));
    let diagnosis =
        user.env("PATH", env::var("PATH").unwrap()).env_remove("LD_LIBRARY_PATH").json();
    assert!(
        items(&diagnosis["checks"]).iter().all(|check| check["level"] == "ok"),
        "{diagnosis:#}"
    );
    assert_contains(diagnosis["plugin"].as_str().unwrap(), &["my prefix/lib/libbayzzer.so"]);
    assert!(workspace.status()["executions"].as_u64() > Some(0));
}

#[test]
fn the_demo_runs_on_a_real_library() {
    let printed = Toolchain::bundled()
        .command(root().join("scripts/demo.sh"))
        .args(["--seconds", "3"])
        .succeeds();
    let sites: usize = printed.split(' ').next().unwrap().parse().unwrap();
    assert!(sites >= 5000, "{printed}");
    assert_contains(&printed, &["reached", "executions a second"]);
}
