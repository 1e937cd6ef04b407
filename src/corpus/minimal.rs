//! Keeps in a folder a small set of inputs that takes every edge that a campaign's queue does.

use super::{
    cover::Cover,
    tracer::{IN_A_BATCH, Tracer, edges_of, queue_of},
};
use crate::{
    campaign::CampaignView,
    error::{IoContext, Result, notify, printable},
    files,
    steer::{Outcome, Watch},
    triage::{Examiner, Verdict, copy_name},
};
use rustc_hash::FxHashSet;
use serde::Serialize;
use std::{
    cmp::Reverse,
    fmt, fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};
use xxhash_rust::xxh64::xxh64;

/// A file of ours gives way only to one that is shorter than this part of it, so that a committed
/// folder changes little.
const LOYALTY: f64 = 0.75;
/// For one harness's new inputs. The longest are trimmed first.
const TIME_TO_TRIM: Duration = Duration::from_secs(10);

/// Keeps `DIR/NAME` for each harness.
pub struct Keeper {
    folder: PathBuf,
    /// The hashes of inputs that must not be added.
    unwanted: FxHashSet<u64>,
}

/// What is now in one harness's folder.
#[derive(Serialize)]
pub struct Kept {
    name: String,
    files: usize,
    bytes: u64,
    added: usize,
    removed: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    /// It is in the folder under a name of its own, and stays.
    User,
    /// It is there under the hash of its content, as only we write them.
    Ours,
    Queue,
}

struct Candidate {
    path: PathBuf,
    source: Source,
    length: usize,
    /// It crashes or hangs. One that is in the folder stays there, as the proof of its fault.
    is_faulty: bool,
}

impl Keeper {
    pub fn new(folder: &Path, without: Option<&Path>) -> Self {
        let contents = without.into_iter().flat_map(files::below).flat_map(fs::read);
        Self { folder: folder.to_owned(), unwanted: contents.map(|it| xxh64(&it, 0)).collect() }
    }

    pub fn keep(&self, view: &CampaignView) -> Result<Kept> {
        let (mut tracer, folder) = (Tracer::of(view)?, self.folder.join(&view.name));
        let mut all = self.candidates(view, &folder, &tracer)?;
        let examiner = Examiner::new(tracer.program.runner.clone());
        let cover = choose(&mut all, &mut tracer, None)?;
        let mut chosen = trimmed(cover, &all, &mut tracer, None)?;
        // A replay sees faults that the worker does not. Those are rare, so all are first tried at once.
        if !are_sound(&examiner, chosen.iter().map(|(_, content)| &content[..]))? {
            let cover = choose(&mut all, &mut tracer, Some(&examiner))?;
            chosen = trimmed(cover, &all, &mut tracer, Some(&examiner))?;
        }
        fs::create_dir_all(&folder).cannot("create", &folder)?;
        let (mut added, mut removed) = (0, 0);
        for (_, content) in chosen.iter().filter(|(number, _)| all[*number].source == Source::Queue)
        {
            let path = folder.join(copy_name(content, &examiner.runner.record));
            // A file of the user's may have that name.
            if !path.exists() {
                files::replace(&path, content).cannot("write", &path)?;
                added += 1;
            }
        }
        let chosen = FxHashSet::from_iter(chosen.into_iter().map(|(number, _)| number));
        for (number, old) in all.iter().enumerate() {
            if old.source == Source::Ours && !old.is_faulty && !chosen.contains(&number) {
                fs::remove_file(&old.path).cannot("remove", &old.path)?;
                removed += 1;
            }
        }
        let sizes = Vec::from_iter(files::below(&folder).flat_map(fs::metadata).map(|it| it.len()));
        Ok(Kept {
            name: view.name.clone(),
            files: sizes.len(),
            bytes: sizes.iter().sum(),
            added,
            removed,
        })
    }

    /// Each content once, and the best first.
    fn candidates(
        &self,
        view: &CampaignView,
        folder: &Path,
        tracer: &Tracer,
    ) -> Result<Vec<Candidate>> {
        let (runner, mut seen, mut all) =
            (&tracer.program.runner, FxHashSet::default(), Vec::new());
        let present = files::below(folder).map(|path| (path, true));
        for (path, is_present) in
            present.chain(queue_of(view).into_iter().map(|path| (path, false)))
        {
            let content = tracer.read(&path)?;
            let hash = xxh64(&content, 0);
            let is_ours =
                path == folder.join(copy_name(&content, &runner.record)) && !path.is_symlink();
            let source = match (is_present, seen.insert(hash)) {
                _ if content.is_empty() => continue,
                (true, _) if is_ours => Source::Ours,
                (true, _) => Source::User,
                (false, true) if !self.unwanted.contains(&hash) => Source::Queue,
                _ => continue,
            };
            if let Some(refusal) = runner.secrets.refusal(&path, &content).filter(|_| !is_present) {
                notify(printable(&refusal));
                continue;
            }
            all.push(Candidate { path, source, length: content.len(), is_faulty: false });
        }
        all.sort_by_key(|each| match each.source {
            Source::User => 0,
            Source::Ours => 1 + (LOYALTY * each.length as f64) as usize,
            Source::Queue => 1 + each.length,
        });
        Ok(all)
    }
}

/// For each edge the first candidate that takes it, less those that the others make needless. With
/// an examiner, each is replayed before it counts.
fn choose(
    all: &mut [Candidate],
    tracer: &mut Tracer,
    examiner: Option<&Examiner>,
) -> Result<Cover> {
    let paths = Vec::from_iter(all.iter().map(|each| each.path.clone()));
    let (paths, had_worker) =
        (Vec::from_iter(paths.iter().map(PathBuf::as_path)), tracer.has_worker);
    let mut cover = Cover::default();
    // The first run may set the program up.
    tracer.run(&paths[..paths.len().min(1)], &Watch::Features, |_| {})?;
    for (first, part) in (0..).step_by(IN_A_BATCH).zip(paths.chunks(IN_A_BATCH)) {
        let mut traces = Vec::new();
        tracer.run(part, &Watch::Features, |outcome: &Outcome| {
            traces.extend(outcome.runs.iter().map(|run| edges_of(run, outcome)));
        })?;
        for (number, mut edges) in (first..).zip(traces) {
            let is_new = |edges: &Vec<usize>| cover.lacks_any(edges);
            if edges.as_ref().is_some_and(is_new) {
                let content = tracer.read(paths[number])?;
                edges = if tracer.has_worker { tracer.own_edges(&content) } else { edges };
                edges.take_if(|edges| is_new(edges) && !passes(examiner, &content));
            }
            all[number].is_faulty |= edges.is_none();
            if let Some(edges) = edges.filter(|edges| is_new(edges) && !all[number].is_faulty) {
                cover.add(number, edges);
            }
        }
    }
    if had_worker != tracer.has_worker {
        all.iter_mut().for_each(|each| each.is_faulty = false);
        return choose(all, tracer, examiner);
    }
    cover.prune(|number| all[number].source == Source::User);
    Ok(cover)
}

/// The contents, each with its number. With an examiner, a cut that fails its replay is undone.
fn trimmed(
    mut cover: Cover,
    all: &[Candidate],
    tracer: &mut Tracer,
    examiner: Option<&Examiner>,
) -> Result<Vec<(usize, Vec<u8>)>> {
    let (mut numbers, deadline) = (Vec::from_iter(cover.numbers()), Instant::now() + TIME_TO_TRIM);
    numbers.sort_by_key(|&number| Reverse(all[number].length));
    let content_of = |number: usize| {
        let mut content = tracer.read(&all[number].path)?;
        if all[number].source == Source::Queue && Instant::now() < deadline {
            cover.trim(number, &mut content, tracer, |cut| passes(examiner, cut));
        }
        Ok((number, content))
    };
    numbers.into_iter().map(content_of).collect()
}

fn passes(examiner: Option<&Examiner>, input: &[u8]) -> bool {
    examiner.is_none_or(|examiner| are_sound(examiner, [input]).unwrap_or(false))
}

/// It fails if that cannot be told.
fn are_sound<'a>(examiner: &Examiner, inputs: impl IntoIterator<Item = &'a [u8]>) -> Result<bool> {
    let verdicts = examiner.search(&Vec::from_iter(inputs), false, None, &|| false);
    verdicts
        .into_iter()
        .try_fold(true, |all, verdict| Ok(matches!(verdict?, Verdict::Clean(_)) && all))
}

impl fmt::Display for Kept {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { files, bytes, added, removed, .. } = self;
        let name = printable(&self.name);
        writeln!(
            out,
            "{name}: {files} inputs of {bytes} bytes in all ({added} added, {removed} removed)"
        )
    }
}
