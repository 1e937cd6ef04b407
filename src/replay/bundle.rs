//! The file that gives a harness many inputs. The other side is `llvm-pass/worker/bundle.c`.

use super::RunRecord;
use crate::{files, layout};
use std::{path::Path, time::Duration};

pub(super) struct Terms {
    /// After this long, no further input begins.
    pub budget: Duration,
    pub watches_heap: bool,
}

pub(super) fn of(record: &RunRecord, inputs: &[&[u8]], terms: Terms) -> Vec<u8> {
    let mut bundle = vec![0; layout::BUNDLE_SIZE + inputs.len()];
    for (at, value) in [
        (layout::BUNDLE_BUDGET_AT, terms.budget.as_nanos() as u64),
        (layout::BUNDLE_WATCHES_HEAP_AT, terms.watches_heap.into()),
        (layout::BUNDLE_COUNT_AT, inputs.len() as u64),
    ] {
        bundle[at..][..size_of::<u64>()].copy_from_slice(&value.to_ne_bytes());
    }
    for input in inputs {
        let length = record.length_for(input.len());
        bundle.extend((length as u32).to_ne_bytes());
        let end = bundle.len() + length;
        bundle.extend(*input);
        bundle.resize(end, 0);
    }
    bundle
}

/// For each of its `count` inputs that the harness has had, by the program's own word: whether it
/// allocated more blocks than it freed. Those are counted only while the heap is watched.
pub(super) fn begun(file: &Path, count: usize) -> Vec<bool> {
    let mut start = files::read_start(file, layout::BUNDLE_SIZE + count).unwrap_or_default();
    start.resize(layout::BUNDLE_SIZE + count, 0);
    let word = start[layout::BUNDLE_BEGUN_AT..].first_chunk();
    let begun = word.map_or(0, |&word| u64::from_ne_bytes(word) as usize).clamp(1, count);
    start[layout::BUNDLE_SIZE..][..begun].iter().map(|&mark| mark != 0).collect()
}
