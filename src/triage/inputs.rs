//! The inputs to triage, each with the way in which it is run.

use super::{BinaryState, Examiner, groups::earlier};
use crate::{
    error::{Error, IoContext, Result},
    files,
    program::Code,
    replay::{RunRecord, Runner},
    store::{AflFolder, InstanceFolder, Replay, Saved, Trigger, Unrepeated},
};
use std::{
    borrow::Cow,
    collections::HashMap,
    fs::File,
    path::{Path, PathBuf},
    sync::Arc,
};
use xxhash_rust::xxh64::xxh64;

pub(super) const LARGEST_FILE: usize = 256 << 20;
/// Past so many bytes, inputs are read again when they run.
const MOST_HELD: usize = 64 << 20;

/// Why an input is of interest; the more so, the earlier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    Crash,
    Hang,
    /// A user named it, and nothing is known of it.
    Named,
    Seed,
    Entry,
}

/// One program, run in one way.
pub(super) struct Source {
    pub examiner: Examiner,
    pub state: BinaryState,
}

pub(super) struct Input {
    pub path: PathBuf,
    pub source: Arc<Source>,
    pub origin: Origin,
    /// It is no proof of a fix if it passes: this very build crashed on it, or it has passed on the
    /// build that did.
    pub is_sure: bool,
    /// That of the instance that saved it.
    pub folder: Option<InstanceFolder>,
    pub seconds: Option<f64>,
    pub trigger: Option<Trigger>,
    /// That of a crash or hang is always held, as a campaign that resumes renames their folders.
    content: Option<Vec<u8>>,
    pub length: usize,
    hash: u64,
}

#[derive(Default)]
pub struct Inputs {
    pub(super) all: Vec<Input>,
    /// The worst of the programs'.
    pub(super) binary: BinaryState,
    pub(super) notes: Vec<String>,
    /// How many copies of the program are known to get on side by side.
    pub(super) instances: Option<usize>,
    sources: Vec<Arc<Source>>,
    /// Of all that have been added.
    bytes: usize,
}

impl Origin {
    pub fn of(saved: Saved, path: &Path) -> Self {
        match saved {
            Saved::Crash => Self::Crash,
            Saved::Hang => Self::Hang,
            Saved::Entry if AflFolder::is_seed(path) => Self::Seed,
            Saved::Entry => Self::Entry,
        }
    }
}

impl Input {
    pub fn content(&self) -> Result<Cow<'_, [u8]>> {
        match &self.content {
            Some(content) => Ok(content.into()),
            None => read(&self.path, &self.source).map(Cow::from),
        }
    }
}

fn read(path: &Path, source: &Source) -> Result<Vec<u8>> {
    let file = File::open(path).cannot("read", path)?;
    let length = file.metadata().cannot("read", path)?.len() as usize;
    if length > LARGEST_FILE {
        return Err(Error::new(
            format!("{} is larger than the limit of {} MiB", path.display(), LARGEST_FILE >> 20),
            "check that it is an input, or move it out of the folder",
        ));
    }
    files::start_of(file, length, source.examiner.runner.record.longest_input).cannot("read", path)
}

impl Inputs {
    pub(super) fn add(
        &mut self,
        path: PathBuf,
        source: &Arc<Source>,
        origin: Origin,
    ) -> Result<&mut Input> {
        let (content, number) = (read(&path, source)?, self.all.len());
        self.bytes += content.len();
        self.all.push(Input {
            source: Arc::clone(source),
            origin,
            is_sure: false,
            folder: None,
            seconds: AflFolder::time_of(&path),
            trigger: None,
            length: content.len(),
            hash: xxh64(&content, 0),
            content: (origin <= Origin::Hang || self.bytes <= MOST_HELD).then_some(content),
            path,
        });
        Ok(&mut self.all[number])
    }

    /// Of the programs that they run on.
    pub fn builds(&self) -> impl Iterator<Item = Code> {
        self.sources.iter().filter_map(|it| it.examiner.runner.code.clone())
    }

    /// Marks the inputs from `first` on as that instance's.
    pub(super) fn saved_by(&mut self, folder: &InstanceFolder, first: usize) {
        let unrepeated = Unrepeated::of(folder);
        for input in self.all[first..].iter_mut().filter(|input| input.origin == Origin::Crash) {
            input.is_sure |= input.trigger.as_ref().is_some_and(|it| it.replay == Replay::Failed)
                || input.content.as_ref().is_some_and(|content| unrepeated.contains(content));
            input.folder = Some(folder.clone());
        }
    }

    /// Instances that run the program alike share one.
    pub(super) fn source(
        &mut self,
        record: RunRecord,
        state: BinaryState,
        code: Option<Code>,
    ) -> Arc<Source> {
        let is_same =
            |each: &&Arc<Source>| *each.examiner.runner.record == record && each.state == state;
        if let Some(known) = self.sources.iter().find(is_same) {
            return Arc::clone(known);
        }
        let source = Source { examiner: Examiner::new(Runner::new(record, code)), state };
        self.sources.push(source.into());
        Arc::clone(&self.sources[self.sources.len() - 1])
    }

    /// Leaves each input once, and the best first: triggers, as their paths last; then by origin,
    /// and the shorter.
    pub fn without_repeats(mut self) -> Self {
        self.all.sort_by_key(|input| {
            let replay = input.trigger.as_ref().map(|trigger| trigger.replay);
            (replay.is_none(), replay, input.origin, input.length)
        });
        let mut distinct: Vec<Input> = Vec::new();
        let (mut positions, mut alike) = (HashMap::new(), HashMap::new());
        for input in std::mem::take(&mut self.all) {
            let record = &input.source.examiner.runner.record;
            let first_alike =
                || self.sources.iter().position(|it| it.examiner.runner.record == *record);
            let source = *alike.entry(Arc::as_ptr(&input.source)).or_insert_with(first_alike);
            let position = *positions.entry((input.hash, source)).or_insert(distinct.len());
            match distinct.get_mut(position) {
                Some(first) => {
                    first.seconds = earlier(first.seconds, input.seconds);
                    first.is_sure |= input.is_sure;
                }
                None => distinct.push(input),
            }
        }
        Self { all: distinct, ..self }
    }
}

/// Plain AFL++ does not note the build, but one that was written later is another.
pub(super) fn is_newer(input: &Path, program: &Path) -> bool {
    files::modified(input) >= files::modified(program)
}
