//! Nothing is lost to a kill, a torn write, a full disk or a rebuild.

use crate::support::*;
use rustix::process::Signal;
use serde_json::Value;
use std::{collections::BTreeMap, fs, thread::sleep, time::Duration};

fn count(status: &Value, field: &str) -> u64 {
    status[field].as_u64().unwrap_or(0)
}

fn attempts(workspace: &Workspace) -> u64 {
    workspace.rank("out").iter().map(|row| count(row, "attempts")).sum()
}

fn resume<'a>(workspace: &'a Workspace, options: &str) -> Fuzzer<'a> {
    let mut command = workspace.afl_fuzz(&format!("-t 2000 {options} -- ./target"));
    workspace.start(command.env("AFL_AUTORESUME", "1"))
}

#[test]
fn fifty_kills_at_random_points_lose_no_trigger() {
    let workspace = Workspace::new();
    workspace.build("faults.c", "-O1").seed([16]).seed([31, 31]);
    workspace.command("bayzzer analyze target --value-flow builtin").succeeds();
    let names = ["-M main", "-S other"];
    let mut fuzzers = names.map(|name| resume(&workspace, name));
    let mut random = fastrand::Rng::with_seed(1);
    let mut reported = BTreeMap::new();
    let mut check = |status: &Value| {
        let now = items(&status["triggered"]);
        for (site, input) in &reported {
            let fault = now.iter().find(|fault| fault["site"] == *site);
            assert!(fault.is_some(), "{site} is lost: {status:#}");
            assert!(!fs::read(input).unwrap().is_empty());
        }
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        reported.extend(now.iter().map(|fault| (text(&fault["site"]), text(&fault["input"]))));
    };
    fuzzers[0].wait_for(|_| true);
    for kill in 0..50 {
        let victim = random.usize(..2);
        // Some die while they start, and some only after they have shown that they fuzz.
        if kill % 5 == 0 {
            let line = format!("bayzzer status out/{} --json", &names[victim][3..]);
            let executions = || {
                let printed = workspace.command(&line).output().unwrap().stdout;
                count(&serde_json::from_slice(&printed).unwrap_or_default(), "executions")
            };
            let before = executions();
            fuzzers[victim].wait_for(|_| executions() > before + 20);
        }
        sleep(Duration::from_millis(random.u64(..300)));
        check(&workspace.status());
        assert!(fuzzers[victim].is_running(), "{}", fuzzers[victim].log());
        fuzzers[victim].signal(Signal::KILL);
        // A child that it had forked, and that had not yet become the target, holds AFL++'s lock.
        fs::File::open(workspace.path("out").join(&names[victim][3..]))
            .iter()
            .for_each(|folder| folder.lock().unwrap());
        check(&workspace.status());
        fuzzers[victim] = resume(&workspace, names[victim]);
    }
    let expected = marks("faults.c", "fault");
    let [main, _other] = fuzzers;
    let status =
        main.stop_when(|status| status["instances"] == 2 && confirmed(status, expected.len()));
    check(&status);
    assert_eq!(triggered(&status), expected);
}

fn campaign_with_evidence() -> Workspace {
    let workspace = Workspace::new();
    workspace
        .shell("cp \"$PROGRAMS\"/{armed.c,main.h} .; bayzzer-cc -O1 -DPERSISTENT armed.c -o target")
        .succeeds();
    workspace.seed([0, 0]).write("armed", "");
    workspace.fuzz_until("-t 2000 -- ./target", |status| {
        confirmed(status, 1) && count(status, "rounds") > 0
    });
    workspace
}

#[test]
fn a_resumed_campaign_goes_on_with_its_evidence_even_after_torn_writes() {
    let workspace = campaign_with_evidence();
    fs::remove_file(workspace.path("armed")).unwrap();
    let (before, spent) = (workspace.status(), attempts(&workspace));
    let failed = workspace.rank("out").into_iter().find(|row| row["evidence"] == false).unwrap();
    let tear = "cd out/default/bayzzer; for file in evidence progress.json notes history.jsonl ../../.bayzzer/*; do
        truncate -s $(($(stat -c %s \"$file\") / 2)) \"$file\"; done";
    workspace.shell(tear).succeeds();
    assert_eq!(workspace.status()["triggered"], before["triggered"]);
    assert_eq!(attempts(&workspace), spent);

    let mut command = workspace.command("afl-fuzz -i - -o out -t 2000 -- ./target");
    command
        .env("AFL_CUSTOM_MUTATOR_LIBRARY", "libbayzzer.so")
        .env("BAYZZER_NEGATIVE_FEEDBACK", "keep");
    let after = workspace
        .start(&mut command)
        .stop_when(|status| count(status, "executions") > count(&before, "executions"));
    assert_eq!(after["triggered"], before["triggered"]);
    let rows = workspace.rank("out");
    assert_eq!(rows[0]["evidence"], true);
    let now = rows.iter().find(|row| row["site"] == failed["site"]).unwrap();
    assert!(now["evidence"] == false && attempts(&workspace) >= spent);
    assert!(now["executions"].as_u64() >= failed["executions"].as_u64().max(Some(1)));

    // With every record gone, the input alone brings the trigger back.
    workspace
        .write("armed", "")
        .shell("cd out/default/bayzzer; truncate -s 9 evidence* progress* triggers/*.json")
        .succeeds();
    let again = resume(&workspace, "").stop_when(|status| confirmed(status, 1));
    assert_eq!(triggered(&again), triggered(&before));
}

#[test]
fn files_of_a_newer_release_are_not_overwritten() {
    let workspace = campaign_with_evidence();
    let path = workspace.path("out/default/bayzzer/evidence");
    let mut bytes = fs::read(&path).unwrap();
    bytes[8] += 1;
    fs::write(&path, &bytes).unwrap();
    assert_contains(
        &workspace.afl_fuzz("-V 5 -- ./target").env("AFL_AUTORESUME", "1").refuses(),
        &["newer Bayzzer"],
    );
    assert_eq!(fs::read(&path).unwrap(), bytes);
}

#[test]
fn a_trigger_is_saved_on_a_full_disk_and_the_campaign_goes_on() {
    let workspace = Workspace::new();
    workspace.build("armed.c", "-O1 -DPERSISTENT").seed([0, 0]);
    // Only our folder is on the small disk, since AFL++ itself gives up on a full one.
    let script = r#"
        own=out/default/bayzzer; mkdir -p $own; mount -t tmpfs -o size=4m small $own
        AFL_AUTORESUME=1 AFL_CUSTOM_MUTATOR_LIBRARY=libbayzzer.so afl-fuzz -i in -o out -t 2000 -V 120 -- ./target >/dev/null 2>errors &
        trap 'kill -INT $!; wait' EXIT
        await() { until eval "$1" 2>/dev/null; do kill -0 $!; sleep 0.1; done; }
        await 'bayzzer status out | grep -q "[1-9] reached"'
        await 'cat /dev/zero >>$own/filler; grep -q "No space left" errors'
        touch armed
        await 'bayzzer status out | grep -q "1 triggered"'
        rm $own/filler
        await 'bayzzer rank out | grep -q triggered && bayzzer status out --details | grep -q "[1-9] rounds"'
        bayzzer status out --json"#;
    let status = workspace.command("unshare --map-root-user --mount bash -euc").arg(script).json();
    assert_eq!(triggered(&status), marks("armed.c", "fault"));
    assert_contains(status["problems"][0].as_str().unwrap(), &["free some disk space"]);
}

#[test]
fn evidence_carries_over_a_rebuild_for_unchanged_sites() {
    let workspace = campaign_with_evidence();
    let (before, spent) = (workspace.status(), attempts(&workspace));
    let rebuild = |edit: &str| {
        workspace
            .shell(&format!(
                "sed -i '{edit}' armed.c; bayzzer-cc -O1 -DPERSISTENT armed.c -o target"
            ))
            .succeeds();
        resume(&workspace, "")
    };
    let line = |status: &Value| triggered(status).first().map(|(line, _)| *line);
    let moved = rebuild("1i // One line more.").stop_when(|status| line(status) > line(&before));
    assert_eq!(moved["carried_over"], serde_json::json!({"kept": before["reached"], "dropped": 0}));
    assert!(attempts(&workspace) >= spent && workspace.rank("out")[0]["evidence"] == true);

    let fixed = rebuild("s/small\\[index\\]/small[index % 8]/")
        .stop_when(|status| status["not_replayed"][0]["replay"] == "outdated");
    assert_eq!(fixed["carried_over"]["dropped"], 1);
    assert_eq!(triggered(&fixed), []);
    assert!(workspace.rank("out").iter().all(|row| row["evidence"] != true));
    assert_contains(
        &workspace.command("bayzzer status out").succeeds(),
        &["evidence carries over for", "in an earlier build"],
    );
}

#[test]
fn a_target_cannot_forge_a_trigger() {
    let workspace = Workspace::new();
    workspace.build("forge.c", "-O1").seed([0, 0]);
    let status = workspace.fuzz_until("-t 2000 -- ./target", |status| {
        assert_eq!(triggered(status), []);
        let refuted =
            items(&status["not_replayed"]).iter().filter(|fault| fault["replay"] == "failed");
        refuted.count() > 1 && count(status, "unattributed_crashes") > 100
    });
    assert_eq!(triggered(&status), []);
    assert!(workspace.rank("out").iter().all(|row| row["evidence"] != true));
}
