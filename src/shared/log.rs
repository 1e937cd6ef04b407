//! The part of the probe map in which branches log what they compared. The target can write
//! anything here.

use super::words::WORD;
use crate::{
    layout,
    program::{BranchId, Excerpt, Logged, Numbers, Operands, Relation, Role},
};
use std::{
    ops::Range,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

/// Of one branch in one run. Later passes are not seen.
const MOST_OF_ONE_BRANCH: usize = 256;

#[derive(Clone, Copy)]
pub(crate) enum Logging {
    /// Each pair of strings or buffers, once.
    NewStrings,
    /// Everything, for a search for this exit.
    All { exit: u32 },
}

pub(super) struct Log<'a> {
    pub words: &'a [AtomicU64],
    /// Where the branches' switches are in the map, in bytes.
    pub switches: Range<usize>,
}

impl Log<'_> {
    /// Returns what the branches' switches are to hold.
    pub fn begin(&self, logging: Logging) -> u8 {
        self.set(layout::LOG_COUNT_AT, 0);
        match logging {
            Logging::NewStrings => {
                let seen = layout::LOG_SEEN_AT..layout::LOG_ENTRIES_AT;
                seen.step_by(WORD).for_each(|at| self.set(at, 0));
                self.set(layout::LOG_MOST_AT, layout::MOST_LOGGED);
                layout::LOG_NEW_STRINGS
            }
            Logging::All { exit } => {
                self.set(layout::LOG_WAY_AT, exit as usize);
                self.set(layout::LOG_MOST_AT, MOST_OF_ONE_BRANCH);
                layout::LOG_ALL
            }
        }
    }

    pub fn entries(self) -> impl Iterator<Item = Logged> {
        let count = (self.get(layout::LOG_COUNT_AT) as usize).min(layout::MOST_LOGGED);
        let places = (layout::LOG_ENTRIES_AT..).step_by(layout::LOGGED_SIZE);
        places.take(count).filter_map(move |at| self.entry(at))
    }

    fn entry(&self, at: usize) -> Option<Logged> {
        let place = self.get(at + layout::LOGGED_PLACE_AT) as usize;
        let branch = self.switches.contains(&place).then(|| place - self.switches.start)?;
        let form = self.get(at + layout::LOGGED_FORM_AT).to_ne_bytes();
        let kind = form[layout::FORM_OPERANDS_AT];
        let (left, right) = (at + layout::LOGGED_LEFT_AT, at + layout::LOGGED_RIGHT_AT);
        let operands = if let layout::BYTES | layout::STRINGS = kind {
            Operands::Bytes {
                left: self.excerpt(left, at + layout::LOGGED_LEFT_SIZE_AT),
                right: self.excerpt(right, at + layout::LOGGED_RIGHT_SIZE_AT),
                are_strings: kind == layout::STRINGS,
            }
        } else {
            let (relation, is_signed) = match form[layout::FORM_RELATION_AT] {
                layout::BELOW => (Relation::Less, false),
                layout::ABOVE => (Relation::Greater, false),
                layout::LESS => (Relation::Less, true),
                layout::GREATER => (Relation::Greater, true),
                _ => (Relation::Equal, false),
            };
            Operands::Numbers(Numbers {
                left: self.get(left),
                right: self.get(right),
                bits: form[layout::FORM_BITS_AT].clamp(1, 64).into(),
                relation,
                is_signed,
                is_right_constant: kind != layout::NUMBERS,
            })
        };
        Some(Logged {
            branch: BranchId(branch as u32),
            role: match form[layout::FORM_ROLE_AT] {
                _ if kind == layout::NUMBER_AND_CASES => Role::Case,
                layout::PART => Role::Part,
                layout::END => Role::End,
                _ => Role::Whole,
            },
            holds: self.get(at + layout::LOGGED_HOLDS_AT) != 0,
            line: u32::from_ne_bytes(*form[layout::FORM_LINE_AT..].first_chunk()?),
            operands,
        })
    }

    fn excerpt(&self, at: usize, size_at: usize) -> Excerpt {
        let words: [_; layout::OPERAND_SIZE / WORD] =
            std::array::from_fn(|word| self.get(at + word * WORD).to_ne_bytes());
        Excerpt::of(&words.as_flattened()[..layout::OPERAND_SIZE.min(self.get(size_at) as usize)])
    }

    fn get(&self, offset: usize) -> u64 {
        self.words[offset / WORD].load(Relaxed)
    }

    fn set(&self, offset: usize, value: usize) {
        self.words[offset / WORD].store(value as u64, Relaxed);
    }
}
