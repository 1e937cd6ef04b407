//! Each thing that Bayzzer adds to the paper's algorithm, on a program made to show it.

use crate::support::*;
use serde_json::Value;
use std::fs;

const HARNESS: &str = "-O1 -DDRIVER -fsanitize=fuzzer";

/// Runs a new campaign for one round, and returns its status and the program's tally.
fn campaign(workspace: &Workspace, settings: &[(&str, &str)]) -> (Value, Vec<u64>) {
    let _ = fs::remove_dir_all(workspace.path("out"));
    let mut command = workspace.write("tally", [0; 256 * 8]).afl_fuzz("-z -t 2000 -- ./target");
    command.env("TALLY", "tally").envs(settings.iter().copied());
    // So that AFL++'s share is all havoc.
    command.env("AFL_DISABLE_TRIM", "1").env("AFL_FRAMESHIFT_DISABLE", "1");
    let status =
        workspace.start(&mut command).stop_when(|status| status["rounds"].as_u64() >= Some(1));
    (status, workspace.tally())
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn every_seed_gets_turns_and_crashes_are_counted() {
    let workspace = Workspace::new();
    workspace.build("spending.c", HARNESS).seed([b'a'; 64]);
    (b'b'..=b'h').chain([b'C']).for_each(|letter| _ = workspace.seed([letter; 2048]));
    let (status, tally) = campaign(&workspace, &[]);
    // AFL++ itself sets all but the shortest aside, as they have one path.
    assert!((b'a'..=b'h').all(|letter| tally[usize::from(letter)] >= 64), "{tally:?}");
    assert!(number(&status["by_spender"]["exploitation"]["crashes"]) > 0.0);
}

#[test]
fn tactics_reach_limits_to_which_no_coverage_leads() {
    let workspace = Workspace::new();
    workspace.build("limits.c", HARNESS).seed("(ab,cd)=12;");
    // AFL++ sees no coverage in the parser, and would trim the seed to nonsense.
    let mut command = workspace.afl_fuzz("-t 2000 -- ./target");
    let fuzzer = workspace.start(command.env("AFL_DISABLE_TRIM", "1"));
    let status = fuzzer.stop_when(|status| confirmed(status, 3));
    for (_, tactic) in marks("limits.c", "fault") {
        assert!(status["by_tactic"][&tactic]["triggers"].as_u64() >= Some(1), "{status:#}");
    }
    assert!(!workspace.command("bayzzer status out").succeeds().contains("Seeds chosen by"));
    let text = workspace.command("bayzzer status out --details").succeeds();
    assert_contains(&text, &["Seeds chosen by", "exploration", "new crash sites", "renumber"]);
}

fn risk(rows: &[Value], site: &str) -> Value {
    let line = line_of("risks.c", site);
    let is_there =
        |row: &&Value| row["line"] == line && row["file"].as_str().unwrap().ends_with(".c");
    rows.iter().find(is_there).unwrap().clone()
}

#[test]
fn traits_set_the_prior_and_failure_counts_by_its_executions() {
    let workspace = Workspace::new();
    workspace.build("risks.c", HARNESS).seed("aRRa").seed("abcdefgh");
    let prior = workspace.rank("target");
    let probability = |rows: &[Value], site| number(&risk(rows, site)["probability"]);
    assert!(probability(&prior, "copy") > 20.0 * probability(&prior, "field"));
    assert_contains(&risk(&prior, "copy")["traits"].to_string(), &["store", "cursor", "unguarded"]);
    assert_contains(&risk(&prior, "field")["traits"].to_string(), &["field", "repeated"]);
    assert_eq!(risk(&prior, "often")["traits"], risk(&prior, "seldom")["traits"]);

    campaign(&workspace, &[("BAYZZER_POLICY", "random")]);
    let after = workspace.rank("out");
    let [often, seldom] =
        ["often", "seldom"].map(|site| probability(&after, site) / probability(&prior, site));
    assert!(0.0 < often && often < seldom && often < 0.5, "{often} {seldom}");
    assert!(
        number(&risk(&after, "often")["executions"])
            > number(&risk(&after, "seldom")["executions"])
    );
}

#[test]
fn weights_are_fitted_to_a_users_campaign() {
    let workspace = Workspace::new();
    workspace.build("risks.c", HARNESS).seed("aRRa").seed("Cabcdef\0");
    workspace.fuzz_until("-t 2000 -- ./target", |status| confirmed(status, 1));
    workspace.command("bayzzer fit out --fresh -o mine").succeeds();
    let ranked = |file: &str| {
        items(&workspace.command("bayzzer rank target --json").env("BAYZZER_WEIGHTS", file).json())
            .to_vec()
    };
    let fitted = ranked("mine");
    assert_eq!(fitted[0]["line"], line_of("risks.c", "copy"));
    assert_ne!(fitted, workspace.rank("target"));
    workspace.write(
        "saved",
        format!("\u{feff}\r\n{}\r\n", workspace.read("mine").replace('\n', " \r\n")),
    );
    assert_eq!(ranked("saved"), fitted);

    for (text, words) in [
        ("version\t1\nbase\t0,5", "bad:2: \"0,5\" is no factor"),
        ("version\t1\nbase\t0.1\nshiny\t2", "bad:3: \"shiny\" is no trait"),
        ("version\t1\nbase\t0.1\nbase\t0.2", "given twice"),
        ("version\t2", "upgrade"),
        ("", "is missing"),
    ] {
        let mut command = workspace.write("bad", text).command("bayzzer rank target");
        assert_contains(&command.env("BAYZZER_WEIGHTS", "bad").refuses(), &[words]);
    }
    let mut misspelt = workspace.afl_fuzz("-V 1 -- ./target");
    assert_contains(&misspelt.env("BAYZZER_WITHOUT", "yields,tactic").refuses(), &["tactics"]);
}

#[test]
fn a_patched_afl_fuzzes_the_chosen_seed_as_its_own_entry() {
    let workspace = Workspace::with(Toolchain::patched());
    let log = crate::steering::lineage(workspace, "bayes");
    let picks = log.split("Fuzzing test case #").skip(1).map(|line| line.split(' ').next());
    let mut turns = std::collections::HashMap::<_, usize>::new();
    picks.for_each(|entry| *turns.entry(entry).or_default() += 1);
    let (most, all) = (turns.values().max().unwrap(), turns.values().sum::<usize>());
    assert!(all > 10 && 5 * most > all, "{turns:?}");
}
