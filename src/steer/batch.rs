//! What a task gives an executor, and what it gets back.

use super::{Feature, Origin, SeedId};
use crate::{
    layout,
    mutate::Comparison,
    program::{BranchId, Coverage, Exit, Gauged, Logged, SiteId, Switch},
    toolchain::Lengths,
};
use std::{ops::Range, time::Duration};

/// What to read beside each run's ending. All but the first four are for a batch of one.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Watch {
    #[default]
    Nothing,
    /// Every run's features, though none be new.
    Features,
    /// Each stays on for 2 to the so many accesses.
    Gauges(Vec<(Switch, u8)>),
    /// Which runs come to the site, with their features if one is new among such runs.
    Through(SiteId),
    /// The blocks that run.
    Blocks,
    /// Every block, every gauge, and the strings that are compared.
    Everything,
    /// All that the exit's branch compares.
    Exit(Exit),
    /// A summary of what each of these compares.
    Branches(Vec<BranchId>),
}

#[derive(Debug)]
pub struct Batch {
    lengths: Lengths,
    bytes: Vec<u8>,
    ends: Vec<usize>,
    pub origins: Vec<Origin>,
    pub watch: Watch,
    /// A run may be cut after this long.
    pub limit: Duration,
}

impl Batch {
    pub fn new(lengths: Lengths) -> Self {
        let (bytes, ends, origins, watch, limit) = Default::default();
        Self { lengths, bytes, ends, origins, watch, limit }
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.len() >= layout::MOST_RUNS
            || self.bytes.len() > layout::INPUT_SPACE - layout::LARGEST_INPUT
    }

    /// It is cut or padded as AFL++ would, so that what is saved is what ran.
    pub fn push(&mut self, input: &[u8], origin: Origin) {
        let end = self.bytes.len() + self.lengths.fit(input.len());
        self.bytes.extend(input);
        self.bytes.resize(end, 0);
        self.ends.push(end);
        self.origins.push(origin);
    }

    /// Pushes them until it is full.
    pub(super) fn fill<'a>(&mut self, inputs: impl Iterator<Item = &'a Vec<u8>>, origin: Origin) {
        for input in inputs {
            self.push(input, origin);
            if self.is_full() {
                break;
            }
        }
    }

    pub fn input(&self, index: usize) -> &[u8] {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.bytes[start..self.ends[index]]
    }

    /// All inputs in a row, and where each ends.
    pub fn packed(&self) -> (&[u8], &[usize]) {
        (&self.bytes, &self.ends)
    }

    pub(super) fn truncate(&mut self, count: usize) {
        self.ends.truncate(count);
        self.origins.truncate(count);
        self.bytes.truncate(self.ends.last().copied().unwrap_or(0));
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Ending {
    #[default]
    Finished,
    /// Crashes at one place have one number. It is 0 if the place is not known.
    Crashed(u64),
    /// It ran out of time.
    Cut,
}

#[derive(Clone, Debug, Default)]
pub struct Run {
    pub ending: Ending,
    pub time: Duration,
    /// That time, with its part of all that the batch took besides.
    pub cost: Duration,
    /// Among the outcome's. An executor may leave them out if none is new.
    pub features: Range<usize>,
    /// It allocated so much that the executor may have missed a use after free.
    pub is_lavish: bool,
    /// It came to the site of [`Watch::Through`].
    pub is_through: bool,
    /// AFL++ was the executor, and has queued it.
    pub is_queued: bool,
    /// The engine's answer: the seed that it has become.
    pub seed: Option<SeedId>,
}

/// What the batch's [`Watch`] asked for.
#[derive(Debug, Default)]
pub struct Readings {
    pub coverage: Coverage,
    /// Each with the index of its run. Only the closest to each bound is sure to be there.
    pub gauged: Vec<(usize, Gauged)>,
    pub logged: Vec<Logged>,
    pub compared: Vec<Comparison>,
}

#[derive(Debug, Default)]
pub struct Outcome {
    /// Of the batch's first inputs, and at least one. An executor stops when a batch takes long.
    pub runs: Vec<Run>,
    pub features: Vec<Feature>,
    pub readings: Readings,
}

impl Outcome {
    pub fn clear(&mut self) {
        self.runs.clear();
        self.features.clear();
        self.readings = Readings::default();
    }

    pub fn features_of(&self, run: &Run) -> &[Feature] {
        &self.features[run.features.clone()]
    }

    pub fn cost(&self) -> Duration {
        self.runs.iter().map(|run| run.cost).sum()
    }
}
