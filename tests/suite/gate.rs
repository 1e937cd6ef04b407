//! "No faults" can be believed: replays are the campaign's own runs, and every kind of fault is seen.

use crate::support::*;
use serde_json::{Value, json};
use std::fs;

const HARNESS: &str = "-O1 -DDRIVER -fsanitize=fuzzer";

fn has_saved_a_crash(workspace: &Workspace) -> bool {
    bayzzer::files::below(&workspace.path("out/default/crashes")).count() > 1
}

/// A campaign on `conditions.c` in which AFL++ has saved a crash.
fn crashed(condition: &str, line: &str, variables: &[(&str, &str)]) -> Workspace {
    let workspace = Workspace::new();
    workspace.build("conditions.c", &format!("-O0 -D{condition}")).seed("Aseed");
    workspace.write("target.options", "[asan]\nmax_allocation_size_mb = 10\n");
    workspace.shell("chmod 755 .").succeeds();
    let mut command = workspace.command(&format!("bayzzer fuzz -i in -o out --afl=-t2000 {line}"));
    workspace
        .start(command.envs(variables.iter().copied()))
        .stop_when(|_| has_saved_a_crash(&workspace));
    workspace
}

#[test]
fn the_report_and_its_command_run_the_program_as_the_campaign_did() {
    let user = if rustix::process::geteuid().is_root() {
        65534
    } else {
        rustix::process::geteuid().as_raw()
    };
    let (user, wanted) = (user.to_string(), format!("WANTED={user}"));
    for (condition, line, variables, kind) in [
        ("ALLOCATION", "-- ./target @@", vec![], "SEGV"),
        ("EXTENSION", "--afl=-epng -- ./target @@", vec![], "global-buffer-overflow"),
        ("EXTENSION", "--afl=-fmy.png -- ./target my.png", vec![], "global-buffer-overflow"),
        (
            "PLACEHOLDER",
            "-- ./target @@ %%",
            vec![("AFL_INPUT_PLACEHOLDER", "%%")],
            "global-buffer-overflow",
        ),
        ("PLACEHOLDER", "--afl=-fmy.bin -- ./target @@ my.bin", vec![], "global-buffer-overflow"),
        (
            "USER",
            "-- ./target @@",
            vec![("AFL_FORKSRV_UID", &*user), ("AFL_TARGET_ENV", &*wanted)],
            "global-buffer-overflow",
        ),
        ("EXIT_CODE", "-- ./target @@", vec![("AFL_CRASH_EXITCODE", "42")], "exit-code"),
    ] {
        let workspace = crashed(condition, line, &variables);
        let report = workspace.command("bayzzer report out --json").json();
        let [fault] = items(&report["faults"]) else { panic!("{condition}: {report:#}") };
        assert_eq!((text(&fault["kind"]), text(&fault["function"])), (kind, "main"));
        assert_eq!(report["set_aside"], json!([]), "{condition}");
        fails_on_a_new_fault(&mut workspace.command("bayzzer report out --fail-on-fault"));

        let status = workspace.status();
        let listed = if kind == "exit-code" { &status["aborts"] } else { &status["triggered"] };
        assert_eq!(listed[0]["line"], fault["line"], "{condition}: {status:#}");
        for command in [&fault["command"], &listed[0]["command"]] {
            let output = workspace.shell(text(command)).env("WANTED", &user).output().unwrap();
            let shows = String::from_utf8_lossy(&output.stderr).contains(kind);
            assert!(shows || output.status.code() == Some(42), "{command}: {output:?}");
        }
    }
}

#[test]
fn a_saved_crash_that_cannot_be_repeated_does_not_pass() {
    let workspace = crashed("FUZZER_ONLY", "-- ./target @@", &[]);
    let gate = "bayzzer report out --fail-on-fault";
    assert_contains(
        &workspace.command(gate).refuses(),
        &["neither crash nor are shown to be fixed"],
    );
    let printed = workspace.command(&format!("{gate} --allow-unrepeated")).succeeds();
    assert!(printed.contains("in doubt") && !printed.contains("No faults"), "{printed}");
    assert!(!workspace.command("bayzzer status out").succeeds().contains("No faults"));
    workspace.command("bayzzer replay ./target out --fail-on-fault").refuses();

    // It never crashed alone, so that it passes on another build shows nothing.
    workspace.build("conditions.c", "-O0 -DEXTENSION");
    workspace.command(gate).refuses();
    workspace.command("bayzzer replay ./target out --fail-on-fault").refuses();
    let resume = "bayzzer fuzz -i in -o out -V 1 --afl=-t2000 --fail-on-fault -- ./target @@";
    workspace.command(resume).refuses();
    workspace.shell("rm -r out/default/crashes.* out/default/bayzzer/triggers/*").succeeds();
    assert_contains(&workspace.command(gate).succeeds(), &["No faults."]);
}

#[test]
fn a_replay_that_times_out_confirms_nothing() {
    let workspace = Workspace::new();
    workspace.build("conditions.c", "-O0 -DSTALLS_ALONE").seed("Aseed");
    let mut command = workspace.afl_fuzz("-t 2000 -- ./target @@");
    let status = workspace.start(command.env("BAYZZER_INSPECT", "no")).stop_when(|status| {
        assert_eq!(triggered(status), []);
        status["not_replayed"][0]["replay"] == "failed"
    });
    assert_eq!(triggered(&status), []);
    let mut gate = workspace.command("bayzzer report out --timeout 1 --fail-on-fault --quick");
    assert_contains(&gate.refuses(), &["raise --timeout"]);
}

#[test]
fn a_seed_that_crashes_is_a_fault_when_fresh_resumed_or_alone() {
    let workspace = Workspace::new();
    workspace.build("endings.cpp", "-O1").seed("x").write("only/a", "a");
    let fuzz = |seeds: &str, out: &str| {
        let line = format!(
            "bayzzer fuzz -i {seeds} -o {out} --afl=-E1 --afl=-t2000 --fail-on-fault -- ./target @@"
        );
        let mut command = workspace.command(&line);
        command.env("ARMED", "1");
        command
    };
    fuzz("in", "out").env_remove("ARMED").succeeds();
    workspace.seed("a new one that aborts");
    for (seeds, out) in [("in", "out"), ("in", "fresh"), ("only", "alone")] {
        assert_contains(&fails_on_a_new_fault(&mut fuzz(seeds, out)), &["abort in free_all"]);
    }
    let entries =
        || workspace.shell("grep -rl 'a new one' out/default/queue | grep -c orig:").succeeds();
    assert_eq!(entries(), "1\n");
    assert_eq!(workspace.status()["aborts"][0]["function"], "free_all()");
    std::thread::sleep(std::time::Duration::from_secs(1));
    fails_on_a_new_fault(&mut fuzz("in", "out"));
    assert_eq!(entries(), "1\n", "a seed is taken in once");
}

/// Under a short limit on a busy machine, AFL++ may drop a seed as slow. It stops if it drops all.
fn with_spare_seeds(workspace: &Workspace) {
    ["x", "y", "z", "xx", "yy", "zz"].iter().for_each(|seed| _ = workspace.seed(seed));
}

fn places(list: &Value) -> Vec<(u64, String)> {
    triggered(&json!({ "triggered": list }))
}

#[test]
fn status_and_report_list_every_kind_and_the_gate_takes_those_that_are_named() {
    const LISTS: [&str; 4] = ["aborts", "hangs", "leaks", "memory"];
    let workspace = Workspace::new();
    with_spare_seeds(workspace.build("kinds.c", HARNESS));
    let mut command = workspace.afl_fuzz("-t 100 -- ./target");
    let status = workspace
        .start(command.env("AFL_HANG_TMOUT", "500"))
        .stop_when(|status| LISTS.iter().all(|list| !items(&status[list]).is_empty()));
    let report =
        workspace.command("bayzzer report out --json --timeout 1 --sarif all.sarif").json();
    for list in LISTS {
        assert_eq!(places(&status[list]), marks("kinds.c", list), "{status:#}");
        let reported = &report[if list == "aborts" { "faults" } else { list }];
        assert_eq!(places(reported), marks("kinds.c", list), "{report:#}");
    }
    assert_eq!(report["hangs"][0]["function"], "spin");
    for (list, words) in [("leaks", "24 byte(s) leaked"), ("memory", "allocation-size-too-big")] {
        for fault in [&status[list][0], &report[list][0]] {
            assert_contains(&stderr_of(&mut workspace.shell(text(&fault["command"]))), &[words]);
        }
    }
    let printed = workspace.command("bayzzer status out").succeeds();
    assert!(printed.starts_with("Aborts"), "faults come first:\n{printed}");
    assert_contains(&printed, &["Hangs:", "hang in spin", "Leaks:", "Oversized allocations:"]);

    workspace.shell("rm out/default/crashes/id*").succeeds();
    let gate =
        |options: &str| workspace.command(&format!("bayzzer report out --timeout 1 {options}"));
    assert_contains(&gate("--fail-on-fault").succeeds(), &["1 hang from", "1 leak from"]);
    for (kinds, named) in
        [("hangs", "hang in spin"), ("leaks", "memory-leak"), ("memory", "too-big")]
    {
        let said = fails_on_a_new_fault(&mut gate(&format!("--quick --fail-on {kinds}")));
        assert!(said.contains(named) && said.matches("new fault").count() == 1, "{said}");
    }
    gate("--fail-on hangs,leaks,memory --known all.sarif").succeeds();
}

#[test]
fn a_hang_that_crashes_in_the_end_is_a_crash() {
    let workspace = Workspace::new();
    with_spare_seeds(workspace.build("harms.c", &format!("{HARNESS} -DSLOW")));
    let mut command =
        workspace.command("bayzzer fuzz -i in -o out --afl=-E1 --afl=-t30 -- ./target");
    command.env("AFL_HANG_TMOUT", "40").succeeds();
    workspace.write("out/default/hangs/id:000000", [b'A'; 101]);
    let report = workspace.command("bayzzer report out --json").json();
    assert_eq!((text(&report["faults"][0]["function"]), &report["hangs"]), ("fault0", &json!([])));
}

pub fn names_undefined_behaviour(workspace: Workspace) {
    let build = format!("AFL_USE_UBSAN=1 bayzzer-cc {HARNESS} \"$PROGRAMS/undefined.c\" -o target");
    workspace.shell(&build).succeeds();
    for letter in *b"opsi" {
        workspace.seed([letter, 0xff]);
    }
    let report = workspace.command("bayzzer replay ./target in --json").json();
    assert_eq!(places(&report["faults"]), marks("undefined.c", "fault"));
}

#[test]
fn each_of_ubsans_faults_has_its_kind_and_line() {
    names_undefined_behaviour(Workspace::new());

    // With UBSan's own reports, and without our pass.
    let workspace = Workspace::new();
    workspace
        .shell("clang-19 -g -O1 -fsanitize=undefined \"$PROGRAMS/undefined.c\" -o target")
        .succeeds();
    workspace.seed([b'o', 0xff]).seed([b'i', 0xff]);
    let report = workspace.command("bayzzer replay ./target in --json").json();
    let expected = marks("undefined.c", "fault");
    assert_eq!(places(&report["faults"]), [expected[0].clone(), expected[3].clone()]);
}

pub fn restores_merged_lines(workspace: Workspace) {
    workspace.build("merged.c", "-O2 -DDRIVER -fsanitize=fuzzer").seed([1; 4]);
    let lines = ["left", "right"].map(|site| line_of("merged.c", site));
    let sites = workspace.rank("target");
    let stores =
        sites.iter().filter(|site| site["function"] == "put" && site["operation"] == "store");
    let stores: Vec<_> = stores.map(|site| site["line"].as_u64().unwrap()).collect();
    assert!(matches!(stores[..], [line] if lines.contains(&line)), "{stores:?}");

    let status = workspace.fuzz_until("-t 2000 -- ./target", |status| confirmed(status, 1));
    let report = workspace.command("bayzzer report out --json").json();
    assert_eq!(places(&report["faults"]), triggered(&status));
    assert_eq!(report["faults"][0]["function"], "put");
}

#[test]
fn a_merged_access_has_one_of_its_own_lines_in_status_and_report() {
    restores_merged_lines(Workspace::new());
}

#[test]
fn a_line_break_in_a_path_misplaces_nothing() {
    let workspace = Workspace::new();
    workspace.write("a\nb/in", [8, 8]);
    workspace
        .shell(
            "cd a?b; cp \"$PROGRAMS\"/{siblings.c,main.h} .; bayzzer-cc -O1 siblings.c -o target",
        )
        .succeeds();
    let report = workspace.shell("cd a?b; bayzzer replay ./target in --json").json();
    assert_eq!(places(&report["faults"]), marks("siblings.c", "fault"));
    assert_eq!(report["faults"][0]["frames"][1]["function"], "consume");
}

#[test]
fn one_report_takes_several_campaigns_and_several_known_files() {
    let workspace = Workspace::new();
    for (program, name) in [("siblings.c", "one"), ("merged.c", "other")] {
        workspace.build(program, "-O1").seed([1, 1]);
        fs::rename(workspace.path("target"), workspace.path(name)).unwrap();
        workspace.fuzz_until(&format!("-t 2000 -- ./{name}"), |status| confirmed(status, 1));
        fs::rename(workspace.path("out"), workspace.path(format!("{name}-out"))).unwrap();
        workspace.command(&format!("bayzzer report {name}-out --sarif {name}.sarif")).succeeds();
    }
    let both = "bayzzer report one-out other-out --fail-on-fault --known one.sarif";
    let said = fails_on_a_new_fault(&mut workspace.command(both));
    assert!(said.contains("in put") && !said.contains("faulty_pair"), "{said}");
    let report = workspace.command(&format!("{both} --known other.sarif --json")).json();
    let functions: Vec<_> =
        items(&report["faults"]).iter().map(|fault| text(&fault["function"])).collect();
    assert!(functions.contains(&"put") && functions.contains(&"faulty_pair"), "{functions:?}");
}
