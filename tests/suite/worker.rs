//! The worker runs every kind of program, loses nothing and invents nothing.

use crate::support::*;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use std::{collections::HashSet, fs, path::Path, thread::sleep, time::Duration};

const HARNESS: &str = "-O1 -DDRIVER -fsanitize=fuzzer";

fn in_worker(status: &Value) -> u64 {
    status["worker_executions"].as_u64().unwrap()
}

#[track_caller]
pub fn assert_used(status: &Value) {
    assert_eq!(status["without_worker"], Value::Null);
    assert!(2 * in_worker(status) > status["executions"].as_u64().unwrap(), "{status:#}");
}

/// Returns how many runs a process had, on average.
pub fn bears(workspace: Workspace, habit: &str) -> usize {
    workspace.build("habits.cpp", &format!("-O1 -D{habit}")).seed("a seed");
    let mut command = workspace.afl_fuzz("-t 2000 -- ./target @@ -v");
    command.env("RUNS", workspace.path("runs")).env("STALE", workspace.path("stale"));
    command.env("LC_ALL", "C.UTF-8");
    let status = workspace
        .start(command.env("BAYZZER_VALUE_FLOW", "builtin"))
        .stop_when(|status| confirmed(status, 1) && in_worker(status) > 2000);
    let numbers =
        |name| bytemuck::pod_collect_to_vec(&fs::read(workspace.path(name)).unwrap_or_default());
    let (stale, runs): (Vec<u32>, Vec<u32>) = (numbers("stale"), numbers("runs"));
    assert_eq!(HashSet::<u32>::from_iter(stale), HashSet::new(), "these lines met an earlier run");
    assert_eq!(triggered(&status), marks("habits.cpp", "fault"));
    assert_eq!([&status["aborts"], &status["not_replayed"]], [&json!([]); 2]);
    assert_used(&status);
    runs.len() / HashSet::<&u32>::from_iter(&runs).len()
}

macro_rules! habits {
    ($($name:ident: $habit:literal, $least:literal;)*) => {
        mod bears_a_program_that {
            $(
                #[test]
                fn $name() {
                    assert!(super::bears(super::Workspace::new(), $habit) >= $least);
                }
            )*
        }
    };
}

habits! {
    changes_globals: "GLOBALS", 4;
    calls_exit_atexit_and_getopt: "EXITS", 4;
    leaks: "LEAKS", 4;
    crashes_with_a_lock: "LOCKS", 4;
    starts_threads: "THREADS", 1;
    starts_children: "CHILDREN", 2;
    changes_its_folder_and_removes_its_input: "FOLDERS", 4;
    sets_handlers: "HANDLERS", 4;
    sets_its_locale: "LOCALES=1", 4;
    sets_its_locale_in_cpp: "LOCALES=2", 4;
}

#[test]
fn a_seldom_habit_is_learnt_the_first_time_that_it_does_harm() {
    for habit in [r#"chdir("/")"#, "unlink(words[1])", "close(1)", "alarm(100)"] {
        let workspace = Workspace::new();
        workspace.write("habit.h", format!("#define SELDOM sink = {habit}"));
        workspace.build("habits.cpp", "-O1 -include habit.h").seed("a seed");
        let mut command = workspace.afl_fuzz("-t 2000 -- ./target @@");
        command.env("BAYZZER_VALUE_FLOW", "builtin");
        command.envs(["RUNS", "STALE", "HABITS"].map(|name| (name, workspace.path(name))));
        let count = |name| fs::read(workspace.path(name)).unwrap_or_default().len() / 4;
        let status = workspace.start(&mut command).stop_when(|_| count("HABITS") >= 40);
        // Each new worker learns it again.
        assert!(count("STALE") <= 2, "{habit} spoilt {} runs", count("STALE"));
        assert_eq!([&status["aborts"], &status["not_replayed"]], [&json!([]); 2]);
        assert_used(&status);
    }
}

fn finds(hazard: &str, label: &str, is_done: impl Fn(&Value) -> bool) {
    let workspace = Workspace::new();
    workspace.build("hazards.c", &format!("{HARNESS} -D{hazard}")).seed("a seed");
    let status = workspace
        .fuzz_until("-t 2000 -- ./target", |status| confirmed(status, 1) && is_done(status));
    assert_eq!(triggered(&status), marks("hazards.c", label));
    assert_used(&status);
}

#[test]
fn a_fault_that_needs_a_slow_input_is_found() {
    finds("SLOW", "slow", |status| status["by_task"]["rerunning"]["crashes"].as_u64() > Some(0));
}

#[test]
fn a_use_after_free_beyond_the_workers_quarantine_is_found() {
    finds("LATE", "late", |status| in_worker(status) > 1000);
}

fn misbehaving(hazard: &str) -> Workspace {
    let workspace = Workspace::new();
    workspace.build("hazards.c", &format!("{HARNESS} -D{hazard}")).seed("a long seed");
    workspace
}

/// The fault takes a solver, and is there only from now on.
#[track_caller]
fn still_solves(workspace: &Workspace, fuzzer: Fuzzer) -> Value {
    workspace.write("armed", "");
    let status = fuzzer.stop_when(|status| confirmed(status, 1));
    assert_eq!(triggered(&status), marks("hazards.c", "fault"));
    assert_eq!([&status["aborts"], &status["not_replayed"]], [&json!([]); 2]);
    status
}

#[test]
fn a_wild_write_into_the_batch_does_no_harm() {
    let workspace = misbehaving("SCRIBBLING");
    let mut fuzzer = workspace.start(&mut workspace.afl_fuzz("-t 2000 -- ./target"));
    fuzzer.wait_for(|status| workspace.path("scribbled").exists() && in_worker(status) > 0);
    still_solves(&workspace, fuzzer);
}

#[test]
fn the_quarantine_grows_for_a_program_that_frees_more_in_a_run() {
    let workspace = misbehaving("CHURNING");
    let status =
        workspace.fuzz_until("-t 2000 -- ./target", |_| workspace.path("guarded").exists());
    assert!(workspace.path("reused").exists());
    assert_eq!(status["without_worker"], Value::Null);
}

#[test]
fn an_input_ends_in_poison_whatever_crashed_before_it() {
    let workspace = Workspace::new();
    workspace.build("hazards.c", &format!("{HARNESS} -DEXACT")).seed("a seed");
    assert_used(&workspace.fuzz_until("-t 2000 -- ./target", |status| in_worker(status) > 5000));
    assert!(!workspace.path("inexact").exists());
}

#[track_caller]
fn ends_without_a_fork(hazard: &str) {
    let workspace = misbehaving(hazard);
    let runs = || fs::read_to_string(workspace.path("ended")).unwrap_or_default();
    workspace.fuzz_until("-t 2000 -- ./target", |_| runs().lines().count() > 100);
    let runs = runs();
    assert!(runs.lines().count() > 4 * HashSet::<&str>::from_iter(runs.lines()).len(), "{runs}");
}

#[test]
fn a_run_that_is_always_in_the_allocator_is_cut_without_a_fork() {
    ends_without_a_fork("ALLOCATING");
}

#[test]
fn a_jump_to_nowhere_costs_no_fork() {
    ends_without_a_fork("JUMPING");
}

#[test]
fn a_run_is_not_cut_for_the_time_in_which_it_had_no_core() {
    let workspace = misbehaving("HELD_UP");
    let count =
        |mark| fs::read_to_string(workspace.path("held")).unwrap_or_default().matches(mark).count();
    workspace.fuzz_until("-t 2000 -- ./target", |_| count('(') > 200);
    let (held, finished) = (count('('), count(')'));
    assert!(4 * finished > 3 * held, "{finished} of {held}");
}

#[test]
fn a_worker_that_afl_keeps_disagreeing_with_is_given_up_and_status_says_why() {
    let workspace = misbehaving("LYING");
    let mut fuzzer = workspace.start(&mut workspace.afl_fuzz("-t 2000 -- ./target"));
    fuzzer.wait_for(|status| !status["without_worker"].is_null());
    still_solves(&workspace, fuzzer);
    let printed = workspace.command("bayzzer status out").succeeds();
    assert_contains(&printed, &["worker      not used, as inputs behave differently"]);
}

/// The keeper and its runner.
fn workers(workspace: &Workspace) -> Vec<Pid> {
    let program = workspace.path("target");
    let is_worker = |process: &Path| {
        let variables = fs::read(process.join("environ")).unwrap_or_default();
        process.join("exe").read_link().is_ok_and(|path| path == program)
            && String::from_utf8_lossy(&variables).contains("__BAYZZER_WORKER=")
    };
    let all = bayzzer::files::entries(Path::new("/proc")).unwrap().into_iter();
    let id = |path: std::path::PathBuf| Pid::from_raw(path.file_name()?.to_str()?.parse().ok()?);
    all.filter(|process| is_worker(process)).filter_map(id).collect()
}

#[test]
fn a_worker_that_dies_or_stalls_is_replaced_and_none_outlives_a_killed_campaign() {
    let workspace = misbehaving("STALLING");
    let mut fuzzer = workspace.start(&mut workspace.afl_fuzz("-t 2000 -- ./target"));
    let is_replaced = |fuzzer: &mut Fuzzer, harm: &dyn Fn(&[Pid])| {
        fuzzer.wait_for(|status| in_worker(status) > 0 && workers(&workspace).len() == 2);
        let old = workers(&workspace);
        harm(&old);
        let now = fuzzer.wait_for(|_| workers(&workspace).iter().all(|each| !old.contains(each)));
        assert_used(&fuzzer.wait_for(|status| in_worker(status) > in_worker(&now) + 100_000));
    };
    is_replaced(&mut fuzzer, &|old| old.iter().for_each(|&id| _ = kill_process(id, Signal::KILL)));
    is_replaced(&mut fuzzer, &|_| _ = workspace.write("stall", ""));

    // Between two workers there is none.
    let folder_of = |worker: &Pid| {
        let variables = fs::read(format!("/proc/{}/environ", worker.as_raw_nonzero())).ok()?;
        let variables = String::from_utf8_lossy(&variables);
        let folder = variables.split('\0').find_map(|each| each.strip_prefix("__BAYZZER_FOLDER="));
        Some(Path::new(folder?).to_owned()).filter(|folder| folder.exists())
    };
    let mut folder = None;
    fuzzer.wait_for(|status| {
        assert_used(status);
        folder = workers(&workspace).iter().find_map(folder_of);
        folder.is_some()
    });
    fuzzer.signal(Signal::KILL);
    let is_gone = |_| {
        sleep(Duration::from_millis(50));
        workers(&workspace).is_empty() && !folder.as_ref().unwrap().exists()
    };
    assert!((0..200).any(is_gone));
}

#[test]
fn the_queue_ends_with_every_edge_and_status_has_the_true_speed() {
    let workspace = Workspace::new();
    workspace.build("ladder.c", "-O0 -DOPEN").seed([0; 16]);
    // AFL++ cannot have taken in so many edges by the time that the worker has found them.
    let status = workspace.fuzz_until("-t 2000 -- ./target @@", |status| {
        status["reached"].as_u64() > Some(500) && in_worker(status) > 1000
    });
    assert_used(&status);
    let shown = workspace
        .shell("afl-showmap -C -e -i out/default/queue -o map -- ./target @@ >&2; wc -l <map")
        .succeeds();
    let edges: u64 = shown.trim().parse().unwrap();
    assert!(2 * edges + 4 >= status["reached"].as_u64().unwrap(), "{edges} {status:#}");
    let speed = status["executions"].as_f64().unwrap() / status["seconds"].as_f64().unwrap();
    assert!((status["runs_per_second"].as_f64().unwrap() - speed).abs() < 1.0);
    let printed = workspace.command("bayzzer status out").succeeds();
    assert_contains(&printed, &["runs a second, ", "% in the worker"]);
}

/// Returns the program's runs under AFL++, and that one's figures by their names.
fn calibrated(flags: &str) -> (f64, impl Fn(&str) -> f64) {
    let workspace = Workspace::new();
    workspace.build("calibrated.c", &format!("-O0 {flags}")).seed("a");
    let mut command = workspace.afl_fuzz("-t 2000 -- ./target @@");
    let queue = workspace.path("out/default/queue");
    workspace
        .start(command.env("RUNS", workspace.path("runs")).env("BAYZZER_VALUE_FLOW", "builtin"))
        .stop_when(|_| fs::read_dir(&queue).is_ok_and(|entries| entries.count() > 32));
    let stats = workspace.read("out/default/fuzzer_stats");
    let figure = move |name: &str| {
        let line = stats.lines().find(|line| line.starts_with(name)).unwrap();
        line.rsplit(' ').next().unwrap().trim_end_matches('%').parse().unwrap()
    };
    (workspace.read("runs").len() as f64, figure)
}

#[test]
fn the_entries_of_a_steady_program_are_run_twice_at_first_and_then_mostly_once() {
    let (runs, figure) = calibrated("");
    // The seed is calibrated in full, and the last entry may have been cut short.
    let (spared, found) = (figure("execs_done") - runs, figure("corpus_count") as u32 - 1);
    let of_first =
        |count| (1..=count).map(|at| if at <= 8 || at % 8 == 0 { 6.0 } else { 7.0 }).sum();
    assert!((of_first(found - 1)..=of_first(found)).contains(&spared), "{spared} of {found}");
    assert_eq!(figure("stability"), 100.0);
}

#[test]
fn an_edge_that_varies_is_still_seen_to() {
    let (runs, figure) = calibrated("-DFLAKY");
    assert!(figure("stability") < 100.0);
    // A run that the signal to stop has cut short may count on one side only.
    assert!((figure("execs_done") - runs).abs() <= 1.0, "{runs} {}", figure("execs_done"));
}

#[test]
fn a_resume_with_many_seeds_of_our_own_keeps_the_worker() {
    const CASES: usize = 100;
    let workspace = Workspace::new();
    let case = |number| format!("case {number}: places[{number}] += {number}; break;\n");
    let cases = String::from_iter((0..CASES).map(case));
    // So that the seeds take several batches.
    let pause = "for (volatile int count = 0; count < 300000; count++) {}";
    let body =
        format!("static volatile int places[{CASES}];\n{pause}\nswitch (*data) {{\n{cases}}}");
    workspace.harness("-O0", &body).seed("z");
    let queue = || bayzzer::files::entries(&workspace.path("out/default/queue")).unwrap();
    let entries = || queue().iter().filter(|entry| entry.is_file()).count();
    let before = workspace.fuzz_until("-- ./target", |_| entries() > CASES);
    for number in 0..4 * CASES {
        let (name, byte) = (format!("out/default/bayzzer/kept/9{number:07}"), (number / 4) as u8);
        workspace.write(&name, [byte, number as u8]);
    }

    let mut command = workspace.afl_fuzz("-- ./target");
    let after = workspace.start(command.env("AFL_AUTORESUME", "1")).stop_when(|status| {
        status["executions"].as_u64()
            > Some(before["executions"].as_u64().unwrap() + 20 * 4 * CASES as u64)
    });
    assert_eq!(after["without_worker"], Value::Null);
    assert_eq!(after["discoveries"], before["discoveries"]);
}
