//! What goes on beside an instance's own fuzzing: SVF, our threads, other instances, kept seeds.

use crate::support::*;
use bayzzer::files;
use serde_json::Value;
use std::{fs, path::Path};

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

/// A copy of the installation, whose SVF waits until there is a file `go`, and notes each start.
fn with_waiting_svf() -> Workspace {
    let mut workspace = Workspace::new();
    let script = r#"cp -r "$0" prefix; cd prefix/lib/bayzzer/svf; mv ld-linux-x86-64.so.2 loader
        printf '#!/bin/sh\necho >>"%s/starts"; until [ -e "%s/go" ]; do sleep 0.1; done; exec "%s/loader" "$@"\n' \
            "$OLDPWD" "$OLDPWD" "$PWD" >ld-linux-x86-64.so.2; chmod +x ld-linux-x86-64.so.2"#;
    workspace.shell(script).arg(&workspace.toolchain.prefix).succeeds();
    workspace.toolchain.prefix = workspace.path("prefix");
    workspace.build("siblings.c", "-O1 -DPERSISTENT").seed([0, 0]);
    workspace
}

#[test]
fn fuzzing_starts_before_svf_has_finished_and_all_instances_take_its_result_in() {
    let workspace = with_waiting_svf();
    let mut command = workspace.command("bayzzer fuzz -i in -o out -j 2 --afl=-t2000 -- ./target");
    let starts = || fs::read(workspace.path("starts")).unwrap_or_default().len();
    let first =
        workspace.start(&mut command).stop_when(|status| confirmed(status, 1) && starts() > 0);
    assert_eq!(first["value_flow"], "builtin");

    // The campaign ended first, so the next one tries again.
    let before = starts();
    let mut fuzzer = workspace.start(&mut command);
    fuzzer.wait_for(|status| status["instances"] == 2 && starts() > before);
    workspace.write("go", "");
    let flow_of = |name| {
        workspace.command(&format!("bayzzer status out/{name} --json")).json()["value_flow"].take()
    };
    let refined =
        fuzzer.wait_for(|_| flow_of("default") == "svf" && flow_of("secondary-1") == "svf");
    let status =
        fuzzer.stop_when(|status| count(&status["inferences"]) > count(&refined["inferences"]));
    assert_eq!((starts(), triggered(&status)), (before + 1, triggered(&first)));

    let stored = fs::read(workspace.path("target.bayzzer")).unwrap();
    workspace.command("bayzzer analyze target --value-flow svf").succeeds();
    assert_eq!(fs::read(workspace.path("target.bayzzer")).unwrap(), stored);
}

#[test]
fn an_analysis_that_the_user_chose_is_not_replaced() {
    let workspace = with_waiting_svf();
    workspace.write("go", "").command("bayzzer analyze target --value-flow builtin").succeeds();
    let status = workspace.fuzz_until("-t 2000 -- ./target", |status| {
        confirmed(status, 1) && count(&status["inferences"]) > 1
    });
    assert!(status["value_flow"] == "builtin" && !workspace.path("starts").exists());
}

/// By thread name.
fn allowed_cores(process: u32) -> Vec<(String, String)> {
    let read = |task: &Path| {
        let status = fs::read_to_string(task.join("status")).ok()?;
        let field =
            |name| Some(status.lines().find_map(|line| line.strip_prefix(name))?.trim().to_owned());
        field("Name:").zip(field("Cpus_allowed_list:"))
    };
    let tasks = files::entries(format!("/proc/{process}/task").as_ref()).unwrap();
    tasks.iter().filter_map(|task| read(task)).collect()
}

#[test]
fn our_threads_leave_the_core_to_which_afl_has_bound_itself() {
    let workspace = Workspace::new();
    workspace.build("siblings.c", "-O1 -DPERSISTENT").seed([0, 0]);
    let usable = rustix::thread::sched_getaffinity(None).unwrap();
    let own = first_core().to_string();
    let mut command = workspace.afl_fuzz(&format!("-b {own} -t 2000 -- ./target"));
    let mut fuzzer = workspace.start(command.env_remove("AFL_NO_AFFINITY"));
    fuzzer.wait_for(|status| confirmed(status, 1));
    // A new thread has its parent's name and core for a moment.
    let id = fuzzer.id();
    fuzzer.wait_until(|| {
        let is_placed = |(name, cores): &(String, String)| {
            (*cores == own) == (name == "afl-fuzz" || usable.count() == 1)
        };
        let threads = allowed_cores(id);
        threads.len() > 4 && threads.iter().all(is_placed)
    });
}

fn first_core() -> usize {
    let usable = rustix::thread::sched_getaffinity(None).unwrap();
    (0..).find(|&core| usable.is_set(core)).unwrap()
}

#[test]
fn with_no_other_core_a_campaign_still_learns_and_short_runs_list_a_later_hang_and_leak() {
    let workspace = Workspace::new();
    let body = r#"static void *volatile last; static volatile char table[8];
        if (size > 1 && data[0] == 'S') table[data[1] & 15] = 1;
        if (access("armed", F_OK)) return 0;
        if (size == 2 && data[0] == 'L') last = malloc(24), last = 0;
        while (size == 77 && data[76] == 'H') table[0]++;"#;
    workspace.harness("-O1", body).seed("La").seed("Sa");
    let fuzz = format!("taskset -c {} bayzzer fuzz -i in -o out --afl=-t500+", first_core());
    workspace
        .start(&mut workspace.command(&format!("{fuzz} -- ./target")))
        .stop_when(|status| confirmed(status, 1) && count(&status["inferences"]) > 1);
    assert_eq!(workspace.rank("out")[0]["evidence"], true);

    workspace.write("armed", "").write("out/default/hangs/id:900001,time:1,unchecked", [b'H'; 77]);
    // On a busy machine, a run's end may have time for only one of them.
    let lists_both = |_| {
        workspace.command(&format!("{fuzz} -V 1 -- ./target")).succeeds();
        let status = workspace.status();
        ["hangs", "leaks"].iter().all(|list| !items(&status[list]).is_empty())
    };
    assert!((0..20).any(lists_both), "{:#}", workspace.status());
}

#[test]
fn an_imported_entry_is_nobodys_find() {
    let workspace = Workspace::new();
    workspace.build("keyword.c", "-O1 -DPERSISTENT").seed("12345678");
    workspace.write("out/other/queue/id:000000", "x").write("out/other/is_main_node", "");
    let mut command = workspace.afl_fuzz("-t 2000 -S own -- ./target");
    let status = workspace
        .start(command.env("AFL_IMPORT_FIRST", "1"))
        .stop_when(|status| count(&status["steered_executions"]) > 0);
    let names = workspace.shell("ls out/own/queue").succeeds();
    assert_eq!(names.matches(",sync:").count(), 1, "{names}");
    let credited: u64 = status["by_spender"]
        .as_object()
        .unwrap()
        .values()
        .map(|each| count(&each["entries"]))
        .sum();
    assert_eq!(credited as usize, names.lines().count() - 2, "{names}");
}

#[test]
fn an_input_that_afl_sees_nothing_in_becomes_a_seed_of_ours_and_outlasts_a_resume() {
    let workspace = Workspace::new();
    workspace.write("unwatched", "fun: hidden\n").seed([0, 0]);
    workspace.shell("AFL_LLVM_DENYLIST=unwatched bayzzer-cc -O1 -DDRIVER -fsanitize=fuzzer \"$PROGRAMS/unseen.c\" -o target").succeeds();
    let explain = format!("bayzzer explain out unseen.c:{} --json", line_of("unseen.c", "hidden"));
    let site = || {
        let sites = workspace.command(&explain).json()["sites"].take();
        items(&sites).iter().max_by_key(|site| count(&site["attempts"])).unwrap().clone()
    };
    let first = workspace.fuzz_until("-t 2000 -- ./target", |_| count(&site()["attempts"]) > 0);
    let (seed, attempts) = (site()["nearest_seed"].take(), count(&site()["attempts"]));
    assert!(seed["reaches"] == true && text(&seed["path"]).contains("/kept/"), "{seed}");
    assert!(fs::read(text(&seed["path"])).unwrap()[0] >= 0x80);

    let mut resume = workspace.afl_fuzz("-t 2000 -- ./target");
    workspace.start(resume.env("AFL_AUTORESUME", "1")).stop_when(|status| {
        count(&status["executions"]) > count(&first["executions"])
            && count(&site()["attempts"]) > attempts
    });
    assert!(fs::exists(text(&seed["path"])).unwrap());
    assert_contains(text(&site()["nearest_seed"]["path"]), &["/kept/"]);
}
