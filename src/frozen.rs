//! Fuzzes a corpus that does not grow, with the same time for each seed and tactic, and counts
//! every crash. What any other share of the time would find then follows by arithmetic.

use crate::{
    error::{Error, IoContext, Result},
    execute::Standalone,
    files,
    mutate::{Literals, Materials, Tactic, edit},
    program::{Binary, Executable, Operands},
    replay::RunRecord,
    steer::{Batch, Ending, Origin, Watch, usual_limit},
    toolchain::{AflCommand, find_program},
};
use serde::Serialize;
use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    rc::Rc,
    time::Duration,
};

const VERSION: u32 = 1;
const TACTICS: usize = Tactic::ALL.len();
/// The time goes round the corpus in so many turns.
const ROUNDS: u32 = 16;
const MOST_MUTANTS: usize = 64;

#[derive(Serialize)]
struct Log {
    version: u32,
    tactics: [Tactic; TACTICS],
    /// Their IDs.
    sites: Vec<String>,
    seeds: Vec<Seed>,
    /// A place, a seed and a tactic, by their numbers, and how often. An input that crashes at each
    /// place is beside the log, under its number.
    crashes: Vec<((usize, usize, usize), u64)>,
}

#[derive(Serialize)]
struct Seed {
    #[serde(skip)]
    content: Vec<u8>,
    bytes: usize,
    run_seconds: f64,
    /// By their numbers.
    sites: Vec<u32>,
    /// These two are by tactic.
    runs: [u64; TACTICS],
    seconds: [f64; TACTICS],
}

struct Bench {
    program: Standalone,
    command: AflCommand,
    literals: Literals,
}

/// Writes `log.json` into the folder `out`.
pub fn measure(target: Vec<OsString>, corpus: &Path, time: Duration, out: &Path) -> Result<()> {
    let mut bench = Bench::start(target)?;
    let (mut seeds, mut words) = (Vec::new(), BTreeSet::new());
    for file in files::below(corpus) {
        seeds.extend(bench.survey(&file, &mut words)?);
    }
    if seeds.is_empty() {
        let cause = format!("{} holds no input that runs to its end", corpus.display());
        return Err(Error::new(cause, "name a campaign's queue"));
    }
    fs::create_dir_all(out).cannot("create", out)?;
    let words: Vec<_> = words.into_iter().collect();
    let (mut places, mut crashes) = (BTreeMap::new(), BTreeMap::new());
    let mut random = fastrand::Rng::new();
    let share = time.as_secs_f64() / (seeds.len() * TACTICS) as f64;
    for round in 1..=ROUNDS {
        for number in 0..seeds.len() {
            let quota = share * f64::from(round) / f64::from(ROUNDS);
            while let Some(batch) = bench.mutants(&seeds, number, quota, &words, &mut random) {
                for (index, run) in bench.program.run(&batch)?.runs.iter().enumerate() {
                    let tactic = batch.origins[index].tactic.map_or(0, |tactic| tactic as usize);
                    seeds[number].runs[tactic] += 1;
                    seeds[number].seconds[tactic] += run.cost.as_secs_f64();
                    let Ending::Crashed(place) = run.ending else { continue };
                    if !places.contains_key(&place) {
                        files::write_whole(&example(out, places.len()), batch.input(index))?;
                        places.insert(place, places.len());
                    }
                    *crashes.entry((places[&place], number, tactic)).or_default() += 1;
                }
            }
        }
    }
    let sites =
        bench.program.probes.program.sites().map(|(_, site)| site.name.to_string()).collect();
    let crashes = crashes.into_iter().collect();
    let log = Log { version: VERSION, tactics: Tactic::ALL, sites, seeds, crashes };
    files::write_whole(&out.join("log.json"), &serde_json::to_vec(&log).unwrap_or_default())
}

fn example(out: &Path, place: usize) -> PathBuf {
    out.join(place.to_string())
}

impl Bench {
    fn start(target: Vec<OsString>) -> Result<Self> {
        let executable = Executable::at(&find_program(&target[0])?)?;
        let (binary, here) = (Binary::read(&executable, &[])?, env::current_dir());
        let command = AflCommand::planned(&[], target, Vec::new());
        let here = here.cannot("read", Path::new("."))?;
        let record = RunRecord::of(&command, here, executable.path, binary.has_driver());
        let (program, literals) = (Standalone::new(record, &binary)?, binary.literals().collect());
        Ok(Self { program, command, literals })
    }

    /// None unless it runs to its end. The words that it is compared with join the others.
    fn survey(&mut self, file: &Path, words: &mut BTreeSet<Rc<[u8]>>) -> Result<Option<Seed>> {
        let mut batch = Batch::new(self.command.lengths());
        let most = self.command.lengths().greatest;
        batch.push(&files::read_start(file, most).cannot("read", file)?, Origin::default());
        (batch.watch, batch.limit) = (Watch::Everything, self.command.hang_limit());
        let (content, readings) = (batch.input(0).to_vec(), &self.program.run(&batch)?.readings);
        let sites = readings.coverage.sites.iter().map(|site| site.0).collect();
        for entry in &readings.logged {
            let Operands::Bytes { left, right, .. } = &entry.operands else { continue };
            for (own, word) in [(left, right), (right, left)] {
                let is_own = !own.is_empty() && content.windows(own.len()).any(|it| it == &**own);
                words.extend((is_own && !word.is_empty()).then(|| word[..].into()));
            }
        }
        batch.watch = Watch::Nothing;
        let run = &self.program.run(&batch)?.runs[0];
        let (runs, seconds, run_seconds) = ([0; TACTICS], [0.0; TACTICS], run.time.as_secs_f64());
        let seed = Seed { bytes: content.len(), content, run_seconds, sites, runs, seconds };
        Ok(Some(seed).filter(|_| run.ending == Ending::Finished))
    }

    /// About as many of each tactic as bring the seed's time with it up to the quota.
    fn mutants(
        &self,
        seeds: &[Seed],
        number: usize,
        quota: f64,
        words: &[Rc<[u8]>],
        random: &mut fastrand::Rng,
    ) -> Option<Batch> {
        let (seed, mut batch) = (&seeds[number], Batch::new(self.command.lengths()));
        let (mut mutant, mut spare) = (Vec::new(), Vec::new());
        for (at, tactic) in Tactic::ALL.into_iter().enumerate() {
            let pace = seed.runs[at] as f64 / seed.seconds[at].max(1e-9);
            let count = ((quota - seed.seconds[at]) * pace).ceil().max(1.0) as usize;
            let is_due = seed.seconds[at] < quota;
            for _ in (0..count.min(MOST_MUTANTS)).take_while(|_| is_due) {
                let donor = &seeds[random.usize(..seeds.len())].content;
                let literals = &self.literals;
                let materials = Materials { donor, novelty: None, words, literals };
                mutant.clone_from(&seed.content);
                edit(tactic, &mut mutant, &materials, &mut spare, random);
                if !batch.is_full() {
                    let mut origin = Origin::default();
                    origin.tactic = Some(tactic);
                    batch.push(&mutant, origin);
                }
            }
        }
        batch.limit = usual_limit(Duration::from_secs_f64(seed.run_seconds));
        Some(batch).filter(|batch| !batch.is_empty())
    }
}
