//! The first two versions of the fingerprints, by which reports of earlier releases know a fault.

use super::{
    Checkout, Diagnosis, Frame, GROUPING_FRAMES, GroupBy, Place, fingerprints::FormerIdentity,
};
use crate::{files::base_name, store::Category};
use std::collections::BTreeSet;
use xxhash_rust::xxh64::xxh64;

impl FormerIdentity {
    pub(super) fn of(diagnosis: &Diagnosis, checkout: &Checkout) -> Self {
        let Diagnosis { fault, raw, .. } = diagnosis;
        let has_lines = |frames: &[Frame]| {
            fault.replayed
                && frames.iter().take(GROUPING_FRAMES).any(|top| top.place.line.is_some())
        };
        let place_hash = |kind: &str, place: &Place, frames: &[Frame]| {
            hash(&format!("{kind}\n{}", place_name(place).unwrap_or_else(|| stack_name(frames))))
        };
        let places: BTreeSet<_> = match diagnosis.is_recursion() {
            true => &fault.frames[..],
            false => &[],
        }
        .iter()
        .map(|frame| place_hash(&fault.kind, &frame.place, std::slice::from_ref(frame)))
        .chain([place_hash(&fault.kind, &fault.place, &fault.frames)])
        .collect();
        // Where in its loop a hang or a recursion is caught is chance.
        let is_steady = diagnosis.category != Category::Hang && !diagnosis.is_recursion();
        let callers = diagnosis.top_frames.as_deref().filter(|path| has_lines(path));
        Self {
            raw_place: place_hash(&raw.kind, &raw.place, &raw.frames),
            raw_stack: has_lines(&raw.frames).then(|| hash(&stack_name(&raw.frames))),
            raw_statement: statement(&raw.place, checkout),
            places: Some(Vec::from_iter(places).join(" ")),
            stack: callers.map(|path| hash(&stack_name(path))),
            statement: statement(&fault.place, checkout).filter(|_| is_steady),
        }
    }

    /// A part that either lacks is not compared.
    pub(super) fn matches(&self, other: &Self, group_by: GroupBy) -> bool {
        let agree = |ours: &Option<String>, theirs: &Option<String>| {
            ours.is_none() || theirs.is_none() || ours == theirs
        };
        let is_any_stack = group_by == GroupBy::Site;
        match (&self.places, &other.places) {
            (Some(ours), Some(theirs)) => {
                ours.split(' ').any(|place| theirs.split(' ').any(|each| each == place))
                    && (is_any_stack || agree(&self.stack, &other.stack))
                    && agree(&self.statement, &other.statement)
            }
            _ => {
                self.raw_place == other.raw_place
                    && (is_any_stack || agree(&self.raw_stack, &other.raw_stack))
                    && agree(&self.raw_statement, &other.raw_statement)
            }
        }
    }
}

fn hash(text: &str) -> String {
    format!("{:016x}", xxh64(text.as_bytes(), 0))
}

fn place_name(place: &Place) -> Option<String> {
    let file = base_name(place.file.as_deref().unwrap_or_default());
    Some(format!("{} {file}", place.function.as_ref()?))
}

fn stack_name(frames: &[Frame]) -> String {
    let name = |frame: &Frame| {
        place_name(&frame.place)
            .unwrap_or_else(|| format!("{}+{:#x}", base_name(&frame.module), frame.offset))
    };
    Vec::from_iter(frames.iter().take(GROUPING_FRAMES).map(name)).join("\n")
}

fn statement(place: &Place, checkout: &Checkout) -> Option<String> {
    let source = checkout.read(place.file.as_ref()?).ok().filter(|source| !source.has_changed)?;
    let line = source.text.lines().nth(place.line? as usize - 1)?;
    Some(hash(&line.split("//").next()?.split_whitespace().collect::<String>()))
}
