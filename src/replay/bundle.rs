//! The file that gives a harness many inputs. The other side is `llvm-pass/worker/bundle.c`.

use super::RunRecord;
use crate::{files, layout};
use std::{path::Path, time::Duration};

pub(super) struct Terms {
    /// After this long, no further input begins.
    pub budget: Duration,
    pub limits_allocations: bool,
}

pub(super) fn of(record: &RunRecord, inputs: &[&[u8]], terms: Terms) -> Vec<u8> {
    let mut bundle = vec![0; layout::BUNDLE_SIZE];
    for (at, value) in [
        (layout::BUNDLE_BUDGET_AT, terms.budget.as_nanos() as u64),
        (layout::BUNDLE_LIMITS_ALLOCATIONS_AT, terms.limits_allocations.into()),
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

/// How many of its inputs the harness has had, by the program's own word.
pub(super) fn begun(file: &Path) -> usize {
    let start = files::read_start(file, layout::BUNDLE_SIZE).unwrap_or_default();
    let word = start.get(layout::BUNDLE_BEGUN_AT..).and_then(<[u8]>::first_chunk);
    word.map_or(0, |&word| u64::from_ne_bytes(word) as usize)
}
