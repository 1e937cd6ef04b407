//! From one input's symptom to its place in the source, and to what tells it from other faults.

use super::{Fault, Frame, GROUPING_FRAMES, Place, Sighting, Symbols, call_path::CallPath, stack};
use crate::{
    replay::{Address, RunRecord, STACK_EXHAUSTION, Symptom},
    store::{Category, Trigger},
};
use std::{collections::BTreeSet, sync::Arc};

const MAX_FRAMES: usize = 16;
/// Sanitizers cut a stack at a little under 256 frames, and its outer end is then unknown.
const CUT_DEPTH: usize = 224;

#[derive(Clone)]
pub(crate) struct Diagnosis {
    pub category: Category,
    /// Of one input, which it does not name yet.
    pub fault: Fault,
    /// The number of that input, and how to run it so that the fault shows.
    pub(super) shown_by: Option<(usize, Arc<RunRecord>)>,
    /// Its kind, and an exception's type.
    pub(super) sort: String,
    /// Where it is; a hang or a recursion is at several places.
    pub(super) spots: Vec<Frame>,
    /// Two inputs can have the same fault only if they share one of these.
    pub(super) marks: BTreeSet<String>,
    /// None if the callers are unknown or mean nothing.
    pub(super) call_path: Option<CallPath>,
    /// These three are for the fingerprints of earlier releases.
    pub(super) top_frames: Option<Vec<Frame>>,
    pub(super) raw: Raw,
    pub(super) former: Option<Box<Diagnosis>>,
}

/// The fault by the sanitizer's report alone.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Raw {
    pub kind: String,
    pub place: Place,
    pub frames: Vec<Frame>,
}

impl Diagnosis {
    pub fn of(sighting: &Sighting, symbols: &Symbols) -> Self {
        Self::of_symptom(&sighting.symptom, sighting, symbols)
    }

    fn of_symptom(symptom: &Symptom, sighting: &Sighting, symbols: &Symbols) -> Self {
        let Sighting { category, site, .. } = sighting;
        let frames_of = |addresses: &[Address]| stack::of_program(symbols.frames(addresses));
        let is_recursion = symptom.kind == STACK_EXHAUSTION;
        let (mut frames, mut seen_at) = (frames_of(&symptom.stack), Vec::new());
        if is_recursion {
            frames = stack::of_program(stack::recursion(symbols.frames(&symptom.stack)));
        } else if *category == Category::Hang {
            let others = symptom.samples.iter().map(|sample| frames_of(sample));
            (frames, seen_at) =
                stack::shared_by(&Vec::from_iter([frames].into_iter().chain(others)));
        }
        let with_line = frames.iter().map(|frame| &frame.place).find(|place| place.line.is_some());
        let raw = Raw {
            kind: symptom.reported_kind.unwrap_or(&symptom.kind).to_owned(),
            place: with_line.or(site.as_ref()).cloned().unwrap_or_default(),
            frames: frames.iter().take(GROUPING_FRAMES).cloned().collect(),
        };
        let place = locate(&mut frames, site.as_ref());

        let call_path = stack::without_recursion(&frames);
        let top = Frame { place: place.clone(), ..frames.first().cloned().unwrap_or_default() };
        let (marks, spots) = match category {
            _ if is_recursion && !frames.is_empty() => {
                (frames.iter().map(Frame::function_key).collect(), frames.clone())
            }
            Category::Hang if !seen_at.is_empty() => {
                (seen_at.iter().map(Frame::to_string).collect(), seen_at)
            }
            _ => ([mark(&place, frames.first())].into(), vec![top]),
        };
        let shown = |frames: Vec<Frame>| frames.into_iter().take(MAX_FRAMES).collect();
        let fault = Fault {
            kind: symptom.kind.clone(),
            detail: symptom.detail.clone(),
            place,
            frames: shown(frames),
            freed_at: shown(frames_of(&symptom.freed_at)),
            allocated_at: shown(frames_of(&symptom.allocated_at)),
            replayed: true,
            // A wild write may fault where ASan reads its own records, so only null reads are spared.
            may_write: !(symptom.detail.contains("READ") && symptom.detail.contains("zero page")),
            ..Fault::default()
        };
        let call_path =
            Some(call_path).filter(|_| !is_recursion && symptom.stack.len() < CUT_DEPTH);
        let thrown = symptom.detail.split(": ").next().filter(|_| symptom.is_exception());
        Self {
            category: *category,
            fault,
            shown_by: None,
            sort: format!("{} {}", symptom.kind, thrown.unwrap_or_default()),
            spots,
            marks,
            top_frames: call_path.as_ref().map(|all| all[..all.len().min(GROUPING_FRAMES)].into()),
            call_path: call_path.map(|all| CallPath::of(all, symptom.is_deliberate())),
            raw,
            former: symptom
                .former
                .as_ref()
                .map(|it| Self::of_symptom(it, sighting, symbols).into()),
        }
    }

    /// For a trigger that cannot be replayed.
    pub(super) fn recorded(trigger: &Trigger) -> Self {
        let (kind, place) = (trigger.kind.clone(), Place::from(trigger));
        let frames = vec![Frame { place: place.clone(), ..Frame::default() }];
        Self {
            category: Category::Crash,
            marks: [mark(&place, None)].into(),
            shown_by: None,
            sort: format!("{kind} "),
            spots: frames.clone(),
            call_path: None,
            top_frames: None,
            former: None,
            raw: Raw { kind: kind.clone(), place: place.clone(), frames: frames.clone() },
            fault: Fault { kind, place, frames, may_write: true, ..Fault::default() },
        }
    }

    pub(super) fn is_recursion(&self) -> bool {
        self.fault.kind == STACK_EXHAUSTION
    }
}

/// The pass knows a site's line where the debug information has lost it, or there is none. A
/// frame without a line is still where the fault is: its caller is not to blame.
fn locate(frames: &mut [Frame], site: Option<&Place>) -> Place {
    let top = frames.iter_mut().find(|frame| frame.place.file.is_some());
    match (top, site) {
        (Some(top), Some(site)) if top.place.function == site.function => {
            top.place = site.clone();
            site.clone()
        }
        (Some(top), Some(site)) if top.place.line.is_none() && !site.is_of_a_runtime() => {
            site.clone()
        }
        (Some(top), _) => top.place.clone(),
        (None, site) => site.cloned().unwrap_or_default(),
    }
}

fn mark(place: &Place, top: Option<&Frame>) -> String {
    match place.file {
        Some(_) => format!("{place:?}"),
        None => top.map(Frame::to_string).unwrap_or_default(),
    }
}
