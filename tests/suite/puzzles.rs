//! Kinds of fault that need a mechanism of their own.

use crate::support::*;
use serde_json::Value;

/// Fuzzes until every line of `puzzles.c` with that label is triggered.
fn solve(label: &str, seeds: &[&[u8]]) -> Value {
    let workspace = Workspace::new();
    workspace.build("puzzles.c", "-O1 -DDRIVER -fsanitize=fuzzer");
    seeds.iter().for_each(|seed| _ = workspace.seed(seed));
    let mut command = workspace.afl_fuzz("-t 2000 -- ./target");
    // AFL++ has a search for lengths too.
    command.env("AFL_DISABLE_TRIM", "1").env("AFL_FRAMESHIFT_DISABLE", "1");
    workspace.start(&mut command).stop_when(|status| {
        let found = triggered(status);
        marks("puzzles.c", label).iter().all(|(line, _)| found.iter().any(|(at, _)| at == line))
    })
}

#[test]
fn bounds_of_megabytes_are_solved_for_through_scales_products_and_sums() {
    let status = solve("large", &[b"T1200", b"F77", b"L12", b"P\0\x02\0\x03\0\x04"]);
    assert!(triggers_of(&status, "solving") >= 2, "{status:#}");
}

#[test]
fn an_inner_block_grows_with_all_the_lengths_around_it() {
    let block = |tag: u8, body: &[u8]| [&[tag, 0, body.len() as u8][..], body].concat();
    let around = |inner: Vec<u8>| block(b'B', &[inner, block(b'e', b"done")].concat());
    let status = solve("framed", &[&around(around(around(block(b'n', b"a short name"))))]);
    assert!(status["by_task"]["framing"]["executions"].as_u64() > Some(0), "{status:#}");
}

#[test]
fn a_keyword_that_no_comparison_shows_is_taken_from_the_program() {
    let status = solve("keyword", &[b"K\0some text"]);
    // The keyword may come last, and so trigger at once; or come first, and be kept.
    let finds = ["entries", "triggers"].map(|kind| &status["by_tactic"]["literal"][kind]);
    assert!(finds.iter().any(|count| count.as_u64() > Some(0)), "{status:#}");
}

#[test]
fn a_magic_number_is_solved_for_where_only_a_returned_value_leads_on() {
    let status = solve("returned", &[b"R and a header"]);
    assert_eq!(triggers_of(&status, "turning"), 1, "{status:#}");
}

#[test]
fn a_flagged_use_is_joined_with_the_steps_that_free_its_object() {
    let workspace = Workspace::new();
    workspace.build("puzzles.c", "-O1 -DDRIVER -fsanitize=fuzzer");
    workspace.seed("Sf.r.e.e.d.").seed("S.u.s.e.r.s");
    let line = marks("puzzles.c", "stale")[0].0;
    workspace.write("line", format!("puzzles.c:{line}"));
    workspace.command("bayzzer analyze target --value-flow builtin --findings line").succeeds();
    let mut command = workspace.afl_fuzz("-t 2000 -- ./target");
    let fuzzer = workspace.start(command.env("BAYZZER_WITHOUT", "reaching"));
    let status = fuzzer.stop_when(|status| triggered(status).iter().any(|&(at, _)| at == line));
    assert!(triggers_of(&status, "varying") >= 1, "{status:#}");
}
