//! Recognises a fault in another build, checkout or harness. In doubt, two faults are not the same.

use super::{
    Checkout, Diagnosis, Frame, GroupBy,
    call_path::CallPath,
    fingerprints::{FormerIdentity, Identity},
};
use crate::files::base_name;
use std::collections::BTreeSet;
use xxhash_rust::xxh64::xxh64;

/// In a step, for a statement whose source is not at hand.
const UNKNOWN: &str = "";

impl Identity {
    pub(super) fn of(diagnosis: &Diagnosis, checkout: &Checkout) -> Self {
        let place = |frame: &Frame| {
            let whole = step(&diagnosis.sort, frame, checkout);
            // Where in a recursion the stack runs out is chance.
            if diagnosis.is_recursion() { whole.split('.').take(1).collect() } else { whole }
        };
        let places = BTreeSet::from_iter(diagnosis.spots.iter().map(place));
        let steps = |frames: &[Frame]| {
            Vec::from_iter(frames.iter().map(|frame| step("", frame, checkout))).join(" ")
        };
        let has_names = |path: &&CallPath| path.own.iter().any(|it| it.place.function.is_some());
        let stack = diagnosis.call_path.as_ref().filter(has_names).map(|path| {
            [steps(&path.own), steps(&path.harness), hash(&path.harness_name)].join("|")
        });
        Self {
            former: FormerIdentity::of(diagnosis.former.as_deref().unwrap_or(diagnosis), checkout),
            places: Some(Vec::from_iter(places).join(" ")),
            stack,
        }
    }

    pub(super) fn matches(&self, other: &Self, group_by: GroupBy) -> bool {
        let Some((ours, theirs)) = self.places.as_ref().zip(other.places.as_ref()) else {
            return self.former.matches(&other.former, group_by);
        };
        // Nothing is known of the callers of a fault that was not replayed, or is too deep.
        let paths = self.call_path().zip(other.call_path()).filter(|_| group_by == GroupBy::Stack);
        ours.split(' ').any(|our| theirs.split(' ').any(|their| is_same_step(&our, &their)))
            && paths.is_none_or(|(ours, theirs)| ours.has_callers_of(&theirs, is_same_step))
    }

    fn call_path(&self) -> Option<CallPath<&str>> {
        let mut parts = self.stack.as_ref()?.split('|');
        let mut steps = || Some(parts.next()?.split_whitespace().collect());
        Some(CallPath { own: steps()?, harness: steps()?, harness_name: parts.next()?.into() })
    }
}

fn step(sort: &str, frame: &Frame, checkout: &Checkout) -> String {
    let file = frame.place.file.as_deref().unwrap_or_default();
    let address = format!("{}+{:#x}", base_name(&frame.module), frame.offset);
    let name = frame.place.function.as_ref().map_or(address.clone(), |_| frame.short_name());
    let statement = frame.place.line.and_then(|line| checkout.statement(file, line));
    [
        hash(&format!("{sort}\n{name}\n{}", base_name(file))),
        hash(&frame.place.line.map_or(address, |line| line.to_string())),
        statement.map_or(UNKNOWN.into(), |statement| hash(&statement.to_string())),
    ]
    .join(".")
}

/// By its statement; and where either side lacks that, by its line's number.
fn is_same_step(ours: &&str, theirs: &&str) -> bool {
    let [ours, theirs] = [ours, theirs].map(|step| {
        let mut parts = step.split('.');
        [(); 3].map(|()| parts.next().unwrap_or(UNKNOWN))
    });
    let telling = if ours[2] == UNKNOWN || theirs[2] == UNKNOWN { 1 } else { 2 };
    ours[0] == theirs[0] && ours[telling] == theirs[telling]
}

fn hash(text: &str) -> String {
    format!("{:012x}", xxh64(text.as_bytes(), 0) >> 16)
}
