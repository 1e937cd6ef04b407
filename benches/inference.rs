//! Times the plugin's inference against the plain sweep, on the networks of real programs.
//!
//!     cargo bench --bench inference -- BINARY.bayzzer...

use bayzzer::analysis::{Analysis, Effort, Evidence, LiveNetwork, Model, Ranking, SiteNetwork};
use std::{
    path::Path,
    time::{Duration, Instant},
};

const TRIALS: u64 = 5;

fn timed(rank: impl FnOnce() -> Ranking) -> (Duration, Ranking) {
    let started = Instant::now();
    let ranking = rank();
    (started.elapsed(), ranking)
}

/// Both times, and the largest difference between the two rankings.
fn compare(plain: &SiteNetwork, live: &mut LiveNetwork, evidence: &[Evidence]) -> [f64; 3] {
    let (slow, exact) = timed(|| plain.rank(evidence.to_vec(), |_| Effort::default(), || false));
    let (fast, found) = timed(|| live.rank(evidence.to_vec(), |_| Effort::default(), || false));
    let pairs = exact.probabilities.iter().zip(&found.probabilities);
    let error = pairs.map(|(exact, found)| (exact - found).abs()).fold(0.0, f64::max);
    [slow.as_secs_f64() * 1e3, fast.as_secs_f64() * 1e3, error]
}

/// A random quarter of the sites fails, and then one other site is triggered.
fn trial(analysis: &Analysis, seed: u64) -> [[f64; 3]; 2] {
    let mut random = fastrand::Rng::with_seed(seed);
    let plain = SiteNetwork::of(analysis, Model::Paper);
    let mut live = LiveNetwork::new(SiteNetwork::of(analysis, Model::Paper));
    let mut evidence = vec![None; analysis.program.site_count()];
    live.rank(evidence.clone(), |_| Effort::default(), || false);

    let mut sites: Vec<_> = (0..evidence.len()).collect();
    random.shuffle(&mut sites);
    let (failed, others) = sites.split_at(sites.len() / 4);
    failed.iter().for_each(|&site| evidence[site] = Some(false));
    let round = compare(&plain, &mut live, &evidence);
    evidence[others[0]] = Some(true);
    [round, compare(&plain, &mut live, &evidence)]
}

fn main() -> bayzzer::error::Result<()> {
    println!("| Network | Sites | Flows | Change | Plain sweep | Plugin | Ratio | Largest error |");
    println!("|---|---|---|---|---|---|---|---|");
    for path in std::env::args().skip(1).filter(|word| !word.starts_with("--")) {
        let analysis = Analysis::load(Path::new(&path))?;
        let (sites, flows) = (analysis.program.site_count(), analysis.derivations.flow_count());
        let trials: Vec<_> = (0..TRIALS).map(|seed| trial(&analysis, seed)).collect();
        for (case, change) in ["a quarter false", "one more trigger"].into_iter().enumerate() {
            let [slow, fast, errors] = [0, 1, 2].map(|column| {
                let mut values: Vec<_> = trials.iter().map(|trial| trial[case][column]).collect();
                values.sort_by(f64::total_cmp);
                values
            });
            let (slow, fast, error) =
                (slow[slow.len() / 2], fast[fast.len() / 2], errors[errors.len() - 1]);
            let ratio = slow / fast;
            println!(
                "| {path} | {sites} | {flows} | {change} | {slow:.0} ms | {fast:.2} ms | {ratio:.1} | {error:.0e} |"
            );
        }
    }
    Ok(())
}
