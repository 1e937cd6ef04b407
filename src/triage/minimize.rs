//! Shrinks an input. `afl-tmin` takes any crash for the one that it started from; here every
//! step must show the same fault.

use super::{
    Diagnosis, Examiner, Fault, GroupBy, Inputs, Sighting, Symbols, Verdict, inputs::Origin,
    parallel::Workers,
};
use crate::{
    error::{Error, IoContext, Result},
    files,
    progress::Steps,
    store::Category,
};
use serde::Serialize;
use std::{
    path::Path,
    time::{Duration, Instant},
};

/// Bytes that do not matter become this, so that those that do stand out.
const FILLER: u8 = b'0';
/// In a short input, runs of bytes of every length up to this are tried at every place.
const LONGEST_RUN: usize = 4;
const SHORT_INPUT: usize = 256;
/// A fault may depend on chance. The input gets so many runs to show it.
const FIRST_TRIES: usize = 20;
/// And a smaller one gets this many times the runs that it took.
const PATIENCE: usize = 3;

#[derive(Serialize)]
#[non_exhaustive]
pub struct Minimized {
    pub original_bytes: usize,
    pub bytes: usize,
    pub runs: usize,
    /// False if time ran out, or a signal came, before nothing more could go.
    pub is_complete: bool,
    /// Its input is the new file.
    pub fault: Fault,
}

struct Shrinker<'a> {
    examiner: &'a Examiner,
    workers: &'a Workers,
    steps: Steps,
    symbols: Symbols,
    limit: Duration,
    group_by: GroupBy,
    deadline: Instant,
    runs: usize,
    /// For each smaller input.
    tries: usize,
}

impl Minimized {
    /// Shrinks the first of `inputs` into `output`, for at most `patience`.
    pub fn of(
        inputs: &Inputs,
        output: &Path,
        group_by: GroupBy,
        timeout: Option<Duration>,
        patience: Duration,
    ) -> Result<Self> {
        let [input] = &inputs.all[..] else {
            return Err(Error::new("there is not exactly one input", "name one file"));
        };
        if files::is_same_file(&input.path, output) {
            let cause = format!("{} is the input itself", output.display());
            return Err(Error::new(cause, "name another file with -o"));
        }
        // A mistake in the path must not cost the whole search.
        let folder =
            output.parent().filter(|folder| *folder != Path::new("")).unwrap_or(".".as_ref());
        tempfile::tempfile_in(folder).cannot("write to", folder)?;
        let (examiner, workers) = (&input.source.examiner, Workers::start(1)?);
        let usual = match input.origin {
            Origin::Hang => examiner.hang_limit(&|| workers.is_interrupted()),
            _ => examiner.crash_limit(),
        };
        let mut shrinker = Shrinker {
            examiner,
            workers: &workers,
            steps: Steps::start(),
            symbols: Symbols::default(),
            limit: timeout.unwrap_or(usual),
            group_by,
            deadline: Instant::now() + patience,
            runs: 0,
            tries: 1,
        };
        let original = input.content()?;
        let started = Instant::now();
        let mut found = shrinker.faults_of(&original, false)?;
        let crash_time = started.elapsed();
        if found.is_empty() {
            found = shrinker.faults_of(&original, true)?;
        }
        while found.is_empty() && shrinker.runs < FIRST_TRIES && !shrinker.is_over() {
            found = shrinker.faults_of(&original, false)?;
            shrinker.tries = PATIENCE * shrinker.runs;
        }
        let Some(mut best) = found.drain(..).next() else {
            return Err(Error::new(
                format!("{} shows no fault, so there is nothing to keep", input.path.display()),
                "name the input of a fault that `bayzzer report` or `bayzzer replay` lists",
            ));
        };
        if best.0.category == Category::Crash {
            // A shorter input that hangs is not worth the whole limit.
            shrinker.limit = shrinker.limit.min(4 * crash_time + Duration::from_secs(1));
        }
        let mut content = original.to_vec();
        shrinker.shrink(&mut content, &mut best);

        files::write_whole(output, &content)?;
        let (diagnosis, sighting) = best;
        let fault = Fault {
            count: 1,
            input: output.to_string_lossy().into_owned(),
            command: examiner.record_for(&sighting).shell_command(output),
            ..diagnosis.fault
        };
        let (runs, is_complete) = (shrinker.runs, !shrinker.is_over());
        Ok(Self { original_bytes: original.len(), bytes: content.len(), runs, is_complete, fault })
    }
}

impl Shrinker<'_> {
    fn is_over(&self) -> bool {
        self.workers.is_interrupted() || Instant::now() > self.deadline
    }

    fn faults_of(
        &mut self,
        input: &[u8],
        checks_memory: bool,
    ) -> Result<Vec<(Diagnosis, Sighting)>> {
        self.runs += 1;
        let give_up = || self.workers.is_interrupted();
        let verdict =
            self.examiner.search(&[input], checks_memory, Some(self.limit), &give_up).pop();
        let Some(Verdict::Faulty(sightings)) = verdict.transpose()? else { return Ok(Vec::new()) };
        self.symbols.look_up(sightings.iter().flat_map(|each| each.symptom.addresses()));
        Ok(sightings.into_iter().map(|each| (Diagnosis::of(&each, &self.symbols), each)).collect())
    }

    /// Tries blocks of halving sizes, first without them and then filled, until nothing changes.
    fn shrink(&mut self, content: &mut Vec<u8>, best: &mut (Diagnosis, Sighting)) {
        let wanted = best.0.clone();
        let checks_memory = matches!(wanted.category, Category::Leak | Category::Memory);
        let mut take = |this: &mut Self, content: &mut Vec<u8>, candidate: Vec<u8>| {
            if candidate == *content || candidate.is_empty() || this.is_over() {
                return false;
            }
            this.steps.begin(format!("shrinking, {} bytes are left", content.len()));
            let same = (0..this.tries).find_map(|_| {
                let found = this.faults_of(&candidate, checks_memory).unwrap_or_default();
                found.into_iter().find(|(each, _)| each.is_same_fault(&wanted, this.group_by))
            });
            same.map(|same| (*content, *best) = (candidate, same)).is_some()
        };
        let halves = |length: usize| (0..=length.max(1).ilog2()).rev().map(|power| 1usize << power);
        loop {
            let before = content.clone();
            let aligned = halves(content.len()).map(|size| (size, size));
            for (size, step) in aligned.chain((2..=LONGEST_RUN).map(|size| (size, 1))) {
                let mut start = 0;
                while start < content.len()
                    && (step == size || content.len() <= SHORT_INPUT)
                    && !self.is_over()
                {
                    let end = content.len().min(start + size);
                    let candidate = [&content[..start], &content[end..]].concat();
                    start += if take(self, content, candidate) { 0 } else { step };
                }
            }
            for size in halves(content.len()) {
                for start in (0..content.len()).step_by(size) {
                    if self.is_over() {
                        return;
                    }
                    let mut candidate = content.clone();
                    candidate[start..content.len().min(start + size)].fill(FILLER);
                    take(self, content, candidate);
                }
            }
            if *content == before {
                return;
            }
        }
    }
}
