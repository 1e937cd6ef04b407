//! Starting, stopping and resuming, and what goes wrong on the way.

use crate::support::*;
use rustix::process::Signal;
use serde_json::Value;
use std::fs;

fn executions(status: &Value) -> u64 {
    status["executions"].as_u64().unwrap()
}

pub fn resumes(workspace: Workspace) {
    workspace.build("siblings.c", "-O1 -DPERSISTENT").seed([0, 0]);
    let first = workspace.fuzz_until("-t 2000 -- ./target", |status| {
        confirmed(status, 1) && executions(status) > 500
    });
    assert_eq!(first["instances"], 0);

    // 4.40c resumes without running its queue, so the plugin must measure the seeds itself.
    let mut resume = workspace.afl_fuzz("-t 2000 -- ./target");
    let second = workspace.start(resume.env("AFL_AUTORESUME", "1")).stop_when(|status| {
        executions(status) > executions(&first) && status["reached"] == first["reached"]
    });
    assert_eq!(second["triggered"], first["triggered"]);
    assert_eq!(workspace.rank("out")[0]["evidence"], true);
}

#[test]
fn a_resumed_campaign_keeps_its_triggers_and_counts_on() {
    resumes(Workspace::new());
}

#[test]
fn a_limit_on_the_runs_counts_the_workers_too() {
    let workspace = Workspace::new();
    workspace.build("siblings.c", "-O1").seed([0, 0]);
    workspace.afl_fuzz("-E 50000 -V 100 -t 2000 -- ./target").succeeds();
    let status = workspace.status();
    assert!((50_000..60_000).contains(&executions(&status)), "{status:#}");
    assert_eq!(triggered(&status), marks("siblings.c", "fault"));
}

#[test]
fn a_fresh_start_sets_the_old_campaign_aside() {
    let workspace = Workspace::new();
    workspace.build("siblings.c", "-O1 -DPERSISTENT").seed([0, 0]);
    workspace.fuzz_until("-t 2000 -- ./target", |status| confirmed(status, 1));
    // The rebuilt binary also has a stale analysis.
    workspace.build("framed.c", "-O1 -DPERSISTENT");
    let status = workspace.fuzz_until("-- ./target", |status| executions(status) > 0);
    assert_eq!(triggered(&status), []);
    assert_eq!(status["sites"], workspace.rank("target").len());
    assert_eq!(
        fs::read_dir(workspace.path("out/default/bayzzer.previous/triggers")).unwrap().count(),
        2
    );
}

#[test]
fn status_outlives_a_killed_fuzzer_and_its_binary() {
    let workspace = Workspace::new();
    workspace.build("siblings.c", "-O1").seed([0, 0]);
    let mut fuzzer = workspace.start(&mut workspace.afl_fuzz("-t 2000 -- ./target"));
    assert_eq!(fuzzer.wait_for(|status| confirmed(status, 1))["instances"], 1);
    fuzzer.signal(Signal::KILL);
    workspace.shell("rm target target.bayzzer").succeeds();

    let status = workspace.status();
    assert_eq!(status["instances"], 0);
    assert_eq!(triggered(&status), marks("siblings.c", "fault"));
    assert_eq!(status["sites"], workspace.rank("out").len());
    let line =
        format!("siblings.c:{}: global-buffer-overflow in faulty_pair", triggered(&status)[0].0);
    assert_contains(&workspace.command("bayzzer status out").succeeds(), &[&line, "1 triggered"]);
}

#[test]
fn bayzzer_fuzz_starts_stops_and_resumes_instances() {
    let workspace = Workspace::new();
    workspace.build("siblings.c", "-O1 -DPERSISTENT").seed([0, 0]);
    let mut fuzzer = workspace
        .start(&mut workspace.command("bayzzer fuzz -i in -o out -j 2 --afl=-t2000 -- ./target"));
    fuzzer.wait_for(|status| status["instances"] == 2 && confirmed(status, 1));
    assert!(fuzzer.signal(Signal::TERM), "{}", fuzzer.log());
    let first = workspace.status();
    assert_eq!(first["instances"], 0);
    assert_eq!(triggered(&first), marks("siblings.c", "fault"));

    let printed =
        workspace.command("bayzzer fuzz -i in -o out -V 1 --afl=-t2000 -- ./target").succeeds();
    assert_contains(&printed, &["1 triggered"]);
    assert!(executions(&workspace.status()) > executions(&first));
}

#[test]
fn a_failure_to_save_is_reported_and_made_good() {
    let workspace = Workspace::new();
    workspace.build("siblings.c", "-O1 -DPERSISTENT").seed([0, 0]);
    workspace.fuzz_until("-t 2000 -- ./target", |status| confirmed(status, 1));
    // A folder in the input's place cannot be replaced, even by root.
    let input = workspace.status()["triggered"][0]["input"].as_str().unwrap().to_owned();
    workspace.shell("rm out/default/bayzzer/triggers/*").succeeds();
    fs::create_dir(&input).unwrap();

    let mut fuzzer =
        workspace.start(workspace.afl_fuzz("-t 2000 -- ./target").env("AFL_AUTORESUME", "1"));
    let failing = fuzzer.wait_for(|status| !items(&status["problems"]).is_empty());
    assert_contains(failing["problems"][0].as_str().unwrap(), &["cannot write", &input]);
    fuzzer.wait_for(|status| executions(status) > executions(&failing));
    fs::remove_dir(&input).unwrap();
    fuzzer.wait_for(|status| confirmed(status, 1));
}

#[test]
fn a_target_that_scribbles_over_the_probe_map_does_no_harm() {
    let workspace = Workspace::new();
    workspace.build("scribble.c", "-O1 -DPERSISTENT").seed([1, 0, 0, 0, 0, 0, 0, 0]).seed([255]);
    let status = workspace.fuzz_until("-t 2000 -- ./target", |status| {
        status["by_task"]["surveying"]["executions"].as_u64() > Some(0) && executions(status) > 500
    });
    assert_eq!(triggered(&status), []);
}

#[test]
fn other_afl_tools_are_left_alone() {
    let workspace = Workspace::new();
    workspace.build("siblings.c", "-O1").write("input", [0, 0]);
    let mut showmap = workspace.command("afl-showmap -o map -- ./target input");
    showmap.env("AFL_CUSTOM_MUTATOR_LIBRARY", "libbayzzer.so").succeeds();
    assert!(!workspace.read("map").is_empty());
}

#[test]
fn the_replay_command_has_the_targets_own_variables() {
    let workspace = Workspace::new();
    workspace
        .build("siblings.c", "-O1")
        .seed([0, 0])
        .write("target.options", "[env]\nMODE = a b\n");
    let mut command = workspace.command("bayzzer fuzz -i in -o out --afl=-t2000 -- ./target");
    let status = workspace
        .start(command.env("AFL_TARGET_ENV", "LEVEL=3"))
        .stop_when(|status| confirmed(status, 1));
    assert_contains(
        status["triggered"][0]["command"].as_str().unwrap(),
        &["MODE='a b'", "LEVEL=\"${LEVEL?"],
    );
}

#[test]
fn a_resume_with_new_seeds_is_not_held_up_by_afls_warning() {
    let workspace = Workspace::new();
    workspace.build("siblings.c", "-O1 -DPERSISTENT").seed([0, 0]);
    let first = workspace.fuzz_until("-t 2000 -- ./target", |status| executions(status) > 500);
    let mut resume = workspace.seed("a later seed").afl_fuzz("-t 2000 -- ./target");
    let mut fuzzer = workspace.start(resume.env("AFL_AUTORESUME", "1"));
    fuzzer.wait_for(|status| executions(status) > executions(&first));
    assert!(fuzzer.signal(Signal::INT) && !fuzzer.log().contains("modified"), "{}", fuzzer.log());
    workspace.shell("grep -rq 'a later seed' out/default/queue").succeeds();
}
