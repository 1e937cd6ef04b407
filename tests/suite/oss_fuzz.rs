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
        .shell("mv built moved; cd moved; ldd bayzzer libbayzzer.so afl-fuzz.stock afl-showmap *_fuzzer")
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

/// The script as the manual's Dockerfile lines change it, in the environment of OSS-Fuzz's image.
fn build_as_in_the_image(workspace: &Workspace, variables: &str) {
    tool("build-tools");
    let manual = fs::read_to_string(root().join("docs/building.md")).unwrap();
    let edit = manual.lines().find_map(|line| line.strip_prefix("RUN sed")).unwrap();
    let script = format!(
        "cp -r \"$PROGRAMS\" src; cp src/oss-fuzz/build.sh src; mkdir work
        export SRC=$PWD/src OUT=$PWD/built WORK=$PWD/work FUZZING_ENGINE=afl CC=afl-clang-fast
        export CFLAGS=-DUSERS_OWN COVERAGE_FLAGS=-fsanitize=fuzzer-no-link {variables}
        echo '[[ $CFLAGS == *-DUSERS_OWN ]]' >>src/build.sh
        sed {edit}
        bash -eux \"$SRC/build.sh\""
    );
    workspace.shell(&script).succeeds();
}

#[test]
fn the_runner_and_clusterfuzz_get_the_plugin_with_no_variable() {
    let workspace = Workspace::new();
    build_as_in_the_image(&workspace, "");
    let holders = "cd built; grep -l -e LLVMFuzzerTestOneInput -e LLVMFuzzerRunDriver $(find . -type f -executable | sort)";
    assert_eq!(workspace.shell(holders).succeeds(), "./keyword_fuzzer\n./shape_fuzzer\n");
    workspace.command("./built/llvm-symbolizer --version").succeeds();

    let run = |caller| {
        workspace.shell(&format!("exec src/oss-fuzz/runner.sh {caller} built keyword_fuzzer"))
    };
    let status = workspace.start(&mut run("oss-fuzz")).stop_when(|status| confirmed(status, 1));
    assert_eq!(triggered(&status), marks("keyword.c", "fault"));

    // It ends at the first crash that AFL++ saves.
    fs::remove_dir_all(workspace.path("out")).unwrap();
    let mut fuzzer = workspace.start(&mut run("clusterfuzz"));
    fuzzer.wait_until(|| workspace.path("map").exists());
    assert_contains(&fuzzer.log(), &["leaving out -L", "steering towards"]);
    assert_eq!(triggered(&workspace.status()), marks("keyword.c", "fault"));
}

#[test]
fn the_undefined_sanitizer_is_honoured_without_asan() {
    let workspace = Workspace::new();
    build_as_in_the_image(&workspace, "SANITIZER=undefined");
    let symbols = workspace.command("nm built/keyword_fuzzer").succeeds();
    assert!(symbols.contains("__ubsan_handle_out_of_bounds") && !symbols.contains("__asan_init"));
    let mut command = workspace.command("./built/bayzzer fuzz -o out -- built/keyword_fuzzer");
    let status = workspace.start(&mut command).stop_when(|status| confirmed(status, 1));
    assert_eq!(
        triggered(&status),
        [(marks("keyword.c", "fault")[0].0, "out-of-bounds-index".into())]
    );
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
    for (name, value) in [("SANITIZER", "memory"), ("ARCHITECTURE", "i386")] {
        let said = workspace.command("bayzzer oss-fuzz idle.sh").env(name, value).refuses();
        assert_contains(&said, &[&format!("{name}={value} is not supported")]);
    }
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
