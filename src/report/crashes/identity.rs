//! Recognises a fault in another build. No line number or folder goes into it.

use super::{Checkout, Fault, Frame, GROUPING_FRAMES, Place};
use crate::files::base_name;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh64::xxh64;

/// The names are the keys of SARIF's `partialFingerprints`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Identity {
    /// The kind, the function and the file's name.
    #[serde(rename = "bayzzerPlace/v1")]
    place: String,
    /// The functions and files of the top frames, if they have names.
    #[serde(rename = "bayzzerStack/v1", skip_serializing_if = "Option::is_none")]
    stack: Option<String>,
    /// The text of the line, if the source is at hand. It tells two faults in a function apart.
    #[serde(rename = "bayzzerStatement/v1", skip_serializing_if = "Option::is_none")]
    statement: Option<String>,
}

impl Identity {
    pub(super) fn of(fault: &Fault, checkout: &Checkout) -> Self {
        let top = || fault.frames.iter().take(GROUPING_FRAMES);
        let stack = top().map(frame_name).collect::<Vec<_>>().join("\n");
        let place = place_name(&fault.place).unwrap_or_else(|| stack.clone());
        let has_lines = fault.replayed && top().any(|frame| frame.place.line.is_some());
        Self {
            place: hash(&format!("{}\n{place}", fault.kind)),
            stack: has_lines.then(|| hash(&stack)),
            statement: statement(&fault.place, checkout).map(|text| hash(&text)),
        }
    }

    /// A part that either lacks is not compared.
    pub(super) fn matches(&self, other: &Self) -> bool {
        let agree = |ours: &Option<String>, theirs: &Option<String>| {
            ours.is_none() || theirs.is_none() || ours == theirs
        };
        self.place == other.place
            && agree(&self.stack, &other.stack)
            && agree(&self.statement, &other.statement)
    }
}

fn hash(text: &str) -> String {
    format!("{:016x}", xxh64(text.as_bytes(), 0))
}

fn place_name(place: &Place) -> Option<String> {
    let file = base_name(place.file.as_deref().unwrap_or_default());
    Some(format!("{} {file}", place.function.as_ref()?))
}

fn frame_name(frame: &Frame) -> String {
    place_name(&frame.place)
        .unwrap_or_else(|| format!("{}+{:#x}", base_name(&frame.module), frame.offset))
}

fn statement(place: &Place, checkout: &Checkout) -> Option<String> {
    let source = checkout.read(place.file.as_ref()?).ok().filter(|source| !source.is_newer)?;
    let line = source.text.lines().nth(place.line? as usize - 1)?;
    Some(line.split("//").next()?.split_whitespace().collect())
}
