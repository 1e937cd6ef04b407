//! The gauges' part of the probe map: their switches, and the readings of the last run. The
//! target can write anything here.

use super::words::{WORD, set_byte};
use crate::{
    layout,
    program::{Bound, Edge, Gauged, Headroom, Program, Region, Switch},
};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A gauge goes off again after 2 to the this many accesses.
type Allowance = u8;

pub(crate) struct Gauges<'a>(pub(super) &'a [AtomicU64]);

impl Gauges<'_> {
    pub(super) fn announce(&self) {
        self.word(layout::GAUGES_MAGIC_AT).store(layout::GAUGE_MAGIC, Relaxed);
    }

    /// False until the program has started, and for one that was built without gauges.
    pub fn are_in_use(&self) -> bool {
        self.word(layout::GAUGES_IS_IN_USE_AT).load(Relaxed) != 0
    }

    pub fn set(&self, Switch(place): Switch, allowance: Allowance) {
        set_byte(self.0, place as usize, allowance);
    }

    pub fn set_all(&self, allowance: Allowance) {
        let value = u64::from_ne_bytes([allowance; WORD]);
        self.0[..layout::GAUGE_SWITCHES / WORD].iter().for_each(|word| word.store(value, Relaxed));
    }

    pub fn clear_readings(&self) {
        self.word(layout::GAUGES_COUNT_AT).store(0, Relaxed);
    }

    /// Each with its place among them.
    pub fn readings(&self, program: &Program) -> impl Iterator<Item = (usize, Gauged)> {
        let count = self.word(layout::GAUGES_COUNT_AT).load(Relaxed) as usize;
        let places = (layout::GAUGES_READINGS_AT..).step_by(layout::READING_SIZE);
        places.take(count.min(layout::MOST_READINGS)).enumerate().flat_map(move |(place, at)| {
            let unit = self.word(at + layout::READING_UNIT_AT).load(Relaxed);
            let operand = self.word(at + layout::READING_OPERAND_AT).load(Relaxed);
            let site = program.site_at(unit, operand / 2);
            let switch =
                Switch(unit.wrapping_add(operand / 2) as u32 % layout::GAUGE_SWITCHES as u32);
            let edges = [
                (Edge::End, layout::READING_TO_END_AT),
                (Edge::Start, layout::READING_TO_START_AT),
            ];
            edges.into_iter().filter_map(move |(edge, offset)| {
                let bound = Bound { site: site?, operand: (operand % 2) as u8, edge };
                Some((place, Gauged { bound, headroom: self.headroom(at + offset)?, switch }))
            })
        })
    }

    fn headroom(&self, at: usize) -> Option<Headroom> {
        let number = |offset| u32::try_from(self.word(at + offset).load(Relaxed)).ok();
        Some(Headroom {
            room: number(layout::HEADROOM_ROOM_AT)?,
            size: number(layout::HEADROOM_SIZE_AT).filter(|&size| size > 0),
            length: number(layout::HEADROOM_LENGTH_AT).filter(|&length| length > 0)?,
            region: match self.word(at + layout::HEADROOM_REGION_AT).load(Relaxed) {
                layout::HEAP => Region::Heap,
                layout::STACK => Region::Stack,
                layout::GLOBAL => Region::Global,
                layout::CHECK => Region::Check,
                _ => Region::Other,
            },
        })
    }

    fn word(&self, offset: usize) -> &AtomicU64 {
        &self.0[offset / WORD]
    }
}
