//! The ranking really steers `afl-fuzz`, and learns from it.

use crate::support::*;
use serde_json::Value;
use std::ops::RangeInclusive;

const HARNESS: &str = "-O1 -DDRIVER -fsanitize=fuzzer";
/// On a busy machine, a round may have too few runs to show a share.
const FEWEST_RUNS: f64 = 30_000.0;

fn row(rows: &[Value], line: u64) -> (usize, &Value) {
    let on_line = |(_, row): &(usize, &Value)| {
        row["line"] == line && row["file"].as_str().unwrap().ends_with(".c")
    };
    rows.iter().enumerate().find(on_line).unwrap()
}

/// Only the seed of Ts has targets. Returns AFL++'s output.
pub fn lineage(workspace: Workspace, policy: &str) -> String {
    workspace.build("lineage.c", HARNESS);
    let (share, log) = share(&workspace, b'a'..=b't', b'T', &[("BAYZZER_POLICY", policy)], 0);
    assert!(share > 0.3, "{share}");
    log
}

/// The share of one round's executions that descend from the `chosen` seed, as counted inside the
/// program; and AFL++'s output. The round comes after the `skipped` ones.
fn share(
    workspace: &Workspace,
    others: RangeInclusive<u8>,
    chosen: u8,
    settings: &[(&str, &str)],
    skipped: u64,
) -> (f64, String) {
    workspace.write("tally", [0; 256 * 8]);
    for letter in others.chain([chosen]) {
        workspace.seed([letter; 512]);
    }
    let tally = || {
        let counts = workspace.tally();
        [counts[usize::from(chosen)], counts.iter().sum()].map(|count| count as f64)
    };
    // With inputs of one length and fixed shares, a share of the runs is a share of the time.
    // Some tactics leave too little of a seed for the program to tell its mutants by.
    let mut command = workspace.afl_fuzz("-t 2000 -g 512 -G 512 -- ./target");
    command.env("TALLY", "tally").env("BAYZZER_WITHOUT", "yields,headroom,reaching,tactics");
    let mut fuzzer = workspace.start(command.envs(settings.iter().copied()));
    let is_newest = |status: &Value| status["policy"] == "newest";
    let begun = fuzzer.wait_for(|status| {
        (status["stage"] == "exploit" || is_newest(status))
            && status["rounds"].as_u64() >= Some(skipped)
    });
    let before = tally();
    let status = fuzzer.wait_for(|status| {
        let waited = status["seconds"].as_f64() > begun["seconds"].as_f64().map(|then| then + 3.0);
        let is_over = status["rounds"].as_u64() > begun["rounds"].as_u64();
        (is_over || (is_newest(status) && waited)) && tally()[1] > before[1] + FEWEST_RUNS
    });
    let after = tally();
    assert_eq!(status["problems"], serde_json::json!([]));
    ((after[0] - before[0]) / (after[1] - before[1]), fuzzer.log())
}

/// All thirteen seeds have targets and there is no finding, so only the ranking can single one out.
#[test]
fn the_ranking_sends_exploitation_to_the_risky_site_and_the_control_does_not() {
    let [ranked, unranked] = ["bayes", "newest"].map(|policy| {
        let workspace = Workspace::new();
        workspace.build("rivals.c", HARNESS);
        share(&workspace, b'a'..=b'l', b'R', &[("BAYZZER_POLICY", policy)], 0).0
    });
    // Exploring has half of the time, and gives it to the other seeds.
    assert!(ranked > 0.2 && ranked > 3.0 * unranked, "{ranked} {unranked}");
}

#[test]
fn a_finding_outweighs_a_riskier_site_after_it_has_survived_a_round() {
    let [first, evidence] = ["first", "evidence"].map(|role| {
        let workspace = Workspace::new();
        workspace.build("rivals.c", HARNESS);
        workspace.write("list", format!("rivals.c:{}", line_of("rivals.c", "plain")));
        workspace.command("bayzzer analyze target --findings list").succeeds();
        share(&workspace, b'R'..=b'R', b'P', &[("BAYZZER_FINDINGS", role)], 1).0
    });
    assert!(first > 0.5 && evidence > 0.5, "{first} {evidence}");
}

#[test]
fn the_papers_algorithm_exploits_the_seed_with_targets() {
    let workspace = Workspace::new();
    workspace.build("lineage.c", HARNESS);
    let (share, _) = share(&workspace, b'a'..=b't', b'T', &[("BAYZZER_WITHOUT", "all")], 0);
    assert!(share > 0.5, "{share}");
}

#[test]
fn putting_findings_first_needs_some() {
    let workspace = Workspace::new();
    workspace.build("siblings.c", "-O1").seed("12");
    let mut command = workspace.afl_fuzz("-V 5 -- ./target");
    assert_contains(&command.env("BAYZZER_FINDINGS", "first").refuses(), &["--findings", "unset"]);
}

#[test]
fn the_other_policies_steer_too() {
    lineage(Workspace::new(), "fishfuzz");
    lineage(Workspace::new(), "random");
}

#[test]
fn a_trigger_lifts_its_sibling_in_the_live_ranking() {
    lifts_a_sibling(Workspace::new());
}

pub fn lifts_a_sibling(workspace: Workspace) {
    workspace.build("siblings.c", "-O1 -DPERSISTENT").seed([0, 0]);
    let [sibling, stranger] = ["sibling", "stranger"].map(|name| line_of("siblings.c", name));
    let probability = |rows: &[Value], line| row(rows, line).1["probability"].as_f64().unwrap();
    let prior = workspace.rank("target");
    assert_eq!(probability(&prior, sibling), probability(&prior, stranger));

    let mut live = Vec::new();
    workspace.fuzz_until("-t 2000 -- ./target", |_| {
        live = workspace.rank("out");
        live[0]["evidence"] == true && live.iter().all(|row| row["evidence"] != false)
    });
    assert_eq!(live[0]["line"], marks("siblings.c", "fault")[0].0);
    assert!(row(&live, sibling).0 < row(&live, stranger).0);
    assert!(probability(&live, sibling) > 2.0 * probability(&live, stranger));
}

#[test]
fn a_failed_target_is_tried_again_after_a_few_rounds() {
    retries_a_failed_target(Workspace::new());
}

pub fn retries_a_failed_target(workspace: Workspace) {
    workspace.build("framed.c", "-O1 -DPERSISTENT").seed("12345678");
    // This also settles the analysis, which SVF would otherwise replace on the way.
    let priors = workspace.rank("target");
    let mut fuzzer = workspace.start(&mut workspace.afl_fuzz("-- ./target"));

    let mut failed = None;
    fuzzer.wait_for(|_| {
        failed = workspace
            .rank("out")
            .into_iter()
            .find(|row| row["evidence"] == false && row["attempts"] == 1);
        failed.is_some()
    });
    let failed = failed.unwrap();
    let prior = priors.into_iter().find(|row| row["site"] == failed["site"]);
    let [now, before] = [&failed, &prior.unwrap()].map(|row| row["probability"].as_f64().unwrap());
    assert!(0.0 < now && now < before / 2.0, "{now} {before}");
    let current =
        || workspace.rank("out").into_iter().find(|row| row["site"] == failed["site"]).unwrap();

    fuzzer.wait_for(|_| current()["evidence"].is_null());
    let attempts = current()["attempts"].as_u64();
    fuzzer.stop_when(|_| current()["attempts"].as_u64() > attempts);
}

/// FrameShift writes its entry's length fields into whatever we hand over, at their old offsets.
#[test]
fn frameshift_overflows_no_buffer_with_a_short_input_of_ours() {
    let workspace = Workspace::new();
    let long = [&[0; 3900][..], &[40], &[b'y'; 40], b"abcdefghijklmnopqrstu"].concat();
    workspace.build("framed.c", "-O1 -DPERSISTENT").seed(&long).seed("12345678");
    let asan_afl = tool("asan-afl").join("afl-fuzz");
    let mut fields_found = 0;
    for seed in 1..=6 {
        let mut command = workspace.command("env");
        command
            .arg(&asan_afl)
            .args("-i in -o out -M main -z -V 2 -s".split(' '))
            .arg(seed.to_string())
            .args(["--", "./target"]);
        command
            .env("AFL_CUSTOM_MUTATOR_LIBRARY", "libbayzzer.so")
            .env("AFL_FRAMESHIFT_MAX_OVERHEAD", "1");
        let log = command.env("ASAN_OPTIONS", "abort_on_error=1:detect_leaks=0").succeeds();
        fields_found += log.split("found=").skip(1).filter(|rest| !rest.starts_with('0')).count();
        assert!(workspace.status()["steered_executions"].as_u64() > Some(0));
    }
    assert!(fields_found > 0, "FrameShift never found the length field");
}
