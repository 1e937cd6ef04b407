//! The user's own mutators: a harness's, and those that AFL++ loads beside the plugin.

use crate::support::*;
use serde_json::Value;

const HARNESS: &str = "-O1 -fsanitize=fuzzer";

pub fn calls_the_harness(workspace: Workspace) {
    workspace.build("structured.c", HARNESS).seed("not sealed");
    workspace.shell("strip target").succeeds();
    let expected = marks("structured.c", "fault");
    let status = workspace.fuzz_until("-t 2000 -- ./target", |status| confirmed(status, 3));
    assert_eq!(triggered(&status), expected);
    assert_eq!(status["by_task"]["harness"]["triggers"], 3);
}

#[test]
fn a_harness_has_its_mutator_and_cross_over_called() {
    calls_the_harness(Workspace::new());
}

#[test]
fn a_mutator_that_crashes_or_hangs_is_reported_and_the_campaign_goes_on() {
    for (flaw, said) in [("abort()", "crashes"), ("pause()", "hangs")] {
        let workspace = Workspace::new();
        workspace.build("structured.c", &format!("{HARNESS} '-DFLAW={flaw}'")).seed("x");
        let mut fuzzer = workspace.start(&mut workspace.afl_fuzz("-t 2000 -- ./target"));
        let status = fuzzer.wait_for(|status| !items(&status["problems"]).is_empty());
        assert_contains(&status["problems"].to_string(), &["own mutator", said]);
        let executions = |status: &Value| status["executions"].as_u64().unwrap();
        fuzzer.wait_for(|later| executions(later) > executions(&status) + 1000);
    }
}

/// `program` is built in the mode of `flags`, and its fault takes both solvers.
pub fn solves_through(workspace: &Workspace, flags: &str, rest: &str, chain: &[(&str, &str)]) {
    workspace.build("sealed.c", &format!("-O1 {flags}")).seed([1; 16]);
    workspace.shell("gcc -shared -fPIC -DMUTATOR \"$PROGRAMS/sealed.c\" -o seal.so").succeeds();
    let mut command = workspace.afl_fuzz(&format!("-t 2000 -- ./target {rest}"));
    command.envs(chain.iter().copied()).env("AFL_DISABLE_TRIM", "1");
    let status = workspace.start(&mut command).stop_when(|status| confirmed(status, 1));
    assert_eq!(triggered(&status), marks("sealed.c", "fault"));
    assert_eq!(items(&status["not_replayed"]).len(), 0);
}

const SEALED_LATER: [(&str, &str); 1] = [("AFL_CUSTOM_MUTATOR_LIBRARY", "libbayzzer.so;./seal.so")];

#[test]
fn solved_inputs_go_through_a_later_mutators_post_processing() {
    solves_through(&Workspace::new(), "-DPERSISTENT", "", &SEALED_LATER);
}

#[test]
fn so_they_do_for_a_program_that_reads_a_file() {
    solves_through(&Workspace::new(), "-DREREADING", "@@", &SEALED_LATER);
}

/// The bundled AFL++ is built without Python.
#[test]
fn so_they_do_for_a_python_module() {
    let workspace = Workspace::with(Toolchain::debian());
    workspace.shell("cp \"$PROGRAMS/sealer.py\" .").succeeds();
    let module = [("AFL_PYTHON_MODULE", "sealer"), ("PYTHONPATH", "."), ("PYTHONHOME", "/usr")];
    solves_through(&workspace, "-DPERSISTENT", "", &module);
}

#[test]
fn an_earlier_post_processor_is_named_and_our_own_command_puts_it_later() {
    let workspace = Workspace::new();
    workspace.build("sealed.c", "-O1 -DPERSISTENT").seed([1; 16]);
    workspace.shell("gcc -shared -fPIC -DMUTATOR \"$PROGRAMS/sealed.c\" -o seal.so").succeeds();
    let mut command = workspace.afl_fuzz("-t 2000 -E 5000 -- ./target");
    let said = stderr_of(command.env("AFL_CUSTOM_MUTATOR_LIBRARY", "./seal.so;libbayzzer.so"));
    assert_contains(&said, &["./seal.so post-processes", "put libbayzzer.so first"]);
    assert_eq!(workspace.status()["by_tactic"].as_object().unwrap().len(), 1, "only havoc");

    let mut command = workspace.command("bayzzer fuzz -i in -o out --afl=-t2000 -- ./target");
    command.env("AFL_CUSTOM_MUTATOR_LIBRARY", "./seal.so").env("AFL_DISABLE_TRIM", "1");
    workspace.start(&mut command).stop_when(|status| confirmed(status, 1));
}
