//! Frames, and which of them tell one fault from another.

use crate::{program::Site, source, store::Trigger};
use once_cell::sync::Lazy;
use regex::Regex;
use serde::Serialize;
use std::{collections::BTreeMap, fmt};

/// Faults of one kind that share this many innermost frames are one fault.
pub(crate) const GROUPING_FRAMES: usize = 5;

// libcasr's lists are not used: they go by how a name starts, and so would also drop a program's
// own `free_node` or `new_buffer`.
const RUNTIME_MODULES: &str = r"(^|/)(lib(c|m|pthread|gcc_s|stdc\+\+|c\+\+|c\+\+abi|unwind)\.so|libclang_rt\.|ld-linux)[^/]*$";
/// These count only for frames without a line, which the program's own all have.
const RUNTIME_FUNCTIONS: &str = concat!(
    r"^(_+(interceptor|asan|sanitizer|lsan|ubsan|msan|bayzzer|cxa|cxxabiv1)|std::|operator (new|delete))|",
    r"^(_start|malloc|calloc|realloc|free|__clang_call_terminate)$"
);

/// As much of a place in the source as is known.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Frame {
    #[serde(flatten)]
    pub place: Place,
    /// Empty if the frame comes from the campaign's record.
    pub module: String,
    pub offset: u64,
}

impl Place {
    /// Such as the C++ library's headers, of which the program holds inlined code.
    pub(super) fn is_of_a_runtime(&self) -> bool {
        Frame { place: self.clone(), ..Frame::default() }.is_runtime()
    }
}

impl From<&Trigger> for Place {
    fn from(trigger: &Trigger) -> Self {
        Self {
            function: Some(trigger.function.clone()),
            file: Some(trigger.file.clone()),
            line: Some(trigger.line).filter(|&line| line > 0),
        }
    }
}

impl From<Site<'_>> for Place {
    fn from(site: Site) -> Self {
        Self {
            function: Some(site.function.to_owned()),
            file: Some(site.file.to_owned()),
            line: Some(site.line).filter(|&line| line > 0),
        }
    }
}

impl Frame {
    /// Tells its function from all others, and does not depend on the line.
    pub(super) fn function_key(&self) -> String {
        match &self.place {
            Place { function: Some(name), file, .. } => {
                format!("{name} {}", file.as_deref().unwrap_or_default())
            }
            _ => self.to_string(),
        }
    }

    /// Its function's own name. How much more the debug information has depends on the build.
    pub(super) fn short_name(&self) -> String {
        let mut depth = 0u32;
        let outside_brackets = |character: &char| {
            let was_outside = depth == 0;
            depth += u32::from("(<[".contains(*character));
            depth = depth.saturating_sub(")>]".contains(*character).into());
            was_outside && depth == 0
        };
        let name = self.place.function.as_deref().unwrap_or_default();
        let bare: String = name.chars().filter(outside_brackets).collect();
        let mut words = bare.split([':', ' ']).filter(|word| !["", "const", "&"].contains(word));
        words.next_back().and_then(|word| word.split('.').next()).unwrap_or_default().to_owned()
    }

    fn is_runtime(&self) -> bool {
        static PATTERNS: Lazy<[Regex; 2]> = Lazy::new(|| {
            [RUNTIME_MODULES, RUNTIME_FUNCTIONS]
                .map(|text| Regex::new(text).expect("the pattern is a constant"))
        });
        let [modules, functions] = &*PATTERNS;
        let Place { function, file, line } = &self.place;
        modules.is_match(&self.module)
            || file.as_deref().is_some_and(source::is_of_a_runtime)
            || (line.is_none() && function.as_ref().is_some_and(|name| functions.is_match(name)))
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some(function) = &self.place.function {
            write!(out, "{function} ")?;
        }
        match (&self.place.file, self.place.line) {
            (Some(file), Some(line)) => write!(out, "{file}:{line}"),
            (Some(file), None) => write!(out, "{file}"),
            (None, _) => write!(out, "{}+{:#x}", self.module, self.offset),
        }
    }
}

/// Without the frames of the sanitizer, AFL++ and the C and C++ libraries, unless there are no others.
pub(super) fn of_program(mut frames: Vec<Frame>) -> Vec<Frame> {
    if !frames.iter().all(Frame::is_runtime) {
        frames.retain(|frame| !frame.is_runtime());
    }
    frames
}

/// The calls that repeat, each once and in a fixed order. Where in a recursion the stack runs
/// out is chance, and must not split a fault.
pub(super) fn recursion(frames: Vec<Frame>) -> Vec<Frame> {
    let mut calls: BTreeMap<String, Vec<&Frame>> = BTreeMap::new();
    for frame in &frames {
        calls.entry(frame.to_string()).or_default().push(frame);
    }
    let repeated: Vec<_> =
        calls.values().filter_map(|same| same.get(1).copied().cloned()).collect();
    if repeated.is_empty() { frames } else { repeated }
}

/// The stack as it would be had no function been entered again: each frame is followed by the
/// caller of its function's outermost call.
pub(super) fn without_recursion(frames: &[Frame]) -> Vec<Frame> {
    let keys: Vec<_> = frames.iter().map(Frame::function_key).collect();
    let (mut kept, mut next) = (Vec::new(), 0);
    while let Some(frame) = frames.get(next) {
        kept.push(frame.clone());
        next = 1 + keys.iter().rposition(|key| *key == keys[next]).unwrap_or(next);
    }
    kept
}

/// Where a hang spins: the stack from the innermost function that every sample is in, and each
/// place in that function at which it was seen. The first of those stands for the loop.
pub(super) fn shared_by(samples: &[Vec<Frame>]) -> (Vec<Frame>, Vec<Frame>) {
    let Some(first) = samples.first() else { return Default::default() };
    let seen_in = |frame: &Frame| -> Option<Vec<Frame>> {
        let key = frame.function_key();
        let find =
            |sample: &Vec<Frame>| sample.iter().find(|each| each.function_key() == key).cloned();
        samples.iter().map(find).collect()
    };
    let shared = first.iter().enumerate().find_map(|(depth, frame)| Some((depth, seen_in(frame)?)));
    // Without symbols, no two samples need share a frame.
    let (depth, places) = shared.unwrap_or((0, first.iter().take(1).cloned().collect()));
    let top = places.iter().min_by_key(|frame| frame.place.line.unwrap_or(u32::MAX));
    (top.into_iter().chain(first.iter().skip(depth + 1)).cloned().collect(), places)
}
