//! A short campaign on the made-up program.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

const SECONDS: &str = "30";

pub struct Cost {
    pub executions: u64,
    /// The most that `afl-fuzz` held, less the files that it maps: it scans the whole program.
    pub mebibytes: u64,
}

fn figure(text: &str, name: &str) -> Option<u64> {
    let line = text.lines().find(|line| line.starts_with(name))?;
    line.split_once(':')?.1.split_whitespace().next()?.parse().ok()
}

/// The target and the plugin's threads share one core with `afl-fuzz`, as they do by default.
pub fn run(folder: &Path, program: &str, plugin: Option<&str>, core: &str) -> Cost {
    let work = tempfile::tempdir_in(folder).unwrap();
    fs::create_dir(work.path().join("in")).unwrap();
    fs::write(work.path().join("in/seed"), [1; 64]).unwrap();
    let mut command = Command::new("taskset");
    command.args(["-c", core, "afl-fuzz"]);
    command.args(["-i", "in", "-o", "out", "-t", "5000", "-V", SECONDS]).arg(folder.join(program));
    for name in ["NO_UI", "NO_AFFINITY", "SKIP_CPUFREQ", "I_DONT_CARE_ABOUT_MISSING_CRASHES"] {
        command.env(format!("AFL_{name}"), "1");
    }
    command.envs(plugin.map(|plugin| ("AFL_CUSTOM_MUTATOR_LIBRARY", plugin))).current_dir(&work);
    let mut fuzzer = command.stdout(Stdio::null()).spawn().unwrap();
    let mut peak = 0;
    while fuzzer.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", fuzzer.id())).unwrap();
        peak =
            peak.max(["RssAnon", "RssShmem"].iter().flat_map(|part| figure(&status, part)).sum());
        std::thread::sleep(Duration::from_millis(20));
    }
    assert!(fuzzer.wait().unwrap().success());
    let stats = fs::read_to_string(work.path().join("out/default/fuzzer_stats")).unwrap();
    Cost { executions: figure(&stats, "execs_done").unwrap(), mebibytes: peak >> 10 }
}
