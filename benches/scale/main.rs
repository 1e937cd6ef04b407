//! Analysis, inference, scheduling, speed and memory at 100,000 and 1,000,000 sites. It needs an optimised
//! installation on PATH and LD_LIBRARY_PATH, 2 GB of disk and 4 GB of memory.
//!
//!     cargo bench --bench scale

mod campaign;
mod program;
mod scheduling;

use bayzzer::analysis::{Analysis, Effort, LiveNetwork, Model, SiteNetwork};
use std::{process::Command, thread, time::Instant};

const PLAIN: &str = "plain";
const STEERED: &str = "steered";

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
    println!(
        "| Sites | Flows | Analysis | First ranking | After a round | Scheduling, 5,000 entries | 50,000 | Speed | Memory | Plain AFL++'s |"
    );
    println!("|---|---|---|---|---|---|---|---|---|---|");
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
        let (round, ranking) = timed(|| network.rank(evidence, effort, || false));

        let [short, long] = [5_000, 50_000].map(|entries| {
            100.0 * scheduling::share_of_an_hour(&analysis, ranking.probabilities.clone(), entries)
        });
        // Cores may differ, so the two change places.
        let [(plain, steered), (plain_again, steered_again)] =
            [["0", "1"], ["1", "0"]].map(|cores| {
                thread::scope(|scope| {
                    let plain = scope.spawn(|| campaign::run(folder, PLAIN, None, cores[0]));
                    let steered = campaign::run(folder, STEERED, Some("libbayzzer.so"), cores[1]);
                    (plain.join().unwrap(), steered)
                })
            });
        let speed = (steered.executions + steered_again.executions) as f64
            / (plain.executions + plain_again.executions) as f64;
        println!(
            "| {sites} | {flows} | {analysing:.1} s | {first:.2} s | {round:.2} s | {short:.2}% | {long:.2}% | {speed:.2} | {} MiB | {} MiB |",
            steered.mebibytes, plain.mebibytes
        );
    }
    Ok(())
}
