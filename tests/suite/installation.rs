//! The installer, `bayzzer doctor` and the demo.

use crate::support::*;
use std::{env, path::Path, process::Command};

#[test]
fn doctor_names_the_tools() {
    is_healthy(Workspace::new(), "4.40c");
}

pub fn is_healthy(workspace: Workspace, afl_version: &str) {
    let diagnosis = workspace.command("bayzzer doctor --json").json();
    for key in ["afl_fuzz", "afl_cc", "plugin"] {
        assert!(Path::new(diagnosis[key].as_str().unwrap()).is_file(), "{key}");
    }
    assert!(
        items(&diagnosis["checks"]).iter().all(|check| check["level"] == "ok"),
        "{diagnosis:#}"
    );
    let without_path = workspace.command("bayzzer doctor").env_remove("LD_LIBRARY_PATH").succeeds();
    assert_contains(&without_path, &[afl_version, "export LD_LIBRARY_PATH="]);
}

pub fn uses_svf_or_says_why_not(workspace: Workspace) {
    workspace.build("siblings.c", "-O1");
    let said = stderr_of(&mut workspace.command("bayzzer analyze target"));
    if other_llvm() != "22" {
        return assert_contains(&said, &["using SVF's value flow"]);
    }
    let cause = "SVF cannot read the bitcode of clang 22";
    assert_contains(&said, &["using the built-in value flow", cause]);
    assert_contains(
        &workspace.command("bayzzer analyze --value-flow svf target").refuses(),
        &[cause],
    );
}

#[test]
fn the_installer_names_a_clang_that_it_cannot_use() {
    let workspace = Workspace::new();
    let install = |options: &str| {
        let mut installer = workspace.command("bash");
        installer.arg(root().join("scripts/install.sh")).args(options.split(' '));
        let path = format!("{}:{}", tool("debian-afl").display(), env::var("PATH").unwrap());
        installer.env("PATH", path).refuses()
    };
    assert_contains(&install("--prefix own --llvm 13"), &["--llvm 13", "from 14 to 22"]);
    assert_contains(&install("--prefix own --afl system --llvm 19"), &["clang 14, and not 19"]);
}

/// Runs the main job as a user who is not root, after `set_up`.
fn assert_main_job_works(workspace: &Workspace, set_up: &str) {
    workspace.seed([0, 0]).shell("cp \"$PROGRAMS\"/{siblings.c,main.h} .").succeeds();
    let job = "bayzzer-cc siblings.c -o target
        AFL_CUSTOM_MUTATOR_LIBRARY=libbayzzer.so afl-fuzz -i in -o out -E 2000 -t 2000 -- ./target >/dev/null
        bayzzer status out --json";
    let status = workspace.unprivileged(&format!("{set_up}\n{job}")).json();
    assert_eq!(triggered(&status), marks("siblings.c", "fault"));
    assert!(status["without_worker"].is_null() && status["worker_executions"].as_u64() > Some(0));
}

#[test]
fn an_install_from_a_git_url_outlives_its_checkout() {
    let workspace = Workspace::new();
    // A repository of the files as they are now, committed or not.
    let script = "git -C \"$ROOT\" ls-files -z --cached --others --exclude-standard |
            tar -C \"$ROOT\" --null --ignore-failed-read -T - -c | tar -x --one-top-level=origin
        git -C origin init -q; git -C origin add .
        git -C origin -c user.name=test -c user.email=test@localhost commit -qm snapshot
        git clone -q \"file://$PWD/origin\" checkout
        # This would take minutes otherwise: the pass and the dependencies are built already, and speed is no matter.
        mkdir checkout/target .cargo; cp -a \"$BUILT\"/{release,llvm-19} checkout/target
        find checkout/llvm-pass -exec touch -d 2000-01-01 {} +
        echo 'profile.release.package.bayzzer.opt-level = 0' >.cargo/config.toml
        checkout/scripts/install.sh --prefix 'my prefix' --afl bundled --svf no
        rm -rf origin checkout";
    let mut install = workspace.shell(script);
    install
        .env("ROOT", root())
        .env("BUILT", Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap())
        .env("PATH", env::var("PATH").unwrap())
        .env_remove("CARGO_TARGET_DIR");
    let exports = install.env_remove("LD_LIBRARY_PATH").succeeds();
    assert_main_job_works(&workspace, &exports);

    let script = "source 'my prefix/share/bash-completion/completions/bayzzer'
        COMP_WORDS=(bayzzer sta) COMP_CWORD=1; _bayzzer bayzzer sta bayzzer; echo ${COMPREPLY[*]}
        cat 'my prefix/share/man/man1/bayzzer-analyze.1'";
    assert_contains(&workspace.shell(script).succeeds(), &["status\n", "emit\\-facts"]);
}

#[test]
fn the_debian_package_holds_all_that_is_needed() {
    let workspace = Workspace::new();
    let package =
        Command::new(root().join("scripts/build-deb.sh")).arg(workspace.path(".")).succeeds();
    let package = package.trim_end();
    assert_contains(
        &workspace.command("dpkg-deb --field").arg(package).succeeds(),
        &["Package: bayzzer", "clang-19"],
    );
    // Unpacked and not installed, which would change this machine.
    workspace.command("dpkg-deb --extract").args([package, "."]).succeeds();
    assert!(workspace.path("usr/share/man/man1/bayzzer.1.gz").exists());
    assert_main_job_works(
        &workspace,
        "export PATH=$PWD/usr/bin:$PATH LD_LIBRARY_PATH=$PWD/usr/lib",
    );
}

#[test]
fn the_demo_runs_on_a_real_library() {
    runs_the_demo(&Toolchain::bundled(), &[]);
}

pub fn runs_the_demo(toolchain: &Toolchain, options: &[&str]) {
    let mut demo = toolchain.command(root().join("scripts/demo.sh"));
    let printed = demo.args(["--seconds", "20"]).args(options).succeeds();
    let sites: usize = printed.split(' ').next().unwrap().parse().unwrap();
    assert!(sites >= 5000, "{printed}");
    assert_contains(&printed, &["reached", "runs a second"]);
    // Each planted fault is an overflow in a function of its own.
    assert_contains(&printed, &["doProlog", "heap-buffer-overflow", "What to try next"]);
    assert!(!printed.contains("not used") && !printed.contains(" 0% in the worker"), "{printed}");
}
