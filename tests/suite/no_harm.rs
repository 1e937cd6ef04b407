//! The plugin saves whatever plain AFL++ would, touches no file of the user's, and takes no
//! campaign down.

use crate::support::*;
use bayzzer::files;
use rustix::process::Signal;
use serde_json::Value;
use std::{collections::BTreeSet, fs, path::PathBuf};

const HARNESS: &str = "-O0 -DDRIVER -fsanitize=fuzzer";

/// The inputs in one of AFL++'s own folders that are known to belong there.
fn saved(workspace: &Workspace, folder: &str) -> Vec<Vec<u8>> {
    let is_sure = |path: &PathBuf| {
        let name = path.file_name().unwrap().to_string_lossy();
        name.starts_with("id:") && !name.ends_with("unchecked")
    };
    let paths = files::below(&workspace.path(folder)).filter(is_sure);
    paths.filter_map(|path| fs::read(path).ok()).collect()
}

/// The faults of `harms.c` that a campaign has saved, by their letters.
fn letters(workspace: &Workspace, folder: &str) -> BTreeSet<u8> {
    let inputs = saved(workspace, &format!("out/default/{folder}"));
    // On a busy machine, a sound input may be saved as a hang.
    let is_faulty = |input: &&Vec<u8>| folder == "crashes" || input.len() > 100;
    let faulty = inputs.iter().filter(is_faulty).filter(|input| (b'A'..=b'D').contains(&input[0]));
    faulty.map(|input| input[0]).collect()
}

/// Plain AFL++ saves these four, given time.
fn saves_what_afl_does(
    workspace: Workspace,
    harm: &str,
    flags: &str,
    options: &str,
    variables: &[(&str, &str)],
) {
    workspace.build("harms.c", &format!("{flags} -D{harm}"));
    for letter in ["A", "B", "C", "D"] {
        workspace.seed(format!("{letter} one,two,[three],four five six seven 8"));
    }
    // Each hang costs its limit, and many times that before the next has its turn.
    let (folder, limit) = if harm == "HANGING" { ("hangs", "200") } else { ("crashes", "600") };
    let mut command = workspace.afl_fuzz(options);
    command.env("AFL_HANG_TMOUT", limit).envs(variables.iter().copied());
    workspace.start(&mut command).stop_when(|_| letters(&workspace, folder).len() == 4);
}

macro_rules! differential {
    ($($name:ident: $toolchain:ident, $harm:literal, $flags:expr, $options:literal, $variables:expr;)*) => {
        mod saves_what_plain_afl_does {
            use super::*;
            $(
                #[test]
                fn $name() {
                    let workspace = Workspace::with(Toolchain::$toolchain());
                    saves_what_afl_does(workspace, $harm, $flags, $options, &$variables);
                }
            )*
        }
    };
}

const KEEP_ORIGINAL: (&str, &str) = ("AFL_POST_PROCESS_KEEP_ORIGINAL", "1");

differential! {
    fast: bundled, "FAST", HARNESS, "-t 2000 -- ./target", [];
    fast_with_lengths: bundled, "FAST", HARNESS, "-t 2000 -g 110 -G 120 -- ./target", [];
    fast_with_a_fixed_file: bundled, "FAST", "-O0", "-t 2000 -f own.bin -- ./target own.bin", [];
    slow: bundled, "SLOW", HARNESS, "-z -t 50 -- ./target", [];
    slow_with_a_file_and_lengths: bundled, "SLOW", "-O0", "-z -t 80 -G 200 -e bin -- ./target @@", [];
    slow_on_debians: debian, "SLOW", HARNESS, "-t 50 -- ./target", [];
    hanging: bundled, "HANGING", HARNESS, "-z -t 50 -- ./target", [];
    hanging_with_lengths: bundled, "HANGING", "-O0", "-z -t 80 -g 60 -G 150 -- ./target", [];
    hanging_without_a_second_run: bundled, "HANGING", HARNESS, "-z -t 200 -- ./target", [];
    hanging_without_inspection: bundled, "HANGING", HARNESS, "-z -t 50 -- ./target", [("BAYZZER_INSPECT", "no")];
    aborting: bundled, "ABORTING", HARNESS, "-t 2000 -- ./target", [];
    aborting_with_originals_kept: bundled, "ABORTING", "-O0", "-t 2000 -g 110 -- ./target @@", [KEEP_ORIGINAL];
}

/// Trimming such an entry would corrupt AFL++'s heap.
#[test]
fn seeds_and_imports_under_the_least_length_do_no_harm() {
    let workspace = Workspace::new();
    workspace.build("harms.c", &format!("{HARNESS} -DFAST")).seed("a short seed");
    workspace.write("out/other/queue/id:000000", "A short import");
    let mut command = workspace.afl_fuzz("-M default -z -t 2000 -g 90 -G 100 -- ./target");
    command.env("AFL_IMPORT_FIRST", "1").env("MALLOC_CHECK_", "3");
    let status =
        workspace.start(&mut command).stop_when(|status| status["rounds"].as_u64() > Some(0));
    assert_eq!(status["problems"], serde_json::json!([]));
    let queue = saved(&workspace, "out/default/queue");
    let short: Vec<_> = queue.iter().filter(|entry| entry.len() < 90).collect();
    assert_eq!(short, [b"A short import"]);
    assert_eq!(workspace.read("in/000"), "a short seed");
}

#[test]
fn a_time_out_that_was_put_off_ends_up_where_it_belongs() {
    let workspace = Workspace::new();
    workspace.build("harms.c", &format!("{HARNESS} -DSLOW")).seed("x");
    let fuzz = "bayzzer fuzz -i in -o out --afl=-t2000 --afl=-G50";
    workspace.command(&format!("{fuzz} -V 1 -- ./target")).succeeds();
    workspace.write("out/default/hangs/id:900001,time:1,unchecked", "sound");
    workspace.write("out/default/hangs/id:900002,time:1,unchecked", [b'B'; 101]);

    let mut resumed = workspace
        .start(&mut workspace.command("bayzzer fuzz -i in -o out --afl=-t2000 -- ./target"));
    let moved = workspace.path("out/default/crashes/id:900002,time:1");
    resumed.wait_until(|| {
        moved.exists()
            && workspace
                .shell("! ls out/default/hangs*/*unchecked")
                .output()
                .unwrap()
                .status
                .success()
    });
    assert_eq!(fs::read(moved).unwrap(), [b'B'; 101]);
}

#[test]
fn a_saved_crash_is_byte_for_byte_what_ran() {
    let workspace = Workspace::new();
    workspace.build("lengths.c", HARNESS).seed("Aseed");
    workspace.write("list", format!("lengths.c:{}", marks("lengths.c", "fault")[0].0));
    workspace.command("bayzzer analyze target --value-flow builtin --findings list").succeeds();
    let hash = |input: &[u8]| {
        input
            .iter()
            .fold(0u64, |hash, &byte| hash.wrapping_mul(31).wrapping_add(u64::from(byte) + 1))
    };
    for (policy, keeps_original) in [("bayes", false), ("sastfuzz", false), ("sastfuzz", true)] {
        // The option wins over the variable.
        let mut command =
            workspace.write("ran", "").afl_fuzz("-z -t 2000 -g 4096 -G 5000 -- ./target");
        command.env("BAYZZER_POLICY", policy).env("AFL_INPUT_LEN_MAX", "100");
        command.envs(keeps_original.then_some(KEEP_ORIGINAL)).env("AFL_FRAMESHIFT_DISABLE", "1");
        let status = workspace.start(&mut command).stop_when(|status| confirmed(status, 1));
        let ran: Vec<u64> = bytemuck::pod_collect_to_vec(&fs::read(workspace.path("ran")).unwrap());
        let mut inputs = saved(&workspace, "out/default/crashes");
        inputs.push(fs::read(text(&status["triggered"][0]["input"])).unwrap());
        assert!(
            inputs.len() > 1 && inputs.iter().all(|input| ran.contains(&hash(input))),
            "{policy}"
        );
    }
}

/// Any read past a buffer of ours, or of the entry that AFL++ has trimmed, stops this `afl-fuzz`.
#[test]
fn no_buffer_is_read_past_its_end_to_lengthen_an_input() {
    let workspace = Workspace::new();
    workspace.build("lengths.c", HARNESS).seed("Aseed, and some more").write("ran", "");
    let mut command = workspace.command("env");
    command
        .arg(tool("asan-afl").join("afl-fuzz"))
        .args("-i in -o out -g 4096 -V 3 -- ./target".split(' '));
    command.env("AFL_CUSTOM_MUTATOR_LIBRARY", "libbayzzer.so");
    // With or without us, it reads past a constant of its own.
    command.env("AFL_FRAMESHIFT_DISABLE", "1");
    command.env("ASAN_OPTIONS", "abort_on_error=1:detect_leaks=0").succeeds();
    assert!(workspace.status()["steered_executions"].as_u64() > Some(0));
}

#[test]
fn the_program_only_ever_gets_copies() {
    let workspace = Workspace::new();
    workspace.build("destroyer.c", "-O1").seed("Aone").seed("Btwo");
    let status = workspace.fuzz_until("-t 2000 -- ./target @@", |status| confirmed(status, 1));
    let listing = || {
        workspace
            .shell("find in out/default/{queue,crashes,bayzzer/triggers} -type f -exec md5sum {} +")
            .succeeds()
    };
    let before = listing();
    assert_eq!(files::below(&workspace.path("in")).count(), 2);

    let input = text(&status["triggered"][0]["input"]);
    assert_contains(
        &stderr_of(&mut workspace.shell(text(&status["triggered"][0]["command"]))),
        &["global-buffer"],
    );
    workspace.command("bayzzer report out").succeeds();
    workspace.command("bayzzer replay ./target in out").succeeds();
    workspace.command("bayzzer minimize ./target").arg(input).succeeds();
    assert_eq!(listing(), before);
}

fn executions(status: &Value) -> u64 {
    status["executions"].as_u64().unwrap()
}

#[test]
fn a_board_that_is_cut_short_is_reported_and_steering_goes_on() {
    let workspace = Workspace::new();
    workspace.build("armed.c", "-O1 -DPERSISTENT").seed([0, 0]);
    let mut fuzzer = workspace.start(&mut workspace.afl_fuzz("-t 2000 -- ./target"));
    fuzzer.wait_for(|status| executions(status) > 0);
    workspace.shell("truncate -s 0 out/.bayzzer/*").succeeds();
    let status = fuzzer.wait_for(|status| !items(&status["problems"]).is_empty());
    assert_contains(text(&status["problems"][0]), &["was cut short"]);
    workspace.write("armed", "");
    fuzzer.wait_for(|now| {
        confirmed(now, 1) && now["inferences"].as_u64() > status["inferences"].as_u64()
    });
    assert!(fuzzer.signal(Signal::INT));
}

#[test]
fn one_failure_to_write_is_shown_once() {
    let workspace = Workspace::new();
    workspace.build("siblings.c", "-O1 -DPERSISTENT").seed([0, 0]);
    let mut fuzzer = workspace.start(&mut workspace.afl_fuzz("-t 2000 -- ./target"));
    fuzzer.wait_for(|status| executions(status) > 0);
    workspace.shell("mv out/default/bayzzer gone; sleep 2").succeeds();
    assert!(fuzzer.signal(Signal::INT));
    assert_eq!(fuzzer.log().matches("bayzzer: cannot").count(), 1, "{}", fuzzer.log());
}

#[test]
fn a_disk_with_room_for_afl_alone_gets_no_reserve() {
    let workspace = Workspace::new();
    workspace.build("siblings.c", "-O1").seed([0, 0]);
    let script = "mkdir small; mount -t tmpfs -o size=1096k small small
        AFL_CUSTOM_MUTATOR_LIBRARY=libbayzzer.so afl-fuzz -i in -o small/out -t 2000 -V 1 -- ./target >/dev/null
        ls small/out/default/bayzzer";
    let listed =
        workspace.command("unshare --map-root-user --mount bash -euc").arg(script).succeeds();
    assert!(listed.contains("evidence") && !listed.contains("reserve"), "{listed}");
}

#[test]
fn a_torn_copy_of_the_analysis_is_made_good_or_names_a_fix_that_works() {
    let workspace = Workspace::new();
    workspace.build("siblings.c", "-O1").seed([0, 0]);
    let before = workspace.fuzz_until("-t 2000 -- ./target", |status| confirmed(status, 1));
    workspace.write("out/default/bayzzer/analysis", "");
    assert_eq!(workspace.status()["triggered"], before["triggered"]);
    fs::remove_file(workspace.path("target.bayzzer")).unwrap();
    assert_contains(&workspace.command("bayzzer status out").refuses(), &["resume the campaign"]);
    workspace.command("bayzzer fuzz -i in -o out -V 1 --afl=-t2000 -- ./target").succeeds();
    assert_eq!(workspace.status()["triggered"], before["triggered"]);
}

#[test]
fn instances_share_no_input_file_and_slurms_warning_ends_them_in_good_order() {
    let workspace = Workspace::new();
    workspace.build("siblings.c", "-O1").seed([0, 0]).write("ram/other", "");
    workspace.write("target.options", "[libfuzzer]\ntimeout = 3\n").seed([1, 1, 1]);
    let mut command = workspace.command("bayzzer fuzz -i in -o out -j 2 -- ./target @@");
    let mut fuzzer = workspace.start(command.env("AFL_TMPDIR", workspace.path("ram")));
    fuzzer.wait_for(|status| status["instances"] == 2 && confirmed(status, 1));
    assert!(fuzzer.signal(Signal::USR1), "{}", fuzzer.log());
    assert_contains(&fuzzer.log(), &["1 triggered"]);
    assert_eq!(workspace.status()["instances"], 0);
    assert_eq!(workspace.shell("ls -A ram").succeeds(), "other\n");
    assert_contains(&workspace.read("out/default/fuzzer_stats"), &["exec_timeout      : 3000\n"]);

    let mut shared =
        workspace.command("bayzzer fuzz -i in -o out -j 2 --afl=-fown -- ./target own");
    assert_contains(&shared.refuses(), &["one file"]);
}

pub fn forks_cheaply_and_safely(workspace: Workspace) {
    let printed = workspace.build("forks.c", "-O1").shell("./target").succeeds();
    let (page_faults, handled) = printed.trim().split_once(' ').unwrap();
    // Releasing ASan's locks alone would take 1,024.
    assert!(page_faults.parse::<u32>().unwrap() < 600, "{printed}");
    assert_eq!(handled, "402");
}

#[test]
fn a_fork_takes_asans_locks_only_beside_a_thread_and_runs_the_programs_handlers() {
    forks_cheaply_and_safely(Workspace::new());
}
