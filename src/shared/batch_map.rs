//! The memory in which the worker gets a batch and says how each run ended. The other side is
//! `llvm-pass/worker/batch.c`. The program can write anything here, so all that is read is checked.

use super::words::{WORD, Words};
use crate::{
    layout,
    program::Edge,
    steer::{Batch, Ending, Feature, Outcome, Run, Watch},
};
use std::{
    fs::File,
    io,
    os::fd::{AsFd, BorrowedFd},
    sync::atomic::Ordering::Relaxed,
    time::Duration,
};

/// How a batch is to be run, beside what the batch itself says.
pub(crate) struct Orders {
    pub care: u64,
    /// After this long, no further run begins.
    pub budget: Duration,
    /// Whether the worker is first to forget what it has seen; and to start a new process.
    pub forgets: bool,
    pub renews: bool,
    pub crash_code: Option<u8>,
    /// The offset of the probe to watch in the probe map, or 0.
    pub through: usize,
}

pub(crate) struct BatchMap {
    file: File,
    words: Words,
}

impl BatchMap {
    pub fn create() -> io::Result<Self> {
        Words::sealed("bayzzer-batch", layout::BATCH_SIZE).map(|(file, words)| Self { file, words })
    }

    pub fn descriptor(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }

    pub fn write(&self, batch: &Batch, orders: &Orders) {
        let (bytes, ends) = batch.packed();
        let watched = if let Watch::Gauges(gauges) = &batch.watch { &gauges[..] } else { &[] };
        let watched = &watched[..watched.len().min(layout::MOST_WATCHED)];
        for (at, value) in [
            (layout::BATCH_COUNT_AT, batch.len() as u64),
            (layout::BATCH_LIMIT_AT, batch.limit.as_nanos() as u64),
            (layout::BATCH_BUDGET_AT, orders.budget.as_nanos() as u64),
            (layout::BATCH_CARE_AT, orders.care),
            (layout::BATCH_LISTS_ALL_AT, (batch.watch == Watch::Features).into()),
            (layout::BATCH_FORGETS_AT, orders.forgets.into()),
            (layout::BATCH_RENEWS_AT, orders.renews.into()),
            (layout::BATCH_CRASH_CODE_AT, orders.crash_code.map_or(u64::MAX, u64::from)),
            (layout::BATCH_WATCHED_COUNT_AT, watched.len() as u64),
            (layout::BATCH_THROUGH_AT, orders.through as u64),
            (layout::BATCH_DONE_AT, 0),
        ] {
            self.set(at, value);
        }
        for (at, &(switch, allowance)) in (layout::BATCH_WATCHED_AT..).step_by(WORD).zip(watched) {
            self.set(at, u64::from(switch.0) << 8 | u64::from(allowance));
        }
        for (at, &end) in (layout::BATCH_INPUT_ENDS_AT..).step_by(WORD).zip(ends) {
            self.set(at, end as u64);
        }
        self.words.write_bytes(layout::BATCH_INPUTS_AT, bytes);
    }

    /// Of the runs that are done, up to `most`. One that allocated more than `lavish` is so marked.
    pub fn read(&self, most: usize, lavish: u64, outcome: &mut Outcome) {
        let done = (self.get(layout::BATCH_DONE_AT) as usize).min(most);
        for at in (layout::BATCH_RUNS_AT..).step_by(layout::RUN_SIZE).take(done) {
            let start = outcome.features.len();
            let end = self.get(at + layout::RUN_FEATURES_END_AT) as usize;
            let end = end.clamp(start, layout::MOST_FEATURES);
            outcome.features.extend((start..end).map(|index| self.feature(index)));
            outcome.runs.push(Run {
                ending: match self.get(at + layout::RUN_ENDING_AT) {
                    layout::FINISHED => Ending::Finished,
                    layout::CRASHED => Ending::Crashed(self.get(at + layout::RUN_PLACE_AT)),
                    _ => Ending::Cut,
                },
                time: Duration::from_nanos(self.get(at + layout::RUN_NANOSECONDS_AT)),
                features: start..end,
                is_lavish: self.get(at + layout::RUN_ALLOCATED_AT) > lavish,
                is_through: self.get(at + layout::RUN_IS_THROUGH_AT) != 0,
                ..Run::default()
            });
        }
    }

    /// The run that left that reading the least room. It may be no run at all.
    pub fn closest(&self, reading: usize, edge: Edge) -> usize {
        let place = 2 * reading + usize::from(edge == Edge::Start);
        let is_followed = reading < 2 * layout::MOST_WATCHED;
        if is_followed {
            self.get(layout::BATCH_CLOSEST_AT + place * WORD) as usize
        } else {
            usize::MAX
        }
    }

    fn feature(&self, index: usize) -> Feature {
        let pair: [u32; 2] = bytemuck::cast(self.get(layout::BATCH_FEATURES_AT + index / 2 * WORD));
        Feature::from_bits(pair[index % 2])
    }

    fn get(&self, offset: usize) -> u64 {
        self.words[offset / WORD].load(Relaxed)
    }

    fn set(&self, offset: usize, value: u64) {
        self.words[offset / WORD].store(value, Relaxed);
    }
}
