//! Replays a campaign's crashes, and groups them into faults.

mod asan;
mod checkout;
mod identity;
mod inputs;
mod known;
mod replay;
mod sandbox;
mod stack;
mod symbolizer;
mod text;

pub use checkout::Checkout;
pub use identity::Identity;
pub use known::KnownFaults;
pub use stack::{Frame, Place};

use super::{CampaignView, status::shell_command};
use crate::{
    error::Result,
    program::{Binary, Executable},
    progress::Steps,
    store::{Replay, Trigger},
};
use asan::Crash;
use inputs::Input;
use replay::Outcome;
use serde::Serialize;
use std::{
    collections::{BTreeMap, HashSet},
    path::Path,
    time::Duration,
};
use symbolizer::Symbols;

pub const DEFAULT_TIMEOUT_SECONDS: u64 = 10;
/// Crashes of one kind that share this many innermost frames are one fault.
const GROUPING_FRAMES: usize = 5;

/// The program on disk, compared with the one that was fuzzed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum BinaryState {
    #[default]
    Unchanged,
    Rebuilt,
    /// It is gone, lacks a library, or is no longer a build of ours.
    Unusable,
}

/// A group of crashes. Its details are those of `input`.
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
    /// If not, it rests on the campaign's record alone.
    pub replayed: bool,
    /// None unless it was compared with an earlier report.
    pub known: Option<bool>,
    pub fingerprints: Identity,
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
}

impl Crashes {
    /// `timeout` is for each input.
    pub fn replay(
        view: &CampaignView,
        checkout: &Checkout,
        known: Option<&KnownFaults>,
        timeout: Duration,
    ) -> Result<Self> {
        let steps = Steps::start();
        steps.begin("collecting crashing inputs".into());
        let mut crashes = Self::default();
        crashes.check_binary(view);
        let inputs = inputs::collect(view)?;
        let outcomes = match crashes.binary {
            BinaryState::Unusable => inputs.iter().map(|_| Outcome::Impossible(None)).collect(),
            _ => replay::all(&inputs, timeout, &steps)?,
        };
        steps.begin("looking up source lines".into());
        let addresses = outcomes.iter().filter_map(Outcome::crash).flat_map(Crash::addresses);
        let symbols = Symbols::look_up(addresses, &mut crashes.notes);
        crashes.group(&inputs, &outcomes, &symbols);
        for fault in &mut crashes.faults {
            fault.fingerprints = Identity::of(fault, checkout);
            fault.known = known.map(|known| known.contains(&fault.fingerprints));
        }
        Ok(crashes)
    }

    pub fn new_faults(&self) -> impl Iterator<Item = &Fault> {
        self.faults.iter().filter(|fault| fault.known != Some(true))
    }

    pub fn set_aside_for(&self, reason: Reason) -> impl Iterator<Item = &SetAside> {
        self.set_aside.iter().filter(move |input| input.reason == reason)
    }

    fn check_binary(&mut self, view: &CampaignView) {
        let environment = &view.instances[0].progress.invocation.environment;
        let libraries = environment.iter().find(|(name, _)| name == "LD_LIBRARY_PATH");
        let path = program_of(view).to_owned();
        let executable = Executable { path, library_path: libraries.map(|(_, list)| list.into()) };
        // Not by fingerprint, which also covers libraries that only a running program names.
        let fuzzed: HashSet<_> = view.analysis.program.units().iter().map(|unit| unit.id).collect();
        match Binary::read(&executable, &[]) {
            Ok(binary) if binary.units.keys().all(|unit| fuzzed.contains(unit)) => {}
            Ok(binary) => {
                self.binary = BinaryState::Rebuilt;
                self.note(format!(
                    "{} was rebuilt after the campaign. Faults are those of the new build; the ranking and its lines are those of the old.",
                    binary.path.display()
                ));
            }
            Err(error) => {
                self.binary = BinaryState::Unusable;
                self.note(format!(
                    "The program is gone or cannot run, so nothing was replayed, and faults are as the campaign recorded them: {}.",
                    error.cause
                ));
            }
        }
    }

    fn group(&mut self, inputs: &[Input], outcomes: &[Outcome], symbols: &Symbols) {
        let mut groups = BTreeMap::new();
        for (input, outcome) in inputs.iter().zip(outcomes) {
            let Some(fault) = self.judge(input, outcome, symbols) else { continue };
            let top = fault.frames.iter().take(GROUPING_FRAMES).map(Frame::to_string);
            let key = (fault.kind.clone(), fault.place.clone(), top.collect::<Vec<_>>());
            // The first input speaks for its group, as the best come first.
            let group: &mut Fault = groups.entry(key).or_insert(fault);
            group.count += 1;
            group.seconds = inputs::earlier(group.seconds, input.seconds);
        }
        self.faults = groups.into_values().collect();
        let time = |fault: &Fault| fault.seconds.unwrap_or(f64::INFINITY);
        self.faults.sort_by(|left, right| time(left).total_cmp(&time(right)));
    }

    /// The input's fault, with a count of none. An input without one is set aside.
    fn judge(&mut self, input: &Input, outcome: &Outcome, symbols: &Symbols) -> Option<Fault> {
        let path = input.path.to_string_lossy().into_owned();
        let command = shell_command(input.invocation, &path);
        let record = input.trigger.as_ref();
        let trusted = record.filter(|trigger| trigger.replay.counts());
        if let Outcome::Impossible(Some(cause)) = outcome {
            self.note(format!("Some inputs were not replayed: {cause}."));
        }
        let reason = match (outcome, trusted) {
            (Outcome::Crashed(crash), _) => {
                let current = trusted.filter(|_| self.binary == BinaryState::Unchanged);
                return Some(Fault { input: path, command, ..Fault::of(crash, symbols, current) });
            }
            (Outcome::Impossible(_), Some(trigger)) => {
                return Some(Fault { input: path, command, ..Fault::recorded(trigger) });
            }
            (Outcome::Impossible(_), None) => Reason::NotReplayed,
            (Outcome::TimedOut, _) => Reason::TimedOut,
            (Outcome::Survived, _) => Reason::NoCrash,
        };
        let was_confirmed = record.is_some_and(|trigger| trigger.replay == Replay::Confirmed);
        if reason == Reason::NoCrash && was_confirmed && self.binary == BinaryState::Unchanged {
            self.note("An input that crashed alone during the campaign no longer does. It may need variables or files that the campaign had.".into());
        }
        self.set_aside.push(SetAside {
            reason,
            input: path,
            command,
            kind: record.map(|trigger| trigger.kind.clone()),
            place: record.map(Place::from).unwrap_or_default(),
        });
        None
    }

    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}

impl Fault {
    /// `record` gives the place if no frame has a line, as in a stripped program.
    fn of(crash: &Crash, symbols: &Symbols, record: Option<&Trigger>) -> Self {
        let mut frames = symbols.frames(&crash.stack);
        if crash.kind == asan::STACK_EXHAUSTION {
            frames = stack::recursion(frames);
        }
        let frames = stack::of_program(frames);
        let located = frames.iter().map(|frame| &frame.place).find(|place| place.line.is_some());
        Self {
            kind: crash.kind.clone(),
            detail: crash.detail.clone(),
            place: located.cloned().or(record.map(Place::from)).unwrap_or_default(),
            frames,
            freed_at: stack::of_program(symbols.frames(&crash.freed_at)),
            allocated_at: stack::of_program(symbols.frames(&crash.allocated_at)),
            replayed: true,
            ..Self::default()
        }
    }

    fn recorded(trigger: &Trigger) -> Self {
        let place = Place::from(trigger);
        let frames = vec![Frame { place: place.clone(), ..Frame::default() }];
        Self { kind: trigger.kind.clone(), place, frames, ..Self::default() }
    }
}

/// The program that the campaign fuzzed.
pub(super) fn program_of(view: &CampaignView) -> &Path {
    Path::new(view.instances[0].progress.invocation.words.first().map_or("", String::as_str))
}
