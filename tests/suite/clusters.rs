//! `bayzzer fuzz` under signals, as the tasks of a Slurm job, and on named machines.

use crate::{analysers::eventually, support::*};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use std::{
    fs,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::Command,
};

const FUZZ: &str = "bayzzer fuzz -i in -o out --afl=-t2000";

fn workspace() -> Workspace {
    let workspace = Workspace::new();
    workspace.build("siblings.c", "-O1 -DPERSISTENT").seed([0, 0]);
    workspace
}

/// The `/proc` folders of the living processes that run in the workspace as `program`.
fn processes(workspace: &Workspace, program: &str) -> Vec<PathBuf> {
    let home = workspace.path(".").canonicalize().unwrap();
    let is_ours = |process: &PathBuf| {
        fs::read_link(process.join("cwd")).is_ok_and(|folder| folder == home)
            && fs::read_link(process.join("exe")).is_ok_and(|path| path.ends_with(program))
    };
    fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path()).filter(is_ours).collect()
}

fn words(file: &Path) -> Vec<String> {
    String::from_utf8_lossy(&fs::read(file).unwrap()).split('\0').map(String::from).collect()
}

/// The `/proc` folders of the launchers' children.
fn instances(launchers: &[Fuzzer]) -> Vec<PathBuf> {
    let all = launchers.iter().flat_map(|launcher| children(launcher.id()));
    all.map(|id| format!("/proc/{id}").into()).collect()
}

/// Such as `-M default`, sorted.
fn roles(launchers: &[Fuzzer]) -> Vec<String> {
    let role = |process: &PathBuf| {
        let arguments = words(&process.join("cmdline"));
        Some(arguments.windows(2).find(|pair| ["-M", "-S"].contains(&&*pair[0]))?.join(" "))
    };
    let mut roles: Vec<_> = instances(launchers).iter().filter_map(role).collect();
    roles.sort();
    roles
}

fn task(workspace: &Workspace, number: u32, count: u32, options: &str) -> Command {
    let mut command = workspace.command(&format!("{FUZZ} {options} -- ./target"));
    command.env("SLURM_PROCID", number.to_string()).env("SLURM_NTASKS", count.to_string());
    command.env_remove("AFL_NO_AFFINITY").env_remove("AFL_NO_UI").env("AFL_TRY_AFFINITY", "1");
    command
}

#[test]
fn no_signal_leaves_a_fuzzer_or_a_target_running() {
    let workspace = workspace();
    let [alone, group]: [fn(Pid, Signal) -> rustix::io::Result<()>; 2] =
        [kill_process, kill_process_group];
    for (signal, send) in
        [(Signal::KILL, alone), (Signal::KILL, group), (Signal::USR1, alone), (Signal::HUP, group)]
    {
        let mut command = workspace.command(&format!("{FUZZ} -j 2 -- ./target"));
        let mut launcher = workspace.start(command.process_group(0));
        launcher.wait_for(|status| status["instances"] == 2);
        eventually(|| processes(&workspace, "target").len() >= 4);
        send(launcher.pid(), signal).unwrap();
        eventually(|| {
            ["afl-fuzz", "target"].iter().all(|name| processes(&workspace, name).is_empty())
        });
        assert_eq!(workspace.status()["instances"], 0, "{signal:?}");
        // AFL++ cannot resume twice within a second: it names its backups by the time.
        fs::remove_dir_all(workspace.path("out")).unwrap();
    }
}

#[test]
fn suspending_the_launcher_suspends_its_instances() {
    let workspace = workspace();
    let mut launcher =
        workspace.start(workspace.command(&format!("{FUZZ} -- ./target")).process_group(0));
    launcher.wait_for(|_| true);
    let is_stopped = |program| {
        let state =
            |process: &PathBuf| fs::read_to_string(process.join("status")).unwrap_or_default();
        processes(&workspace, program).iter().any(|process| state(process).contains("(stopped)"))
    };
    let id = launcher.pid();
    kill_process(id, Signal::TSTP).unwrap();
    eventually(|| is_stopped("afl-fuzz") && is_stopped("bayzzer"));
    kill_process(id, Signal::CONT).unwrap();
    eventually(|| !is_stopped("afl-fuzz"));
    assert!(launcher.signal(Signal::QUIT), "{}", launcher.log());
}

#[test]
fn slurm_tasks_share_a_campaign_and_resume_it_at_another_size() {
    let workspace = workspace();
    // With a zip, each task has to gather the seeds into the campaign's folder.
    let zip = tool("build-tools").join("zip");
    workspace
        .command(zip.to_str().unwrap())
        .args(["-r", "target_seed_corpus.zip", "in"])
        .succeeds();
    let mut tasks = [1, 0].map(|number| workspace.start(&mut task(&workspace, number, 2, "-j 2")));
    tasks[1].wait_for(|status| status["instances"] == 4 && confirmed(status, 1));
    assert_eq!(roles(&tasks), ["-M default", "-S secondary-1", "-S task1-0", "-S task1-1"]);
    for process in instances(&tasks) {
        let settings = words(&process.join("environ"));
        let has = |setting: &str| settings.iter().any(|each| each == setting);
        assert!(has("AFL_NO_UI=1") && has("AFL_NO_AFFINITY=1") && !has("AFL_TRY_AFFINITY=1"));
    }
    // An instance counts once the plugin has loaded, but AFL++ resumes only one that wrote this.
    tasks[0].wait_until(|| workspace.path("out/task1-0/fuzzer_stats").exists());
    assert!(tasks.iter_mut().all(|task| task.signal(Signal::TERM)));
    assert_eq!(triggered(&workspace.status()), marks("siblings.c", "fault"));

    let mut tasks = [0, 1, 2].map(|number| workspace.start(&mut task(&workspace, number, 3, "")));
    tasks[0].wait_for(|status| status["instances"] == 3);
    assert_eq!(roles(&tasks), ["-M default", "-S task1-0", "-S task2-0"]);
    // afl-fuzz buffers its log until it ends.
    drop(tasks);
    assert_contains(&workspace.read("out/task1-0.log"), &["session resume"]);
}

#[test]
fn a_batch_script_needs_no_srun() {
    let workspace = workspace();
    let status =
        workspace.start(&mut task(&workspace, 0, 8, "")).stop_when(|status| confirmed(status, 1));
    assert_contains(status["triggered"][0]["input"].as_str().unwrap(), &["out/default/"]);
}

#[test]
fn named_machines_have_instances_of_their_own() {
    let workspace = workspace();
    let machine = |name: &str, options: &str| {
        let mut command = workspace.command(&format!("{FUZZ} {options} -- ./target"));
        command.env("BAYZZER_NAME", name);
        command
    };
    let mut machines = [("lab", "-j 2"), ("lab_1", "")]
        .map(|(name, options)| workspace.start(&mut machine(name, options)));
    machines[0].wait_for(|status| status["instances"] == 3);
    assert_eq!(roles(&machines), ["-M lab_0", "-M lab_1_0", "-S lab_1"]);

    for name in ["../up", "lab.example", "-lab", "café"] {
        assert_contains(&machine(name, "").refuses(), &["BAYZZER_NAME", "ASCII letters"]);
    }
    assert_contains(&machine(&"a".repeat(22), "-j 11").refuses(), &["shorten BAYZZER_NAME by 1"]);
    assert_contains(&machine("", "").env("SLURM_PROCID", "x").refuses(), &["SLURM_PROCID=x"]);
}
