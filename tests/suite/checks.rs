//! Sites that touch no memory: assertions, divisions and UBSan's checks.

use crate::support::*;
use serde_json::Value;

fn seeded_with(workspace: &Workspace, letters: &[u8]) {
    letters.iter().for_each(|&letter| _ = workspace.seed([letter, 1, 0, 0, 0, 2, 0, 0, 0]));
}

fn fuzz_until(workspace: &Workspace, done: impl FnMut(&Value) -> bool) -> Value {
    let mut command = workspace.afl_fuzz("-t 2000 -- ./target");
    workspace.start(command.env("AFL_DISABLE_TRIM", "1")).stop_when(done)
}

/// A mutant of the closest input may get there before the solver does.
fn triggers_by_gauges(status: &Value) -> u64 {
    triggers_of(status, "solving") + triggers_of(status, "closing")
}

pub fn solves_for_assertions_and_divisions(workspace: Workspace, level: &str) {
    workspace.build("checks.c", &format!("{level} -DDRIVER -fsanitize=fuzzer"));
    let (expected, near) = (marks("checks.c", "fault"), line_of("checks.c", "near"));
    let rows = workspace.rank("target");
    let operation = |line: u64| {
        let on_line = rows.iter().filter(|row| row["line"] == line);
        on_line.map(|row| text(&row["operation"])).find(|&each| each != "load")
    };
    let operations: Vec<_> = expected.iter().map(|&(line, _)| operation(line)).collect();
    assert_eq!(operations, ["assertion", "division", "assertion"].map(Some));

    seeded_with(&workspace, b"adnz");
    let miss = |status: &Value| {
        items(&status["near_misses"]).iter().find(|miss| miss["line"] == near).cloned()
    };
    let status = fuzz_until(&workspace, |status| {
        confirmed(status, expected.len()) && miss(status).is_some_and(|miss| miss["room"] == 2)
    });
    assert_eq!(triggered(&status), expected);
    assert_eq!(miss(&status).unwrap()["description"], "3 away from failing");
    assert!(triggers_by_gauges(&status) >= 1, "{status:#}");
    assert_eq!(status["unattributed_crashes"], 0);

    let report = workspace.command("bayzzer report out --json").json();
    let mut reported: Vec<_> = items(&report["faults"])
        .iter()
        .map(|fault| (fault["line"].as_u64().unwrap(), text(&fault["kind"]).to_owned()))
        .collect();
    reported.sort();
    assert_eq!(reported, expected);
    let printed = workspace.command("bayzzer status out").succeeds();
    assert_eq!(printed.matches("assertion-failure").count(), 2, "{printed}");
}

#[test]
fn assertions_and_divisions_are_ranked_watched_and_reported() {
    solves_for_assertions_and_divisions(Workspace::new(), "-O1");
}

#[test]
fn so_they_are_without_optimising() {
    solves_for_assertions_and_divisions(Workspace::new(), "-O0");
}

pub fn solves_for_undefined_behaviour(workspace: Workspace, flags: &str) {
    workspace
        .build("checks.c", &format!("-O1 -DNDEBUG -DUNDEFINED -DDRIVER -fsanitize=fuzzer {flags}"));
    seeded_with(&workspace, b"oi");
    let expected = marks("checks.c", "undefined");
    let status = fuzz_until(&workspace, |status| {
        expected.iter().all(|each| triggered(status).contains(each))
    });
    // UBSan's report is slow, so the run may be cut, and crash only when it has more time.
    assert!(triggers_by_gauges(&status) + triggers_of(&status, "rerunning") >= 1, "{status:#}");
    assert_eq!(status["unattributed_crashes"], 0);
}

#[test]
fn ubsans_traps_are_sites() {
    solves_for_undefined_behaviour(Workspace::new(), "-fsanitize=undefined");
}

#[test]
fn ubsans_reports_are_sites_even_without_asan() {
    let checks = "signed-integer-overflow,array-bounds";
    let flags = format!("-fno-sanitize=address -fsanitize={checks} -fno-sanitize-recover={checks}");
    solves_for_undefined_behaviour(Workspace::new(), &flags);
}
