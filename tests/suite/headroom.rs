//! Work on single sites: gauges, the closest inputs, solving, and the relatives of a trigger.

use crate::{reports::Browser, support::*};
use serde_json::{Value, json};
use std::fs;

const HARNESS: &str = "-O1 -DDRIVER -fsanitize=fuzzer";

/// Fuzzes until every line of `bounds.c` with that label is triggered.
fn triggers(workspace: &Workspace, label: &str, without: &str) -> Value {
    triggers_under("", workspace, label, without)
}

fn triggers_under(options: &str, workspace: &Workspace, label: &str, without: &str) -> Value {
    let mut command = workspace.afl_fuzz(&format!("{options} -t 2000 -- ./target"));
    // AFL++ sees no coverage in the parsers, and would trim the seeds to nonsense.
    command.env("AFL_DISABLE_TRIM", "1").env("BAYZZER_WITHOUT", without);
    workspace.start(&mut command).stop_when(|status| {
        let found = triggered(status);
        marks("bounds.c", label).iter().all(|(line, _)| found.iter().any(|(each, _)| each == line))
    })
}

pub fn solves_for_bounds(workspace: Workspace) {
    workspace
        .build("bounds.c", HARNESS)
        .seed("S\0\x01\0\x02\0\x03\0\x04\0\x05\0\x06")
        .seed("D1200");
    workspace.seed("Ca,a,a,").seed("U\x05\0\0\0").seed("Tttt").seed("L\0\x04abcd");
    let status = triggers(&workspace, "solved", "copying");
    assert!(triggers_of(&status, "solving") >= 4, "{status:#}");
}

#[test]
fn values_counts_and_lengths_are_solved_for_in_every_kind_of_object() {
    solves_for_bounds(Workspace::new());
}

#[test]
fn a_length_is_found_in_a_long_input_without_probing() {
    let workspace = Workspace::new();
    let seed = [b"M", &[7; 2999][..], &1234u32.to_le_bytes(), &[7; 2000]].concat();
    workspace.build("bounds.c", HARNESS).seed(seed);
    assert!(triggers_of(&triggers(&workspace, "copied", "solving"), "solving") >= 1);
}

#[test]
fn an_input_is_cut_together_with_the_lengths_that_count_it() {
    let workspace = Workspace::new();
    let seed = [b"E", &3009u32.to_le_bytes()[..], &3000u32.to_be_bytes(), &[7; 3000]].concat();
    workspace.build("bounds.c", HARNESS).seed(seed);
    assert!(triggers_of(&triggers(&workspace, "cut", "solving,reaching"), "solving") >= 1);
}

#[test]
fn the_closest_inputs_climb_where_nothing_can_be_solved() {
    let workspace = Workspace::new();
    workspace.build("bounds.c", HARNESS).seed([b'K'; 25]);
    // With one length, the time does not depend on which other lengths are kept first.
    let status = triggers_under("-g 25 -G 25", &workspace, "kept", "solving,copying");
    assert!(triggers_of(&status, "closing") >= 1);
}

#[test]
fn a_trigger_is_the_seed_for_the_fault_behind_it() {
    let workspace = Workspace::new();
    workspace.build("bounds.c", HARNESS).seed("xx").seed(format!("R\0{}", "0123456789".repeat(20)));
    assert_eq!(triggers_of(&triggers(&workspace, "spread", "headroom"), "relatives"), 1);
}

#[test]
fn a_near_miss_is_shown_with_its_input_and_outlasts_a_resume() {
    const WORDS: &str = "3 bytes from the end of a 4,096-byte heap object";
    let line = line_of("bounds.c", "safe");
    let miss_in = |status: &Value| {
        let is_it = |miss: &&Value| miss["line"] == line && miss["description"] == WORDS;
        items(&status["near_misses"]).iter().find(is_it).cloned()
    };
    let workspace = Workspace::new();
    workspace.build("bounds.c", HARNESS).seed("N\x09\0\0\0");
    let mut command = workspace.afl_fuzz("-t 2000 -- ./target");
    let fuzzer = workspace.start(command.env("AFL_DISABLE_TRIM", "1"));
    let status = fuzzer.stop_when(|status| miss_in(status).is_some());
    let miss = miss_in(&status).unwrap();
    crate::watching::assert_shows(&workspace, &["Near misses", WORDS]);
    let facts = ["room", "edge", "size", "region"].map(|field| &miss[field]);
    assert_eq!(json!(facts), json!([3, "end", 4096, "heap"]));
    let input = text(&miss["input"]);
    assert_eq!(fs::read(input).unwrap()[..5], *b"N\xfc\x0f\0\0");

    for command in ["status out --details", &format!("explain out bounds.c:{line}")] {
        let printed = workspace.command(&format!("bayzzer {command}")).succeeds();
        assert_contains(&printed, &[WORDS, input]);
    }
    workspace.command("bayzzer report out --quick --html page.html").succeeds();
    let mut browser = Browser::open(&workspace.path("page.html"));
    assert_contains(&browser.texts("#near td").join("\n"), &[WORDS, input]);

    workspace.afl_fuzz("-V 1 -t 2000 -- ./target").env("AFL_AUTORESUME", "1").succeeds();
    assert_eq!(miss_in(&workspace.status()), Some(miss));
}
