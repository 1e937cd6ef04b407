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
fn a_mutator_is_called_in_any_library() {
    let workspace = Workspace::new();
    workspace.write(
        "mutator.c",
        "#include <stddef.h>
        size_t LLVMFuzzerMutate(char *data, size_t size, size_t most);
        void needed(void) {}
        size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t most, unsigned seed) {
          if (most < 16 || !LLVMFuzzerMutate(data, size, most)) return 0;
          for (int at = 0; at < 16; at++) data[at] = 7 * at;
          return 16;
        }",
    );
    workspace.write("harness.c", "#include <stddef.h>
        void needed(void); volatile char table[4];
        int LLVMFuzzerTestOneInput(const char *data, size_t size) {
          unsigned long ours = 0, wanted = 0;
          for (int at = 0; size == 16 && at < 16; at++)
            ours = (ours ^ ours >> 29) * 0x9e3779b97f4a7c15 + data[at], wanted = (wanted ^ wanted >> 29) * 0x9e3779b97f4a7c15 + 7 * at;
          needed();
          return size == 16 && (ours ^ ours >> 29) * 0x9e3779b97f4a7c15 == (wanted ^ wanted >> 29) * 0x9e3779b97f4a7c15 ? table[size] : 0;
        }").seed("x");
    for library in [
        "gcc -shared -fPIC -Wl,-z,now mutator.c -o library.so; set ./library.so",
        "gcc -c mutator.c; ar rc library.a mutator.o; set library.a",
    ] {
        workspace
            .shell(&format!(
                "rm -rf out; {library}; bayzzer-cc -O0 -fsanitize=fuzzer harness.c $1 -o target -s"
            ))
            .succeeds();
        let status = workspace.fuzz_until("-t 2000 -- ./target", |status| confirmed(status, 1));
        assert_eq!(triggers_of(&status, "harness"), 1);
    }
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
fn so_they_do_through_an_earlier_mutators_and_status_says_why_there_is_no_worker() {
    let workspace = Workspace::new();
    let chain = [("AFL_CUSTOM_MUTATOR_LIBRARY", "./seal.so;libbayzzer.so")];
    solves_through(&workspace, "-DPERSISTENT", "", &chain);
    assert_eq!(workspace.status()["without_worker"], "another mutator post-processes each input");
}

/// Any use of a buffer that it has freed stops this `afl-fuzz`.
#[test]
fn afl_keeps_no_stale_buffer_while_our_inputs_grow_through_a_post_processor() {
    let workspace = Workspace::new();
    workspace.build("sealed.c", "-O1 -DPERSISTENT").seed([1; 16]);
    workspace.shell("gcc -shared -fPIC -DMUTATOR \"$PROGRAMS/sealed.c\" -o seal.so").succeeds();
    let mut command = workspace.command("env");
    command.arg(tool("asan-afl").join("afl-fuzz")).args("-i in -o out -- ./target".split(' '));
    command.envs(SEALED_LATER).env("ASAN_OPTIONS", "abort_on_error=1:detect_leaks=0");
    let stretched = |status: &Value| status["by_tactic"]["stretch"]["executions"].as_u64();
    workspace.start(&mut command).stop_when(|status| stretched(status) > Some(1000));
}

#[test]
fn a_chained_mutators_mutants_run_in_the_worker() {
    let workspace = Workspace::new();
    workspace.build("ladder.c", "-O0 -DDRIVER -fsanitize=fuzzer").seed([0; 16]);
    workspace.shell("gcc -shared -fPIC -DMUTATOR \"$PROGRAMS/ladder.c\" -o mine.so").succeeds();
    let mut command = workspace.afl_fuzz("-t 2000 -- ./target");
    command.env("AFL_CUSTOM_MUTATOR_LIBRARY", "libbayzzer.so;./mine.so");
    // The solver would climb the ladder too.
    let fuzzer = workspace.start(command.env("BAYZZER_WITHOUT", "reaching"));
    let status = fuzzer.stop_when(|status| status["reached"].as_u64() > Some(500));
    crate::worker::assert_used(&status);
    assert!(status["by_task"]["borrowing"]["entries"].as_u64() > Some(20), "{status:#}");
}
