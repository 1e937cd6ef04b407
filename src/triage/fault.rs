//! What triage finds.

use super::{Frame, Identity, Place};
use crate::{error::Error, store::Category};
use serde::Serialize;

/// The program on disk, compared with the one that was fuzzed.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum BinaryState {
    #[default]
    Unchanged,
    Rebuilt,
    /// It is gone, lacks a library, or is no longer a build of ours.
    Unusable,
}

/// A group of inputs that fail in one way. Its details are those of `input`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Fault {
    pub kind: String,
    /// Such as the size of the access, or the text of the assertion.
    pub detail: String,
    #[serde(flatten)]
    pub place: Place,
    /// Innermost first.
    pub frames: Vec<Frame>,
    pub freed_at: Vec<Frame>,
    pub allocated_at: Vec<Frame>,
    /// Distinct inputs.
    pub count: usize,
    /// The age of the instance that first found it.
    pub seconds: Option<f64>,
    pub input: String,
    pub command: String,
    /// The name of the program that the command runs.
    pub harness: String,
    /// If not, it rests on the campaign's record alone.
    pub replayed: bool,
    /// None unless it was compared with an earlier report.
    pub known: Option<bool>,
    pub fingerprints: Identity,
    /// Whether it may change memory that is not its own, where its kind does not say.
    #[serde(skip)]
    pub may_write: bool,
}

impl Fault {
    /// The file and line of each frame that has them.
    pub(crate) fn lines(&self) -> Vec<(String, u32)> {
        self.frames.iter().filter_map(|it| it.place.file.clone().zip(it.place.line)).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    NoCrash,
    TimedOut,
    NotReplayed,
}

/// An input that crashed under the fuzzer, and is not shown to be a fault.
#[derive(Clone, Debug, Serialize)]
pub struct SetAside {
    pub reason: Reason,
    pub input: String,
    pub command: String,
    /// What the campaign recorded, if the input triggered a site.
    pub kind: Option<String>,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Crashes {
    pub binary: BinaryState,
    /// In the order that they were found.
    pub faults: Vec<Fault>,
    pub set_aside: Vec<SetAside>,
    /// What the reader must know to judge the rest.
    pub notes: Vec<String>,
    /// Whether some input is neither a fault nor shown to be sound.
    pub in_doubt: bool,
}

impl Crashes {
    pub fn new_faults(&self) -> impl Iterator<Item = &Fault> {
        self.faults.iter().filter(|fault| fault.known != Some(true))
    }

    pub fn set_aside_for(&self, reason: Reason) -> impl Iterator<Item = &SetAside> {
        self.set_aside.iter().filter(move |input| input.reason == reason)
    }

    pub(super) fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}

/// The faults of every category.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Triage {
    #[serde(flatten)]
    pub crashes: Crashes,
    pub hangs: Vec<Fault>,
    pub leaks: Vec<Fault>,
    pub memory: Vec<Fault>,
    /// The inputs set aside that may yet be faults: no other build explains that they pass.
    pub unrepeated: Vec<String>,
    /// Hangs and queue entries that could not be run.
    pub unexamined: usize,
    /// Why inputs could not be checked, each cause once.
    #[serde(serialize_with = "causes")]
    pub unchecked: Vec<Error>,
    /// If not, `leaks` and `memory` may lack some.
    pub checked_memory: bool,
    /// Why a program has not been fuzzed at all, if so.
    #[serde(skip)]
    pub absence: Option<Error>,
}

fn causes<S: serde::Serializer>(errors: &[Error], out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(errors.iter().map(|error| &error.cause))
}

impl Triage {
    /// Notes that it says nothing of some program.
    pub fn lacks(&mut self, why: Error) {
        self.crashes.note(format!("Could not check: {}.", why.cause));
        self.crashes.in_doubt = true;
        self.unchecked.push(why.clone());
        self.absence.get_or_insert(why);
    }

    pub fn of_category(&self, category: Category) -> &[Fault] {
        match category {
            Category::Crash => &self.crashes.faults,
            Category::Hang => &self.hangs,
            Category::Leak => &self.leaks,
            Category::Memory => &self.memory,
        }
    }

    /// With the faults of all categories in one list, as the page and SARIF show them.
    pub fn together(&self) -> Crashes {
        let mut all = self.crashes.clone();
        all.faults.extend([&self.hangs, &self.leaks, &self.memory].into_iter().flatten().cloned());
        all
    }

    pub(super) fn list_for(&mut self, category: Category) -> &mut Vec<Fault> {
        match category {
            Category::Crash => &mut self.crashes.faults,
            Category::Hang => &mut self.hangs,
            Category::Leak => &mut self.leaks,
            Category::Memory => &mut self.memory,
        }
    }
}
