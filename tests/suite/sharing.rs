//! Instances share one ranking on a machine, and their evidence between machines.

use crate::support::*;
use bayzzer::{
    analysis::Ranking,
    campaign::CampaignView,
    shared::{Board, Duty, Membership, Shape, board_path},
    store::{EvidenceFile, Ledger, Record},
};
use proptest::prelude::*;
use rustix::process::Signal;
use serde_json::Value;
use std::{env, fs, os::unix::fs::PermissionsExt, path::Path, process::Command};

fn view(workspace: &Workspace) -> CampaignView {
    CampaignView::open(&workspace.path("out")).unwrap()
}

fn site<'a>(rows: &'a [Value], name: &str) -> &'a Value {
    let line = line_of("armed.c", name);
    rows.iter()
        .find(|row| row["line"] == line && row["file"].as_str().unwrap().ends_with(".c"))
        .unwrap()
}

fn is_lifted(rows: &[Value]) -> bool {
    let probability = |name| site(rows, name)["probability"].as_f64();
    rows[0]["evidence"] == true
        && rows.iter().all(|row| row["evidence"] != false)
        && probability("sibling") > probability("stranger").map(|stranger| 1.5 * stranger)
}

#[test]
fn instances_take_different_targets_and_infer_once_for_all() {
    let workspace = Workspace::new();
    workspace.build("decoys.c", "-O1 -DDRIVER -fsanitize=fuzzer");
    (b'a'..=b't').for_each(|letter| _ = workspace.seed([letter; 64]));
    let start = |name| {
        let mut command = workspace.afl_fuzz(&format!("-t 2000 {name} -- ./target"));
        workspace.start(command.env("BAYZZER_NEGATIVE_FEEDBACK", "keep"))
    };
    let (main, mut other) = (start("-M main"), start("-S other"));
    other.wait_for(|status| status["instances"] == 2 && status["rounds"].as_u64() >= Some(4));
    drop((main, other));

    let view = view(&workspace);
    assert!(view.sites.iter().all(|site| site.attempts <= 1), "{:?}", view.sites);
    for instance in &view.instances {
        let records = instance.folder.evidence().unwrap().unwrap().records;
        assert!(records.iter().any(|(_, record)| record.attempts == 1));
        assert_eq!(instance.progress.board, view.instances[0].progress.board);
    }
    let path = board_path(&workspace.path("out"), &view.instances[0].progress.board);
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o077, 0);
    // A ranking may be made between an instance's last count and its end.
    let (published, counted) = (
        Board::open(&path).unwrap().published(),
        workspace.status()["inferences"].as_u64().unwrap(),
    );
    assert!((counted..=counted + 2).contains(&published) && published > 1, "{published} {counted}");
}

#[test]
fn the_others_go_on_when_the_instance_doing_inference_dies() {
    let workspace = Workspace::new();
    workspace.build("armed.c", "-O1 -DPERSISTENT").seed([0, 0]);
    let mut first = workspace.start(&mut workspace.afl_fuzz("-t 2000 -M first -- ./target"));
    first.wait_for(|status| status["inferences"].as_u64() > Some(0));
    let mut second = workspace.start(&mut workspace.afl_fuzz("-t 2000 -S second -- ./target"));
    second.wait_for(|status| status["instances"] == 2);

    // Inference here takes microseconds, so a process that holds its lock stands in.
    let lock = board_path(&workspace.path("out"), &view(&workspace).instances[0].progress.board)
        .with_extension("inference");
    let holder = fs::File::open(lock).unwrap();
    holder.lock().unwrap();
    workspace.write("armed", "");
    second.wait_for(|status| confirmed(status, 1));
    assert_ne!(workspace.rank("out")[0]["evidence"], true);
    first.signal(Signal::KILL);
    drop(holder);
    second.stop_when(|status| status["instances"] == 1 && is_lifted(&workspace.rank("out")));
}

#[test]
fn campaigns_stay_apart_until_an_instances_folder_is_copied() {
    let [there, here] = [(); 2].map(|()| Workspace::new());
    there.build("armed.c", "-O1 -DPERSISTENT").seed([0, 0]).write("armed", "");
    fs::copy(there.path("target"), here.seed([0, 0]).path("target")).unwrap();
    let mut near = here.start(&mut here.afl_fuzz("-t 2000 -M near -- ./target"));
    near.wait_for(|status| status["reached"].as_u64() > Some(0));
    there.fuzz_until("-t 2000 -S far -- ./target", |status| confirmed(status, 1));
    assert_eq!(triggered(&here.status()), []);
    assert!(here.rank("out").iter().all(|row| row["evidence"] != true));

    // Twice, and with the other machine's board, as a careless rsync would.
    for _ in 0..2 {
        here.command("cp -r").arg(there.path("out/.")).arg("out").succeeds();
    }
    let status = near.stop_when(|_| is_lifted(&here.rank("out")));
    assert_eq!(triggered(&status), marks("armed.c", "fault"));
    let left = fs::read_dir("/dev/shm").unwrap().flatten();
    // The folders there are those of other tests' workers.
    let left = left.filter(|entry| entry.path().is_file()).map(|entry| entry.file_name());
    assert_eq!(left.filter(|name| name.to_string_lossy().contains("bayzzer")).count(), 0);
}

fn evidence_file() -> impl Strategy<Value = EvidenceFile> {
    let record = (any::<[bool; 2]>(), 0..4u32, 0..4u32, 0..9u64).prop_map(
        |([reached, triggered], attempts, cleared, mutants)| Record {
            reached,
            triggered,
            attempts,
            cleared: cleared.min(attempts),
            mutants,
            executions: 3 * mutants,
        },
    );
    (0..3u64, prop::collection::btree_map(0..5u64, record, 0..5)).prop_map(|(origin, records)| {
        EvidenceFile { origin, records: records.into_iter().collect(), ..EvidenceFile::default() }
    })
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn evidence_merges_in_any_order_and_any_number_of_times(
        files in prop::collection::vec(evidence_file(), 1..6),
        seed: u64,
    ) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut repeated: Vec<_> = files.iter().flat_map(|file| vec![file; random.usize(1..4)]).collect();
        random.shuffle(&mut repeated);
        let (mut once, mut shuffled) = (Ledger::default(), Ledger::default());
        files.iter().for_each(|file| once.merge(file));
        repeated.into_iter().for_each(|file| shuffled.merge(file));
        prop_assert_eq!(&once, &shuffled);

        for key in 0..5 {
            let records = |origin| files.iter().filter(move |file| file.origin == origin).flat_map(|file| &file.records).filter(move |(each, _)| *each == key);
            let total = once.total(key);
            let attempts = (0..3).filter_map(|origin| records(origin).map(|(_, record)| record.attempts).max());
            prop_assert_eq!(total.attempts, attempts.sum::<u32>());
            prop_assert_eq!(total.triggered, (0..3).flat_map(records).any(|(_, record)| record.triggered));
            prop_assert_eq!(total.absorb(total), total);
        }
    }
}

const SITES: usize = 2000;

/// Every part of it tells its number.
fn ranking(number: u64) -> Ranking {
    let evidence = [None, Some(false), Some(true)][number as usize % 3];
    Ranking {
        probabilities: vec![number as f64; SITES],
        evidence: vec![evidence; SITES],
        converged: number.is_multiple_of(2),
    }
}

fn join(out: &Path) -> Membership {
    Membership::join(out, 1, Shape { sites: SITES, flags: 0 }, |_, _| {}).unwrap()
}

#[test]
fn a_lapsed_claim_does_not_release_its_successor() {
    let (out, second) = (tempfile::tempdir().unwrap(), std::time::Duration::from_secs(1));
    let members = [(); 2].map(|()| join(out.path()));
    let [late, next] = members.each_ref().map(|member| &member.board);
    assert!(late.claim(7, second, second) && !next.claim(7, second, second));
    assert!(next.claim(7, 3 * second, second));
    late.release(7);
    assert!(next.is_claimed(7, 3 * second));
    next.release(7);
    assert!(!next.is_claimed(7, 3 * second));
}

/// Writes when it can and reads when it cannot, until the campaign's folder has a file `stop`.
fn read_and_write(out: &Path) {
    // So many busy processes would starve the campaigns of the tests beside this one.
    rustix::process::nice(12).unwrap();
    let member = join(out);
    while !out.join("stop").exists() {
        if member.take(Duty::Inference) {
            member.board.publish(&ranking(member.board.published() + 1), 0);
            member.give_up(Duty::Inference);
        }
        if let Some(seen) = member.board.ranking() {
            assert!(seen == ranking(seen.probabilities[0] as u64), "a torn ranking");
        }
    }
}

#[test]
fn no_reader_sees_a_torn_ranking_among_16_processes_that_are_killed_at_random() {
    const VARIABLE: &str = "TORN_RANKING_FOLDER";
    if let Some(out) = env::var_os(VARIABLE) {
        return read_and_write(out.as_ref());
    }
    let out = tempfile::tempdir().unwrap();
    let member = join(out.path());
    let start = || {
        let mut command = Command::new(env::current_exe().unwrap());
        command.arg("no_reader_sees_a_torn_ranking").env(VARIABLE, out.path());
        command.stdout(std::process::Stdio::null()).spawn().unwrap()
    };
    let mut children: Vec<_> = (0..16).map(|_| start()).collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..60 {
        let wanted = member.board.published() + 100;
        while member.board.published() < wanted {
            assert!(children.iter_mut().all(|child| child.try_wait().unwrap().is_none()));
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        let mut victim = std::mem::replace(&mut children[random.usize(..16)], start());
        victim.kill().unwrap();
        assert_eq!(victim.wait().unwrap().code(), None);
    }
    fs::write(out.path().join("stop"), "").unwrap();
    assert!(children.iter_mut().all(|child| child.wait().unwrap().success()));
}
