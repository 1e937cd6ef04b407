//! The inputs to triage, each with the way in which it is run.

use super::{BinaryState, Examiner, groups::earlier};
use crate::{
    error::{IoContext, Result},
    files,
    program::Program,
    replay::{RunRecord, Runner},
    store::{AflFolder, Saved, Trigger},
};
use std::{
    borrow::Cow,
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};
use xxhash_rust::xxh64::xxh64;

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
    /// This very build crashed on it, so it is no proof of a fix if it passes.
    pub is_sure: bool,
    pub seconds: Option<f64>,
    pub trigger: Option<Trigger>,
    /// That of a crash or hang is read at once, as a campaign that resumes renames their folders.
    content: Option<Vec<u8>>,
    length: usize,
    hash: u64,
}

#[derive(Default)]
pub struct Inputs {
    pub(super) all: Vec<Input>,
    /// The worst of the programs'.
    pub(super) binary: BinaryState,
    pub(super) notes: Vec<String>,
    sources: Vec<Arc<Source>>,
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
    pub fn read(path: PathBuf, source: &Arc<Source>, origin: Origin) -> Result<Self> {
        let content = read(&path, source)?;
        Ok(Self {
            source: Arc::clone(source),
            origin,
            is_sure: false,
            seconds: AflFolder::time_of(&path),
            trigger: None,
            length: content.len(),
            hash: xxh64(&content, 0),
            content: (origin <= Origin::Hang).then_some(content),
            path,
        })
    }

    pub fn content(&self) -> Result<Cow<'_, [u8]>> {
        match &self.content {
            Some(content) => Ok(content.into()),
            None => read(&self.path, &self.source).map(Cow::from),
        }
    }
}

fn read(path: &Path, source: &Source) -> Result<Vec<u8>> {
    files::read_start(path, source.examiner.runner.record.longest_input).cannot("read", path)
}

impl Inputs {
    /// Instances that run the program alike share one. `program` is called for a new one only.
    pub(super) fn source(
        &mut self,
        record: RunRecord,
        state: BinaryState,
        program: impl FnOnce() -> Option<Arc<Program>>,
    ) -> Arc<Source> {
        let is_same =
            |each: &&Arc<Source>| *each.examiner.runner.record == record && each.state == state;
        if let Some(known) = self.sources.iter().find(is_same) {
            return Arc::clone(known);
        }
        let source = Source { examiner: Examiner::new(Runner::new(record, program())), state };
        self.sources.push(source.into());
        Arc::clone(&self.sources[self.sources.len() - 1])
    }

    /// Leaves each input once, and the best first: triggers, as their paths last; then by origin,
    /// and the shorter.
    pub(super) fn without_repeats(mut self) -> Self {
        self.all.sort_by_key(|input| {
            let replay = input.trigger.as_ref().map(|trigger| trigger.replay);
            (replay.is_none(), replay, input.origin, input.length)
        });
        let mut distinct: Vec<Input> = Vec::new();
        let mut positions = HashMap::new();
        for input in std::mem::take(&mut self.all) {
            let record = &input.source.examiner.runner.record;
            let source =
                self.sources.iter().position(|each| each.examiner.runner.record == *record);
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
