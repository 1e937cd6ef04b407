//! Analysis, inference, speed and memory at 100,000 and 1,000,000 sites. It needs an optimised
//! installation on PATH, 2 GB of disk, 6 GB of memory and half an hour.
//!
//!     cargo bench --bench scale

mod campaign;
mod program;

use bayzzer::analysis::{Analysis, Effort, LiveNetwork, Model, SiteNetwork};
use campaign::{PLAIN, STEERED};
use std::{process::Command, time::Instant};

/// While the queue fills, and a trial of the fault benchmark.
const CAMPAIGN_SECONDS: [u32; 2] = [30, 300];

fn timed<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let started = Instant::now();
    let result = work();
    (started.elapsed().as_secs_f64(), result)
}

fn main() -> bayzzer::error::Result<()> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let folder = folder.path();
    let doctor = Command::new("bayzzer").args(["doctor", "--json"]).output().unwrap();
    let doctor: serde_json::Value = serde_json::from_slice(&doctor.stdout).unwrap();
    let afl_cc = doctor["afl_cc"].as_str().unwrap();
    println!("| Sites | Flows | Analysis | First ranking | After a round |");
    println!("|---|---|---|---|---|");
    let (plugin, mut campaigns) = (campaign::counted_plugin(), Vec::new());
    for units in [10, 100] {
        program::build(folder, PLAIN, afl_cc, units);
        program::build(folder, STEERED, "bayzzer-cc", units);
        let mut analyze = Command::new("bayzzer");
        analyze.args(["analyze", "--value-flow", "builtin", STEERED]).current_dir(folder);
        let (analysing, outcome) = timed(|| analyze.output().unwrap());
        assert!(outcome.status.success(), "{outcome:?}");
        let analysis = Analysis::load(&folder.join(STEERED).with_extension("bayzzer"))?;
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
        let (round, _) = timed(|| network.rank(evidence, effort, || false));

        println!("| {sites} | {flows} | {analysing:.1} s | {first:.2} s | {round:.2} s |");
        campaigns.extend(
            CAMPAIGN_SECONDS
                .map(|seconds| (sites, seconds, campaign::compare(folder, &plugin, seconds))),
        );
    }
    println!(
        "\n| Sites | Campaign | Speed | Queue | Plugin's heap | All of afl-fuzz | Plain AFL++ |"
    );
    println!("|---|---|---|---|---|---|---|");
    for (sites, seconds, (plain, steered)) in campaigns {
        let speed = steered.executions as f64 / plain.executions as f64;
        let queue = steered.entries as f64 / plain.entries as f64;
        println!(
            "| {sites} | {seconds} s | {speed:.2} | {queue:.2} | {} MiB | {} MiB | {} MiB |",
            steered.plugin_mebibytes, steered.mebibytes, plain.mebibytes
        );
    }
    Ok(())
}
