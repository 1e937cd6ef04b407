//! An OSS-Fuzz build script, and its `$OUT` on a machine without LLVM.

use crate::support::*;
use std::fs;

const BUILD: &str =
    "bayzzer oss-fuzz --src \"$PROGRAMS\" --out built --json \"$PROGRAMS/oss-fuzz/build.sh\"";

pub fn builds_and_fuzzes(workspace: Workspace) {
    tool("build-tools");
    let built = workspace.shell(BUILD).json();
    let names: Vec<_> = items(&built["targets"])
        .iter()
        .map(|target| target["path"].as_str().unwrap().rsplit('/').next().unwrap())
        .collect();
    assert_eq!(names, ["keyword_fuzzer", "shape_fuzzer"]);

    // Moved, the folder has no way to the installation, so it cannot analyse or compile.
    let loaded = workspace
        .shell("mv built moved; cd moved; ldd bayzzer libbayzzer.so afl-fuzz *_fuzzer")
        .succeeds();
    assert!(
        ["LLVM", "libc++", "libunwind", "llvm"].iter().all(|name| !loaded.contains(name)),
        "{loaded}"
    );
    assert_contains(
        &workspace.command("./moved/bayzzer analyze moved/helper").refuses(),
        &["cannot build or analyse"],
    );

    let fuzz = |target: &str, faults| {
        let mut command =
            workspace.command(&format!("./moved/bayzzer fuzz -o out -- moved/{target}"));
        command.env("PATH", "/usr/bin:/bin").env_remove("LD_LIBRARY_PATH");
        workspace.start(&mut command).stop_when(|status| confirmed(status, faults))
    };
    let status = fuzz("keyword_fuzzer", 1);
    assert_eq!(triggered(&status), marks("keyword.c", "fault"));
    assert!(fs::read(status["triggered"][0]["input"].as_str().unwrap()).unwrap().len() <= 20);
    assert_eq!(workspace.read("out/.seeds/zip-0"), "a valid seed");
    fs::remove_dir_all(workspace.path("out")).unwrap();
    workspace.write("moved/shape_fuzzer.options", "[libfuzzer]\ntimeout=2\n");
    workspace
        .shell("printf '\\2\\0' >seed; zip -q moved/shape_fuzzer_seed_corpus.zip seed")
        .succeeds();
    fuzz("shape_fuzzer", 3);
}

#[test]
fn out_fuzzes_by_itself_with_its_seeds_dictionary_and_options() {
    builds_and_fuzzes(Workspace::new());
}

#[test]
fn mistakes_are_named() {
    let workspace = Workspace::new();
    workspace.write("failing.sh", "false\ntouch $OUT/reached\n").write("idle.sh", "true\n");
    assert_contains(
        &workspace.command("bayzzer oss-fuzz failing.sh").refuses(),
        &["failing.sh failed"],
    );
    assert!(!workspace.path("out/reached").exists());
    assert_contains(
        &workspace.command("bayzzer oss-fuzz idle.sh").refuses(),
        &["left no fuzz target"],
    );

    workspace.build("siblings.c", "-O1").write("target_seed_corpus.zip", "PK not a zip");
    assert_contains(
        &workspace.command("bayzzer fuzz -o out -- ./target").refuses(),
        &["cannot unpack", "target_seed_corpus.zip"],
    );
}
