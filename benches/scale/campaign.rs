//! Campaigns on the made-up program, with and without the plugin.

use serde_json::Value;
use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
    time::Duration,
};

pub const PLAIN: &str = "plain";
pub const STEERED: &str = "steered";

/// Of one campaign, or of two together.
pub struct Cost {
    pub executions: u64,
    pub entries: u64,
    /// The most that `afl-fuzz` held, less the files that it maps: it scans the whole program.
    pub mebibytes: u64,
    /// The most that the plugin had allocated.
    pub plugin_mebibytes: u64,
}

impl Cost {
    fn with(self, other: Self) -> Self {
        Self {
            executions: self.executions + other.executions,
            entries: self.entries + other.entries,
            mebibytes: self.mebibytes.max(other.mebibytes),
            plugin_mebibytes: self.plugin_mebibytes.max(other.plugin_mebibytes),
        }
    }
}

/// Builds `counted.rs`.
pub fn counted_plugin() -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    assert!(
        cargo
            .args(["build", "-q", "--release", "--example", "counted"])
            .status()
            .unwrap()
            .success()
    );
    Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("release/examples/libcounted.so")
}

/// Plain AFL++'s cost, then Bayzzer's. Cores may differ, so the two run twice and change places.
pub fn compare(folder: &Path, plugin: &Path, seconds: u32) -> (Cost, Cost) {
    let [(plain, steered), (plain_again, steered_again)] = [["0", "1"], ["1", "0"]].map(|cores| {
        thread::scope(|scope| {
            let plain = scope.spawn(|| run(folder, PLAIN, None, cores[0], seconds));
            let steered = run(folder, STEERED, Some(plugin), cores[1], seconds);
            (plain.join().unwrap(), steered)
        })
    });
    (plain.with(plain_again), steered.with(steered_again))
}

fn figure(text: &str, name: &str) -> Option<u64> {
    let line = text.lines().find(|line| line.starts_with(name))?;
    line.split_once(':')?.1.split_whitespace().next()?.parse().ok()
}

/// The target and the plugin's threads share one core with `afl-fuzz`, as they do by default.
fn run(folder: &Path, program: &str, plugin: Option<&Path>, core: &str, seconds: u32) -> Cost {
    let work = tempfile::tempdir_in(folder).unwrap();
    fs::create_dir(work.path().join("in")).unwrap();
    fs::write(work.path().join("in/seed"), [1; 64]).unwrap();
    let mut command = Command::new("taskset");
    command.args(["-c", core, "afl-fuzz"]);
    command.args(["-i", "in", "-o", "out", "-t", "5000", "-V", &seconds.to_string()]);
    command.arg(folder.join(program));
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
        thread::sleep(Duration::from_millis(20));
    }
    assert!(fuzzer.wait().unwrap().success());
    let stats = fs::read_to_string(work.path().join("out/default/fuzzer_stats")).unwrap();
    let progress = fs::read_to_string(work.path().join("out/default/bayzzer/progress.json"));
    let progress: Value = serde_json::from_str(&progress.unwrap_or_default()).unwrap_or_default();
    let [by_afl, entries] =
        ["execs_done", "corpus_count"].map(|name| figure(&stats, name).unwrap());
    let executions = progress["counters"]["executions"].as_u64().unwrap_or(by_afl);
    let heap = plugin.map_or(0, |_| {
        figure(&fs::read_to_string(work.path().join("heap")).unwrap(), "bytes").unwrap()
    });
    Cost { executions, entries, mebibytes: peak >> 10, plugin_mebibytes: heap >> 20 }
}
