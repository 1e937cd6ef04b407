//! Sites in shared libraries, and in C++.

use crate::support::*;
use bayzzer::analysis::Analysis;
use serde_json::Value;

fn host(workspace: &Workspace, flags: &str) {
    let script = format!(
        "bayzzer-cc -O1 -shared -fPIC -DLOOK_UP=linked \"$PROGRAMS/shared/library.c\" -o liblinked.so
        bayzzer-cc -O1 -shared -fPIC -DLOOK_UP=opened \"$PROGRAMS/shared/library.c\" -o 'lib opened.so'
        echo 'int foreign(int value) {{ return value; }}' | gcc -x c -c - -o foreign.o
        bayzzer-cc -O1 {flags} \"$PROGRAMS/shared/host.c\" foreign.o -L. -llinked '-Wl,-rpath,$ORIGIN' -o target"
    );
    workspace.seed([0, 0]).shell(&script).succeeds();
}

fn sorted_functions(faults: &Value) -> Vec<&str> {
    let mut names: Vec<_> =
        items(faults).iter().map(|fault| fault["function"].as_str().unwrap()).collect();
    names.sort_unstable();
    names
}

pub fn triggers_in_libraries(workspace: Workspace, flags: &str) {
    host(&workspace, flags);
    let status = workspace.fuzz_until("-t 2000 -- ./target", |status| confirmed(status, 2));
    assert_eq!(sorted_functions(&status["triggered"]), ["linked", "opened"]);
    assert!(triggered(&status).iter().all(|fault| *fault == marks("shared/library.c", "fault")[0]));
    assert_eq!(status["unattributed_crashes"], 0);
    assert_eq!(status["sites"], workspace.rank("target").len(), "the library is remembered");
}

#[test]
fn linked_and_opened_libraries_in_fork_mode() {
    triggers_in_libraries(Workspace::new(), "");
}

#[test]
fn linked_and_opened_libraries_in_a_harness() {
    triggers_in_libraries(Workspace::new(), "-DDRIVER -fsanitize=fuzzer");
}

#[test]
fn a_preloaded_library() {
    let workspace = Workspace::new();
    host(&workspace, "");
    workspace.shell("mv 'lib opened.so' opened.so; ln -s opened.so 'lib opened.so'").succeeds();
    let mut command = workspace.afl_fuzz("-t 2000 -- ./target");
    let status = workspace
        .start(command.env("AFL_PRELOAD", "./opened.so"))
        .stop_when(|status| confirmed(status, 2));
    assert_eq!(sorted_functions(&status["triggered"]), ["linked", "opened"]);
}

#[test]
fn flows_and_distances_cross_into_libraries() {
    let workspace = Workspace::new();
    host(&workspace, "-DDRIVER -fsanitize=fuzzer");
    workspace.command("bayzzer analyze target --library").arg("lib opened.so").succeeds();
    for back_end in ["builtin", "svf"] {
        let reached = crate::analysis::sites_reached_from_input(&workspace, back_end);
        let in_libraries: Vec<_> = reached
            .into_iter()
            .filter(|row| row["file"].as_str().unwrap().ends_with("library.c"))
            .collect();
        assert_eq!(sorted_functions(&in_libraries.into()), ["linked", "opened"], "{back_end}");
    }
    let program = Analysis::load(&workspace.path("target.bayzzer")).unwrap().program;
    let nearest = program.calls.nearest([(function_named(&program, "consume"), ())]);
    assert!(
        ["linked", "opened"]
            .iter()
            .all(|name| nearest[function_named(&program, name).index()].is_some())
    );

    workspace.shell("bayzzer-cc -O0 -shared -fPIC -DLOOK_UP=linked \"$PROGRAMS/shared/library.c\" -o liblinked.so").succeeds();
    assert_contains(&workspace.shell("bayzzer rank target 2>&1").succeeds(), &["stale"]);
    workspace.shell("rm liblinked.so").succeeds();
    assert_contains(
        &workspace.command("bayzzer rank target").refuses(),
        &["liblinked.so", "LD_LIBRARY_PATH"],
    );
}

pub fn triggers_in_cxx(workspace: Workspace, flags: &str) {
    workspace
        .shell(&format!("bayzzer-c++ {flags} -fsanitize=fuzzer \"$PROGRAMS\"/cxx/*.cpp -o target"))
        .succeeds();
    let status =
        workspace.seed([2, 0]).fuzz_until("-t 2000 -- ./target", |status| confirmed(status, 3));
    let mut expected = ["cxx/shape.h", "cxx/shape.cpp", "cxx/harness.cpp"]
        .map(|file| marks(file, "fault"))
        .concat();
    expected.sort();
    assert_eq!(triggered(&status), expected);
    let pick = "shapes::pick(int const*, unsigned long)";
    assert_eq!(
        sorted_functions(&status["triggered"]),
        ["LLVMFuzzerTestOneInput", "shapes::Square::corner(unsigned long) const", pick]
    );
    assert_eq!(workspace.rank("target").iter().filter(|row| row["function"] == pick).count(), 1);

    let has_svf = workspace.toolchain.prefix.join("lib/bayzzer/svf").exists();
    for back_end in ["builtin"].into_iter().chain(has_svf.then_some("svf")) {
        let reached = crate::analysis::sites_reached_from_input(&workspace, back_end);
        assert!(
            reached.iter().any(|row| row["function"].as_str().unwrap().contains("Square::corner")),
            "{back_end}"
        );
    }
}

#[test]
fn cxx_unoptimised() {
    triggers_in_cxx(Workspace::new(), "-O0");
}

#[test]
fn cxx_optimised_with_each_linker() {
    tool("build-tools");
    for linker in ["bfd", "gold", "lld"] {
        triggers_in_cxx(
            Workspace::new(),
            &format!("-O2 -fuse-ld={linker} -ffunction-sections -Wl,--gc-sections"),
        );
    }
}
