//! The policy `sastfuzz`: its algorithms by hand, and then under real `afl-fuzz`.

use crate::support::*;
use bayzzer::{
    findings::{Flag, FlagId},
    papers::sastfuzz::*,
    program::{Block, BlockId, BranchId, Callee, ControlFlow, FileId, FunctionId},
    steer::{Config, SeedId, StageLengths},
};
use serde_json::Value;
use std::time::Duration;

fn letter(state: &FlagState) -> char {
    format!("{:?}", state.activity).to_lowercase().remove(0)
}

#[test]
fn an_unreached_target_follows_the_papers_trace() {
    let mut states = [FlagState::new(1.0)];
    let mut step = |hits: u32| {
        let before = letter(&states[0]);
        (0..hits).for_each(|_| states[0].hit(1));
        end_interval(&mut states, 1000);
        before
    };
    assert_eq!([0; 12].map(&mut step).iter().collect::<String>(), "apappapppapp");
    // One hit, and the pauses start again from one interval.
    assert_eq!([1, 0, 0, 0, 0, 0, 0].map(&mut step).iter().collect::<String>(), "papappa");
}

#[test]
fn thresholds_follow_the_share_of_the_unfinished_score() {
    assert_eq!([0.2, 0.6, 1e-9].map(|score| required_hits(1000, score, 1.6)), [125, 375, 1]);
    let mut states = [0.2, 0.6, 0.8].map(FlagState::new);
    let mut interval = |hits: [u32; 3]| {
        for (state, hits) in states.iter_mut().zip(hits) {
            (0..hits).for_each(|_| state.hit(1));
        }
        end_interval(&mut states, 1000);
        states.iter().map(letter).collect::<String>()
    };
    // 125, 375 and 500 are needed; then 429 and 571, and hits add up.
    assert_eq!(interval([125, 374, 499]), "faa");
    assert_eq!(interval([0, 54, 72]), "faf");
    assert_eq!(interval([0, 572, 0]), "fff");
    assert_eq!(interval([0, 0, 0]), "faa", "those from 0.5 up start again");
}

/// ```text
/// main: 0 → 1 → 2 (calls f) → 5 → 0, 6     0 → 3 → 5     1 → 4 → 5
/// f:    7 → 8, 9
/// ```
fn flow() -> ControlFlow {
    let next: [&[u32]; 10] = [&[1, 3], &[2, 4], &[5], &[5], &[5], &[0, 6], &[], &[8, 9], &[], &[]];
    let blocks = (0..).zip(next).map(|(id, next)| Block {
        function: FunctionId(u32::from(id >= 7)),
        next: next.iter().copied().map(BlockId).collect(),
        calls: if id == 2 { vec![FunctionId(1)] } else { vec![] },
        sites: vec![],
        branch: (next.len() > 1).then_some(BranchId(id)),
    });
    let callee = |entry| Callee { entries: vec![BlockId(entry)], choices: vec![] };
    ControlFlow { blocks: blocks.collect(), callees: vec![callee(0), callee(7)], roots: vec![] }
}

#[test]
fn distances_are_harmonic_means_over_the_active_targets() {
    let mut distances = Distances::new(&flow(), [vec![BlockId(8)], vec![BlockId(4)]]);
    let deviation_blocks = |distances: &Distances| {
        (0..10).filter(|&id| distances.is_deviation(BlockId(id))).collect::<Vec<_>>()
    };
    let of = |distances: &Distances, id| {
        distances.of(BlockId(id)).map(|mean| (mean * 1e6).round() / 1e6)
    };
    distances.set_active([true, false]);
    assert_eq!(
        [0, 1, 7, 5].map(|id| of(&distances, id)),
        [Some(13.0), Some(12.0), Some(1.0), None]
    );
    assert_eq!(deviation_blocks(&distances), [0, 1, 7], "the way round the loop does not count");
    assert_eq!(distances.deviations(&[0, 1, 4, 5, 6].map(BlockId)), [BlockId(1)]);
    assert_eq!(distances.deviations(&[0, 1, 2, 3, 5, 7, 9].map(BlockId)), [BlockId(7)]);

    distances.set_active([true, true]);
    // 2 / (1/13 + 1/2) and 2 / (1/12 + 1/1).
    assert_eq!([0, 1].map(|id| of(&distances, id)), [Some(3.466667), Some(1.846154)]);
    assert_eq!(deviation_blocks(&distances), [0, 7]);

    distances.set_active([false, true]);
    assert_eq!([0, 1, 7].map(|id| of(&distances, id)), [Some(2.0), Some(1.0), None]);
}

#[test]
fn the_nearest_seed_gets_the_energy_until_its_target_is_paused() {
    let flag =
        Flag { file: FileId(0), line: 1, blocks: vec![BlockId(8)], sites: vec![], score: 0.4 };
    let config = Config { first_interval: Some(Duration::from_secs(100)), ..Config::default() };
    let mut director = Director::new(config, &flow(), &[flag], Duration::ZERO);
    // They turn away at block 0; at 1; and, in two rounds of the loop, at 7 alone.
    for (seed, run) in (0..).zip([&[0, 3, 5, 6][..], &[0, 1, 4, 5, 6], &[0, 1, 2, 3, 5, 6, 7, 9]]) {
        director.measured(
            SeedId(seed),
            1,
            &Vec::from_iter(run.iter().copied().map(BlockId)),
            vec![],
        );
    }
    let plan = |director: &mut Director, seconds| {
        director.tick(Duration::from_secs(seconds));
        director.plan(Duration::from_secs(seconds))
    };

    let nearest = |mutants| [Job { seed: SeedId(2), mutants, obstacles: vec![BranchId(7)] }];
    assert_eq!(plan(&mut director, 99), nearest(32 * 256));
    assert_eq!(
        [0, 1, 2].map(|seed| director.distance(SeedId(seed)).unwrap().round()),
        [13.0, 12.0, 1.0]
    );
    director.weigh(BranchId(7), 8);
    assert_eq!(director.distance(SeedId(2)), Some(4.0));

    assert_eq!(plan(&mut director, 101), []);
    director.take_staleness();
    director.count(&[FlagId(0)], 1);
    assert!(director.take_staleness(), "a hit ends exploration at once");
    assert_eq!(plan(&mut director, 102), nearest(32 * 256));
}

#[test]
fn energy_anneals_and_intervals_grow() {
    assert_eq!([0.0, 1.0].map(|distance| energy_factor(distance, 0.0)), [1.0, 1.0]);
    // After one cooling time T is 0.05, so p is 0.975 for the nearest seed.
    assert!((energy_factor(0.0, 1.0) - 2f64.powf(4.75)).abs() < 1e-9);
    assert_eq!(
        [0.0, 0.5, 1.0].map(|distance| energy_factor(distance, 99.0)),
        [32.0, 1.0, 1.0 / 32.0]
    );
    assert_eq!([0, 2, 3, 8, 500].map(difficulty), [1.0, 1.0, 2.0, 4.0, 8.0]);

    let hours = |count: u64| Duration::from_secs(3600 * count);
    assert_eq!(
        [0, 1, 7].map(|age| interval(StageLengths::Paper, hours(age), None).as_secs()),
        [3600, 3750, 4050]
    );
    assert_eq!(interval(StageLengths::Growing, hours(0), None).as_secs(), 6);
    assert_eq!(
        interval(StageLengths::Growing, hours(3), Some(Duration::from_secs(300))).as_secs(),
        600
    );
}

fn decoys(flagged: &[&str]) -> Workspace {
    let workspace = Workspace::new();
    workspace.build("decoys.c", "-O1 -DDRIVER -fsanitize=fuzzer").write("tally", [0; 256 * 8]);
    for letter in (b'a'..=b't').chain(*b"FTIU") {
        workspace.seed([&[letter][..], &[1; 63]].concat());
    }
    let lines: Vec<_> =
        flagged.iter().map(|site| format!("decoys.c:{}", line_of("decoys.c", site))).collect();
    workspace.write("list", lines.join("\n"));
    workspace.command("bayzzer analyze target --value-flow builtin --findings list").succeeds();
    workspace
}

fn block<'a>(status: &'a Value, site: &str) -> &'a Value {
    items(&status["flagged"])
        .iter()
        .find(|block| block["line"] == line_of("decoys.c", site))
        .unwrap()
}

/// How many times as often a branch ran as the decoys did on average, between two tallies.
fn lead(before: &[u64], after: &[u64], letter: u8) -> f64 {
    let runs = |letter: u8| (after[usize::from(letter)] - before[usize::from(letter)]) as f64;
    runs(letter) / ((b'a'..=b't').map(runs).sum::<f64>() / 20.0)
}

#[test]
fn false_unreachable_true_and_unflagged_each_meet_their_fate() {
    let workspace = decoys(&["false", "impossible", "true"]);
    let mut command = workspace.afl_fuzz("-t 2000 -- ./target");
    command
        .env("TALLY", "tally")
        .env("BAYZZER_POLICY", "sastfuzz")
        .env("BAYZZER_INTERVAL_SECONDS", "1");
    let (mut pauses, mut stages) = (vec![0], Vec::new());
    let status = workspace.start(&mut command).stop_when(|status| {
        pauses.extend(block(status, "impossible")["pause"].as_u64());
        stages.push(status["stage"].clone());
        let has_seen = |stage: &str| stages.contains(&stage.into());
        confirmed(status, 2)
            && has_seen("exploit")
            && has_seen("explore-within-functions")
            && pauses.last() >= Some(&3)
            && block(status, "false")["state"] == "finished"
    });
    pauses.dedup();
    assert!(pauses.is_sorted() && pauses.len() > 2, "{pauses:?}");
    assert_eq!(block(&status, "impossible")["hits"], 0);
    assert_eq!(block(&status, "true")["state"], "triggered");
    assert!(status["by_tactic"]["stretch"]["executions"].as_u64() > Some(0), "it has the tactics");
    let lines: Vec<_> = triggered(&status).into_iter().map(|(line, _)| line).collect();
    assert_eq!(lines, ["true", "unflagged"].map(|site| line_of("decoys.c", site)));

    let resumed = workspace
        .start(command.env("AFL_AUTORESUME", "1"))
        .stop_when(|now| now["executions"].as_u64() > status["executions"].as_u64());
    assert!(block(&resumed, "impossible")["pause"].as_u64() >= Some(3));
}

#[test]
fn the_flagged_branch_gets_several_times_the_executions_of_a_decoy() {
    for policy in ["sastfuzz", "bayes"] {
        let workspace = decoys(&["false"]);
        let mut command = workspace.afl_fuzz("-t 2000 -- ./target");
        command.env("TALLY", "tally").env("BAYZZER_POLICY", policy);
        let mut fuzzer = workspace.start(&mut command);
        // Exploration ignores findings, and its share of the executions depends on the machine's load.
        fuzzer.wait_for(|status| status["stage"] == "exploit");
        let before = workspace.tally();
        fuzzer.stop_when(|status| status["rounds"].as_u64() >= Some(1));
        let lead = lead(&before, &workspace.tally(), b'F');
        assert!(lead > 3.0, "{policy}: {lead}");
    }
}

#[test]
fn the_policy_needs_findings() {
    let workspace = Workspace::new();
    workspace.build("siblings.c", "-O1").seed("12");
    let mut command = workspace.afl_fuzz("-V 5 -- ./target");
    assert_contains(
        &command.env("BAYZZER_POLICY", "sastfuzz").refuses(),
        &["needs findings", "--findings"],
    );
}
