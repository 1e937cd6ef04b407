//! AFL++'s options, and the main tests again, on other releases of AFL++ and clang.

use crate::support::*;
use serde_json::Value;

fn steers(status: &Value) -> bool {
    status["target_executions"].as_u64() > Some(0)
}

fn dictionary(workspace: Workspace) {
    workspace
        .build("keyword.c", "-O1 -DPERSISTENT")
        .seed("12345678")
        .write("words", "\"!OSESAME\"\n");
    let status =
        workspace.fuzz_until("-t 2000 -x words -- ./target", |status| confirmed(status, 1));
    assert_eq!(triggered(&status), marks("keyword.c", "fault"));
}

fn cmplog(workspace: Workspace, options: &str) {
    workspace.write("words", "\"!OSESAME\"\n");
    workspace.build("keyword.c", "-O1").seed("12345678");
    workspace
        .shell("AFL_LLVM_CMPLOG=1 bayzzer-cc -O1 \"$PROGRAMS/keyword.c\" -o logger")
        .succeeds();
    let status = workspace
        .fuzz_until(&format!("-t 2000 {options} -c ./logger -- ./target @@"), |status| {
            confirmed(status, 1) && steers(status)
        });
    assert_eq!(triggered(&status), marks("keyword.c", "fault"));
}

fn main_and_secondary(workspace: Workspace) {
    workspace.build("siblings.c", "-O1 -DPERSISTENT").seed([0, 0]);
    let _secondary = workspace.start(&mut workspace.afl_fuzz("-t 2000 -S other -- ./target"));
    let status = workspace.fuzz_until("-t 2000 -M main -- ./target", |status| {
        status["instances"] == 2 && confirmed(status, 1) && steers(status)
    });
    assert_eq!(triggered(&status), marks("siblings.c", "fault"));
}

fn chained_mutator(workspace: Workspace) {
    workspace.build("siblings.c", "-O1 -DPERSISTENT").seed([0, 0, 0]);
    workspace.shell("gcc -shared -fPIC \"$PROGRAMS/mutator.c\" -o mine.so").succeeds();
    let mut command = workspace.afl_fuzz("-t 2000 -- ./target");
    command.env("AFL_CUSTOM_MUTATOR_LIBRARY", "./mine.so;libbayzzer.so");
    let status =
        workspace.start(&mut command).stop_when(|status| confirmed(status, 1) && steers(status));
    let input = std::fs::read(status["triggered"][0]["input"].as_str().unwrap()).unwrap();
    assert!(input.last() >= Some(&0x80), "the input is kept as the user's mutator changed it");
}

macro_rules! on {
    ($module:ident, $toolchain:ident: $($name:ident => $test:expr;)*) => {
        mod $module {
            use super::*;
            $(
                #[test]
                fn $name() {
                    $test(Workspace::with(Toolchain::$toolchain()));
                }
            )*
        }
    };
}

on! { bundled, bundled:
    with_a_dictionary => dictionary;
    with_cmplog => |each| cmplog(each, "");
    with_main_and_secondary => main_and_secondary;
    with_a_chained_mutator => chained_mutator;
}

on! { debian, debian:
    with_a_dictionary => dictionary;
    // Its cmplog does not solve the comparison, with or without the plugin.
    with_cmplog => |each| cmplog(each, "-x words");
    with_main_and_secondary => main_and_secondary;
    with_a_chained_mutator => chained_mutator;
    faults_from_a_file => |each| crate::faults::finds_every_fault(each, "-O0", "@@");
    faults_from_stdin => |each| crate::faults::finds_every_fault(each, "-O1 -DDEFERRED", "");
    faults_in_persistent_mode => |each| crate::faults::finds_every_fault(each, "-O2 -DPERSISTENT", "");
    faults_in_a_harness => |each| crate::faults::finds_every_fault(each, "-O2 -DDRIVER -fsanitize=fuzzer", "");
    lineage => |each| _ = crate::steering::lineage(each, "bayes");
    lifting => crate::steering::lifts_a_sibling;
    retrying => crate::steering::retries_a_failed_target;
    solving => crate::headroom::solves_for_bounds;
    turning => crate::aiming::solves_every_kind_of_condition;
    resuming => crate::campaigns::resumes;
    built_in_flows => |each| crate::analysis::finds_the_flows(each, "builtin");
    svf_flows => |each| crate::analysis::finds_the_flows(each, "svf");
    libraries => |each| crate::libraries::triggers_in_libraries(each, "");
    cxx => |each| crate::libraries::triggers_in_cxx(each, "-O1");
    oss_fuzz => crate::oss_fuzz::builds_and_fuzzes;
    undefined_behaviour => crate::gate::names_undefined_behaviour;
    merged_lines => crate::gate::restores_merged_lines;
    checks => |each| crate::checks::solves_for_assertions_and_divisions(each, "-O1");
    harness_mutator => crate::mutators::calls_the_harness;
    putting_back => |each| assert!(crate::worker::bears(each, "HANDLERS") >= 4);
    doctor => |each| crate::installation::is_healthy(each, "4.04c");
}

on! { other_clang, other_clang:
    faults_from_a_file => |each| crate::faults::finds_every_fault(each, "-O0", "@@");
    faults_in_a_harness => |each| crate::faults::finds_every_fault(each, "-O2 -DDRIVER -fsanitize=fuzzer", "");
    solving => crate::headroom::solves_for_bounds;
    turning => crate::aiming::solves_every_kind_of_condition;
    flows => |each| crate::analysis::finds_the_flows(each, "builtin");
    libraries => |each| crate::libraries::triggers_in_libraries(each, "");
    cxx => |each| crate::libraries::triggers_in_cxx(each, "-O1");
    oss_fuzz => crate::oss_fuzz::builds_and_fuzzes;
    checks => |each| crate::checks::solves_for_assertions_and_divisions(each, "-O1");
    ubsans_checks => |each| crate::checks::solves_for_undefined_behaviour(each, "-fsanitize=undefined");
    undefined_behaviour => crate::gate::names_undefined_behaviour;
    merged_lines => crate::gate::restores_merged_lines;
    putting_back => |each| assert!(crate::worker::bears(each, "GLOBALS") >= 4);
    forks => crate::no_harm::forks_cheaply_and_safely;
    svf => crate::installation::uses_svf_or_says_why_not;
    demo => |each: Workspace| crate::installation::runs_the_demo(&each.toolchain, &["--llvm", &other_llvm()]);
}

#[test]
fn a_cmplog_program_that_would_hide_the_target_is_refused() {
    let workspace = Workspace::new();
    workspace.build("keyword.c", "-O1").seed("12345678");
    workspace
        .shell("AFL_LLVM_CMPLOG=1 afl-clang-fast \"$PROGRAMS/keyword.c\" -o logger")
        .succeeds();
    assert_contains(
        &workspace.afl_fuzz("-V 5 -c ./logger -- ./target").refuses(),
        &["in place of the target", "AFL_LLVM_CMPLOG=1"],
    );
    assert_contains(&workspace.afl_fuzz("-V 5 -C -- ./target").refuses(), &["leave out -C"]);
}
