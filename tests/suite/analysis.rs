//! Sites, facts, distances and the analysis file of real binaries.

use crate::support::*;
use bayzzer::analysis::Analysis;
use serde_json::Value;
use std::{
    collections::{BTreeSet, HashSet},
    fs,
};

fn names(rows: &[Value]) -> BTreeSet<String> {
    rows.iter().map(|row| row["site"].to_string()).collect()
}

/// The sites that the emitted facts connect to `Source.facts`.
pub fn sites_reached_from_input(workspace: &Workspace, back_end: &str) -> Vec<Value> {
    let summary = workspace
        .command(&format!(
            "bayzzer analyze target --value-flow {back_end} --emit-facts facts --json"
        ))
        .json();
    assert_eq!(summary["value_flow"], back_end);
    fs::copy(workspace.path("facts/Source.facts"), workspace.path("facts/Input.facts")).unwrap();
    let tainted: Vec<_> = workspace
        .rank("--facts facts")
        .into_iter()
        .filter(|row| row["probability"].as_f64() > Some(1e-100))
        .collect();
    let tainted = names(&tainted);
    workspace
        .rank("target")
        .into_iter()
        .filter(|row| tainted.contains(&row["site"].to_string()))
        .collect()
}

fn lines(rows: &[Value]) -> HashSet<u64> {
    rows.iter().map(|row| row["line"].as_u64().unwrap()).collect()
}

pub fn finds_the_flows(workspace: Workspace, back_end: &str) {
    for level in ["-O0", "-O1", "-O2"] {
        let reached = lines(&sites_reached_from_input(workspace.build("flows.c", level), back_end));
        let lines = lines(&workspace.rank("target"));
        let missed: Vec<_> = marks("flows.c", "flow")
            .into_iter()
            .filter(|(line, _)| !reached.contains(line))
            .collect();
        assert_eq!(missed, [], "{level}");
        for (line, name) in marks("flows.c", "unrelated") {
            // SVF merges a heap object's fields where it cannot tell the object's type.
            let is_merged = (back_end, name.as_str()) == ("svf", "other field");
            assert!(
                lines.contains(&line) && (is_merged || !reached.contains(&line)),
                "{name} at {level}"
            );
        }
    }
}

#[test]
fn the_built_in_graph_finds_ten_flows_and_no_unrelated_one() {
    finds_the_flows(Workspace::new(), "builtin");
}

#[test]
fn every_check_of_asan_is_a_site() {
    let workspace = Workspace::new();
    let script = "bayzzer-cc -O0 \"$PROGRAMS/flows.c\" -o target
        bayzzer-cc -O0 \"$PROGRAMS/flows.c\" -S -emit-llvm -o - | grep -cE 'call .*@__asan_(report_|mem)'";
    let checks: usize = workspace.shell(script).succeeds().trim().parse().unwrap();
    let rows = workspace.rank("target");
    let count = |operations: &[&str]| {
        rows.iter().filter(|row| operations.iter().any(|each| row["operation"] == *each)).count()
    };
    assert_eq!(count(&["load", "store", "memcpy", "memset"]), checks);
    assert_eq!(count(&["strlen", "atoi", "fread", "read"]), 5);

    workspace.write("none.txt", "fun: nothing\n");
    let script = "AFL_LLVM_ALLOWLIST=none.txt bayzzer-cc -O0 \"$PROGRAMS/flows.c\" -o target";
    workspace.shell(script).succeeds();
    assert_eq!(names(&workspace.rank("target")), names(&rows), "without AFL++'s counters");
}

#[test]
fn emitted_facts_rank_like_the_binary() {
    let workspace = Workspace::new();
    let summary = workspace
        .build("flows.c", "-O1")
        .command("bayzzer analyze target --emit-facts facts --json")
        .json();
    let pairs = |rows: Vec<Value>| {
        rows.iter()
            .map(|row| format!("{} {}", row["site"], row["probability"]))
            .collect::<BTreeSet<_>>()
    };
    let from_binary = pairs(workspace.rank("target"));
    assert_eq!(summary["sites"], from_binary.len());
    assert_eq!(pairs(workspace.rank("--facts facts")), from_binary);

    let inputs: HashSet<_> =
        workspace.read("facts/Input.facts").lines().map(str::to_owned).collect();
    assert!(
        workspace
            .read("facts/Flow.facts")
            .split(['\t', '\n'])
            .all(|variable| variable.is_empty() || inputs.contains(variable))
    );
}

#[test]
fn the_same_binary_gives_the_same_analysis_even_moved_and_stripped() {
    let workspace = Workspace::new();
    workspace.build("flows.c", "-O2");
    let script = "bayzzer analyze target; mv target.bayzzer first
        bayzzer analyze target; cmp first target.bayzzer
        strip target -o moved; bayzzer analyze moved; cmp first moved.bayzzer";
    workspace.shell(script).succeeds();
}

#[test]
fn site_names_survive_edits_elsewhere_and_a_stale_analysis_is_noticed() {
    let workspace = Workspace::new();
    let source = fs::read_to_string(root().join("tests/programs/flows.c")).unwrap();
    workspace
        .write("one/flows.c", &source)
        .command("bayzzer-cc -O2 one/flows.c -o target")
        .succeeds();
    let before = workspace.rank("target");
    assert_eq!(workspace.command("bayzzer rank target").output().unwrap().stderr, b"");

    let edited = format!("int added(int *values) {{\n  return values[1];\n}}\n{source}");
    workspace
        .write("two/flows.c", edited)
        .command("bayzzer-cc -O2 two/flows.c -o target")
        .succeeds();
    let notice = workspace.command("bayzzer rank target").output().unwrap().stderr;
    assert_contains(&String::from_utf8(notice).unwrap(), &["stale"]);
    let (added, kept): (Vec<_>, Vec<_>) =
        workspace.rank("target").into_iter().partition(|row| row["function"] == "added");
    assert_eq!((added.len(), &added[0]["line"]), (1, &2.into()));
    assert_eq!(names(&kept), names(&before));
}

#[test]
fn distances_go_through_indirect_calls() {
    let workspace = Workspace::new();
    workspace.build("flows.c", "-O1").command("bayzzer analyze target").succeeds();
    let program = Analysis::load(&workspace.path("target.bayzzer")).unwrap().program;
    let function = |name| function_named(&program, name);
    let from_dispatcher = program.calls.nearest([(function("dispatched"), ())]);
    assert_eq!(from_dispatcher[function("first_handler").index()].unwrap().distance, 1);
    assert_eq!(from_dispatcher[function("recall").index()], None);
}
