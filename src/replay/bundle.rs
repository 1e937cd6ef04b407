//! The file that gives a harness many inputs. The other side is `llvm-pass/worker/bundle.c`.

use super::RunRecord;
use crate::{files, layout};
use rustc_hash::FxHashMap;
use std::{path::Path, time::Duration};

pub(super) struct Terms {
    /// After this long, no further input begins.
    pub budget: Duration,
    pub watches_heap: bool,
}

pub(super) struct Bundle {
    pub bytes: Vec<u8>,
    count: usize,
}

/// What the program says of its bundle. It may have changed `begun`, unless it came to its end.
pub(super) struct Account {
    /// How many of the inputs the harness has had.
    pub begun: usize,
    /// By a block's address: the input that allocated it. Only while the heap is watched, and only
    /// of blocks that outlived their input.
    pub owners: FxHashMap<u64, usize>,
}

impl Bundle {
    pub fn of(record: &RunRecord, inputs: &[&[u8]], terms: Terms) -> Self {
        let mut bytes = vec![0; layout::BUNDLE_SIZE];
        for (at, value) in [
            (layout::BUNDLE_BUDGET_AT, terms.budget.as_nanos() as u64),
            (layout::BUNDLE_WATCHES_HEAP_AT, terms.watches_heap.into()),
            (layout::BUNDLE_COUNT_AT, inputs.len() as u64),
        ] {
            bytes[at..][..size_of::<u64>()].copy_from_slice(&value.to_ne_bytes());
        }
        for input in inputs {
            let length = record.length_for(input.len());
            bytes.extend((length as u32).to_ne_bytes());
            let end = bytes.len() + length;
            bytes.extend(*input);
            bytes.resize(end, 0);
        }
        Self { bytes, count: inputs.len() }
    }

    pub fn account_in(&self, file: &Path) -> Account {
        let most = self.bytes.len() + layout::MOST_KEPT_BLOCKS * layout::KEPT_BLOCK_SIZE;
        let whole = files::read_start(file, most).unwrap_or_default();
        let begun = (word_at(&whole, layout::BUNDLE_BEGUN_AT) as usize).clamp(1, self.count);
        let blocks = whole.get(self.bytes.len()..).unwrap_or_default();
        let owners = blocks.chunks_exact(layout::KEPT_BLOCK_SIZE).map(|block| {
            let input = word_at(block, layout::KEPT_BLOCK_INPUT_AT) as usize;
            (word_at(block, layout::KEPT_BLOCK_ADDRESS_AT), input)
        });
        // Of two blocks at one address, the later counts.
        Account { begun, owners: owners.filter(|&(_, input)| input < begun).collect() }
    }
}

fn word_at(bytes: &[u8], at: usize) -> u64 {
    bytes.get(at..).and_then(<[u8]>::first_chunk).map_or(0, |&word| u64::from_ne_bytes(word))
}
