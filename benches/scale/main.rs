//! Analysis, inference, scheduling and memory at 100,000 and 1,000,000 sites. It needs an optimised
//! installation on PATH and LD_LIBRARY_PATH, 2 GB of disk and 4 GB of memory.
//!
//!     cargo bench --bench scale

mod program;
mod scheduling;

use bayzzer::analysis::{Analysis, Effort, LiveNetwork, Model, SiteNetwork};
use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

const CAMPAIGN_SECONDS: &str = "20";

fn timed<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let started = Instant::now();
    let result = work();
    (started.elapsed().as_secs_f64(), result)
}

/// The most that `afl-fuzz` with the plugin ever held, in MiB.
fn campaign_memory(folder: &Path) -> u64 {
    let _ = fs::remove_dir_all(folder.join("out"));
    fs::create_dir_all(folder.join("in")).unwrap();
    fs::write(folder.join("in/seed"), [1; 64]).unwrap();
    let mut command = Command::new("afl-fuzz");
    command.args(["-i", "in", "-o", "out", "-t", "5000", "-V", CAMPAIGN_SECONDS, "./program"]);
    for name in ["AFL_NO_UI", "AFL_SKIP_CPUFREQ", "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES"] {
        command.env(name, "1");
    }
    command.env("AFL_CUSTOM_MUTATOR_LIBRARY", "libbayzzer.so").current_dir(folder);
    let mut fuzzer = command.stdout(Stdio::null()).spawn().unwrap();
    let mut peak = 0;
    while fuzzer.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", fuzzer.id())).unwrap();
        let line = status.lines().find(|line| line.starts_with("VmHWM"));
        peak = line.and_then(|line| line.split_whitespace().nth(1)?.parse().ok()).unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(200));
    }
    assert!(fuzzer.wait().unwrap().success());
    peak >> 10
}

fn main() -> bayzzer::error::Result<()> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let folder = folder.path();
    println!(
        "| Sites | Flows | Analysis | First ranking | After a round | Scheduling, 5,000 entries | 50,000 | Memory |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    for units in [10, 100] {
        program::build(folder, units);
        let mut analyze = Command::new("bayzzer");
        analyze.args(["analyze", "--value-flow", "builtin", "program"]).current_dir(folder);
        let (analysing, outcome) = timed(|| analyze.output().unwrap());
        assert!(outcome.status.success(), "{outcome:?}");
        let analysis = Analysis::load(&folder.join("program.bayzzer"))?;
        let (sites, flows) = (analysis.program.site_count(), analysis.derivations.flow_count());

        let (first, mut network) = timed(|| {
            let mut network = LiveNetwork::new(SiteNetwork::of(&analysis, Model::Full));
            network.rank(vec![None; sites], |_| Effort::default(), || false);
            network
        });
        // A random quarter fails, after efforts of every size.
        let mut random = fastrand::Rng::with_seed(1);
        let evidence: Vec<_> = (0..sites).map(|_| (random.u8(..4) == 0).then_some(false)).collect();
        let executions: Vec<_> =
            evidence.iter().map(|failed| failed.map_or(0, |_| 1 << random.u32(..20))).collect();
        let effort = |site: usize| Effort { executions: executions[site], ..Effort::default() };
        let (round, ranking) = timed(|| network.rank(evidence, effort, || false));

        let [short, long] = [5_000, 50_000].map(|entries| {
            100.0 * scheduling::share_of_an_hour(&analysis, ranking.probabilities.clone(), entries)
        });
        let memory = campaign_memory(folder);
        println!(
            "| {sites} | {flows} | {analysing:.1} s | {first:.2} s | {round:.2} s | {short:.2}% | {long:.2}% | {memory} MiB |"
        );
    }
    Ok(())
}
