//! Each kind of memory error gets its line, and an input that replays it.

use crate::support::*;
use serde_json::Value;
use std::collections::BTreeSet;

/// Runs the command that the status prints, and checks it against ASan's own report.
fn assert_replays(workspace: &Workspace, fault: &Value) {
    let mut replay = workspace.shell(fault["command"].as_str().unwrap());
    let report = String::from_utf8(
        replay.env("ASAN_SYMBOLIZER_PATH", "/usr/bin/llvm-symbolizer-19").output().unwrap().stderr,
    )
    .unwrap();
    let file = fault["file"].as_str().unwrap();
    let frame =
        report.lines().find(|line| line.contains(" in ") && line.contains(file)).unwrap_or(&report);
    assert_contains(
        frame,
        &[&format!("{file}:{}:", fault["line"]), fault["function"].as_str().unwrap()],
    );
}

pub fn finds_every_fault(workspace: Workspace, flags: &str, arguments: &str) {
    let expected = marks("faults.c", "fault");
    workspace.build("faults.c", flags).seed([16]).seed([31, 31]);
    let line = format!("-t 2000 -- ./target {arguments}");
    let status = workspace.fuzz_until(&line, |status| {
        confirmed(status, expected.len())
            && items(&status["aborts"]).len() >= 2
            && status["worker_executions"].as_u64() > Some(20_000)
    });
    assert_eq!(triggered(&status), expected);
    crate::worker::assert_used(&status);

    // The worker spares AFL++ the repeats, each of which might be blamed on the last site that ran.
    let repeats = |status: &Value| status["unattributed_crashes"].as_u64().unwrap();
    let (enough, mut command) = (repeats(&status) + 20, workspace.afl_fuzz(&line));
    command.env("AFL_AUTORESUME", "1").env("BAYZZER_WITHOUT", "worker");
    let status = workspace.start(&mut command).stop_when(|status| repeats(status) > enough);
    assert_eq!(triggered(&status), expected);
    // AFL++ drops the abort, which takes no edge of its own.
    let others = items(&status["aborts"]).iter().map(|fault| fault["function"].as_str().unwrap());
    assert_eq!(BTreeSet::from_iter(others), ["give_up", "recurse"].into());
    assert_eq!(items(&status["not_replayed"]).len(), 0);
    items(&status["triggered"]).iter().for_each(|fault| assert_replays(&workspace, fault));
}

macro_rules! cases {
    ($($name:ident: $flags:literal, $arguments:literal;)*) => {$(
        #[test]
        fn $name() {
            finds_every_fault(Workspace::new(), $flags, $arguments);
        }
    )*};
}

cases! {
    fork_o0: "-O0", "@@";
    fork_o1: "-O1", "";
    fork_o2: "-O2", "@@";
    deferred_o0: "-O0 -DDEFERRED", "";
    deferred_o2: "-O2 -DDEFERRED", "@@";
    persistent_o0: "-O0 -DPERSISTENT", "";
    persistent_o1: "-O1 -DPERSISTENT", "";
    persistent_o2: "-O2 -DPERSISTENT", "";
    libfuzzer_harness: "-O2 -DDRIVER -fsanitize=fuzzer", "";
    checks_as_calls: "-O2 -DPERSISTENT -fsanitize-address-outline-instrumentation", "";
}

#[test]
fn lines_are_right_when_asan_handles_the_signals() {
    let workspace = Workspace::new();
    let lines =
        |faults: Vec<(u64, String)>| faults.into_iter().map(|(line, _)| line).collect::<Vec<_>>();
    let expected = lines(marks("faults.c", "fault"));
    workspace.build("faults.c", "-O1 -DPERSISTENT").seed([16]);
    let mut command = workspace.afl_fuzz("-t 2000 -- ./target");
    command.env("ASAN_OPTIONS", "abort_on_error=1:symbolize=0:detect_leaks=0:handle_abort=1");
    let status =
        workspace.start(&mut command).stop_when(|status| confirmed(status, expected.len()));
    assert_eq!(lines(triggered(&status)), expected);
}

#[test]
fn a_crash_that_afl_discards_is_kept() {
    let workspace = Workspace::new();
    workspace.build("same_path.c", "-O1").seed([0, 0]);
    let status = workspace.fuzz_until("-t 2000 -- ./target", |status| confirmed(status, 2));
    assert_eq!(triggered(&status), marks("same_path.c", "fault"));
    items(&status["triggered"]).iter().for_each(|fault| assert_replays(&workspace, fault));

    // AFL++ takes the two faults for one, and the plugin adds the other to its folder.
    let saved = workspace.shell("ls out/default/crashes | grep -v README").succeeds();
    let is_added: Vec<_> = saved.lines().map(|name| name.ends_with(",trigger")).collect();
    assert_eq!(is_added, [false, true], "{saved}");
}

#[test]
fn a_crash_that_needs_earlier_inputs_is_listed_apart() {
    let workspace = Workspace::new();
    workspace.build("stateful.c", "-O1 -DPERSISTENT").seed("@");
    let status = workspace.fuzz_until("-t 2000 -- ./target", |status| {
        confirmed(status, 1) && !items(&status["not_replayed"]).is_empty()
    });
    assert_eq!(triggered(&status), marks("stateful.c", "fault"));
    assert_eq!(status["not_replayed"][0]["line"], line_of("stateful.c", "stateful"));
}

#[test]
fn outside_the_fuzzer_it_is_an_ordinary_asan_build() {
    let workspace = Workspace::new();
    workspace.build("faults.c", "-O1");
    workspace
        .shell("clang-19 -O1 -g -fsanitize=address \"$PROGRAMS/faults.c\" -o plain")
        .succeeds();
    for selector in [0, 4, 5, 8, 10, 16] {
        workspace.write("input", [selector]);
        let [ours, plain] = ["./target input", "./plain input"].map(|line| {
            let output = workspace.command(line).output().unwrap();
            let report = String::from_utf8(output.stderr).unwrap();
            let kind = report.lines().find_map(|line| {
                Some(
                    line.strip_prefix("SUMMARY: AddressSanitizer: ")?.split(' ').next()?.to_owned(),
                )
            });
            (output.status, output.stdout, report.is_empty(), kind)
        });
        assert_eq!(ours, plain, "fault {selector}");
    }
}
