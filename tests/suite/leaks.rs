//! Among thousands of inputs, each leak is found, with an input that shows it, in few processes.

use crate::support::*;
use std::{collections::BTreeSet, fs};

const HARNESS: &str = "-O1 -fsanitize=fuzzer";
/// The letter that leaks, and the function that has it leak.
const LEAKS: [(char, &str); 7] = [
    ('c', "common"),
    ('r', "rare"),
    ('m', "masked"),
    ('o', "ring"),
    ('s', "shallow"),
    ('t', "in_a_thread"),
    ('p', "prepare"),
];

/// One input in ten has the first of `letters`, and one in all has each other. Says how many
/// processes it took to find their leaks.
fn starts_to_find(workspace: &Workspace, letters: &str, leaks_at_start: bool) -> usize {
    for number in 0..2000 {
        let rare = letters.chars().nth(number / 251).filter(|_| number % 251 == 0);
        let letter = rare.or(letters.chars().next().filter(|_| number % 10 == 0)).unwrap_or('x');
        workspace.write(&format!("corpus/{number:04}"), format!("{letter}{number}"));
    }
    let mut replay = workspace.command("bayzzer replay ./target corpus --json --timeout 60");
    replay.env("STARTS", workspace.path("starts")).envs(leaks_at_start.then_some(("ALWAYS", "1")));
    let mut found = BTreeSet::new();
    for leak in items(&replay.json()["leaks"]) {
        let mut functions = items(&leak["frames"]).iter().map(|frame| text(&frame["function"]));
        let function = functions.find(|&name| name != "allocate").unwrap().to_owned();
        let letter = char::from(fs::read(text(&leak["input"])).unwrap()[0]);
        found.insert((if function == "at_the_start" { '-' } else { letter }, function));
    }
    let own = LEAKS.into_iter().filter(|(letter, _)| letters.contains(*letter));
    let expected = own.chain(leaks_at_start.then_some(('-', "at_the_start")));
    assert_eq!(found, expected.map(|(letter, name)| (letter, name.to_owned())).collect());
    workspace.read("starts").len()
}

#[test]
fn each_leak_costs_about_one_process() {
    let starts = starts_to_find(Workspace::new().build("leaks.c", HARNESS), "crmost", false);
    assert!(starts < 20, "halving takes over 100: {starts}");
}

#[test]
fn a_ring_that_many_inputs_leak_is_not_run_alone_for_each() {
    let starts = starts_to_find(Workspace::new().build("leaks.c", HARNESS), "or", false);
    assert!(starts < 20, "{starts}");
}

#[test]
fn without_frame_pointers_no_leak_hides_another() {
    let flags = format!("{HARNESS} -fomit-frame-pointer");
    let starts = starts_to_find(Workspace::new().build("leaks.c", &flags), "crmost", false);
    assert!(starts < 20, "{starts}");
}

#[test]
fn a_block_from_before_the_inputs_is_traced_by_halving() {
    let starts = starts_to_find(Workspace::new().build("leaks.c", HARNESS), "scp", true);
    assert!(starts < 100, "{starts}");
}

#[test]
fn a_released_binarys_leaks_are_found_too() {
    let mut workspace = Workspace::with(Toolchain::released("a612cbf"));
    workspace.build("leaks.c", HARNESS);
    workspace.toolchain = Toolchain::bundled();
    let starts = starts_to_find(&workspace, "crms", false);
    assert!(starts < 200, "{starts}");
}

#[test]
fn a_programs_name_is_not_taken_for_a_part_of_the_report() {
    let workspace = Workspace::new();
    workspace.build("leaks.c", HARNESS).write("input", "r");
    let script = "mv target 'a leak of ours'; STARTS=starts bayzzer replay ./a*ours input --json";
    assert_eq!(workspace.shell(script).json()["leaks"][0]["frames"][1]["function"], "rare");
}

#[test]
fn optimised_code_has_whole_stacks_of_a_block() {
    let workspace = Workspace::new();
    let source = "#define APART __attribute__((noinline, disable_tail_calls)) void
        char *volatile block;
        APART take(void) { block = malloc(1); }
        APART give(void) { free(block); }
        APART begin(void) { take(); }
        APART end(void) { give(); }
        int main(void) { getchar(), begin(), end(); return *block; }";
    workspace.compile("-O2", source).write("input", "x");
    let report = workspace.command("bayzzer replay ./target input --json").json();
    let stack = |name: &str| {
        Vec::from_iter(items(&report["faults"][0][name]).iter().map(|it| text(&it["function"])))
    };
    assert_eq!(stack("allocated_at"), ["take", "begin", "main"]);
    assert_eq!(stack("freed_at"), ["give", "end", "main"]);
}
