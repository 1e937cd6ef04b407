//! The frames that tell one fault from another at the same line.

use super::{Frame, GROUPING_FRAMES};
use crate::{files::base_name, program::HARNESS};

/// A program often stops itself through layers of helpers, which all of its checks share.
const FRAMES_OF_A_STOP: usize = 32;

/// Innermost first, and without recursion.
#[derive(Clone)]
pub(super) struct CallPath<Step = Frame> {
    pub own: Vec<Step>,
    /// The outermost ones, through which a harness calls the rest.
    pub harness: Vec<Step>,
    /// The name of the harness's file.
    pub harness_name: String,
}

impl CallPath {
    pub fn of(mut frames: Vec<Frame>, is_deliberate: bool) -> Self {
        let find = |name: &str| frames.iter().position(|frame| frame.short_name() == name);
        let (harness, main) = (find(&HARNESS), find("main"));
        let entry = harness.or(main);
        let file = entry.and_then(|entry| frames[entry].place.file.clone());
        frames.truncate(entry.map_or(usize::MAX, |entry| entry + 1));
        // The file of `main` may hold a whole program, and that of a harness its own checks.
        let start = match harness.filter(|_| !is_deliberate) {
            Some(_) => frames.iter().rposition(|frame| frame.place.file != file).map(|at| at + 1),
            None => entry,
        };
        let start = start.or(entry).filter(|&start| start > 0).unwrap_or(frames.len());
        frames.truncate(if is_deliberate { FRAMES_OF_A_STOP } else { GROUPING_FRAMES });
        let harness = frames.split_off(start.min(frames.len()));
        Self { own: frames, harness, harness_name: base_name(&file.unwrap_or_default()).into() }
    }
}

impl<Step> CallPath<Step> {
    /// A library's fault is one, whichever harness meets it.
    pub fn has_callers_of(&self, other: &Self, is_same: impl Fn(&Step, &Step) -> bool) -> bool {
        let agree = |ours: &[Step], theirs: &[Step], skipped: usize| {
            ours.len() == theirs.len()
                && ours.iter().zip(theirs).skip(skipped).all(|(our, their)| is_same(our, their))
        };
        agree(&self.own, &other.own, 1)
            && (self.harness_name != other.harness_name || agree(&self.harness, &other.harness, 0))
    }
}
