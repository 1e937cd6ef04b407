//! All that the page shows, as plain data.

use crate::{
    campaign::{CampaignView, Fate, FindingFate},
    corpus::LineCoverage,
    report::{HarnessRow, NearMiss, Uncalled, merged_sites::MergedSite},
    shared::SiteProgress,
    store::Moment,
    triage::{Checkout, Crashes, Place},
};
use serde::Serialize;
use std::{collections::HashSet, path::Path};

/// Files are named by their paths within the checkout.
#[derive(Default, Serialize)]
pub struct Page {
    pub program: String,
    pub out: String,
    pub figures: Figures,
    pub crashes: Crashes,
    pub history: Vec<Moment>,
    pub harnesses: Vec<HarnessRow>,
    pub uncalled: Vec<Uncalled>,
    pub near_misses: Vec<NearMiss>,
    /// Best first. They are written apart, in a shorter form.
    #[serde(skip)]
    pub sites: Vec<SiteRow>,
    pub findings: Vec<FindingRow>,
    pub sources: Vec<SourceFile>,
}

#[derive(Default, Serialize)]
pub struct Figures {
    pub policy: String,
    pub seconds: f64,
    pub executions: u64,
    pub instances: usize,
    pub running: usize,
    /// Those that inputs run, and all that have code.
    pub lines: [usize; 2],
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SiteState {
    Triggered,
    /// Its budget was spent in vain.
    Tried,
    Reached,
    Unreached,
}

pub struct SiteRow {
    pub file: String,
    pub line: u32,
    pub function: String,
    pub operation: String,
    pub probability: f64,
    pub state: SiteState,
    pub attempts: u32,
}

#[derive(Serialize)]
pub struct FindingRow {
    pub fate: Fate,
    pub outcome: String,
    /// Where it was placed, or else what the tool named.
    pub file: String,
    pub line: u32,
    pub tool: String,
    pub rule: String,
    pub message: String,
    #[serde(skip)]
    pub is_placed: bool,
    /// The file and line that the tool named.
    #[serde(skip)]
    pub given: (String, u32),
}

#[derive(Default, Serialize)]
pub struct SourceFile {
    pub file: String,
    pub text: Option<String>,
    /// Why there is no text, or why it may not fit the sites.
    pub note: Option<String>,
    /// The lines with code that inputs run, and that none does.
    pub covered: Vec<u32>,
    pub missed: Vec<u32>,
}

impl Page {
    /// Without a campaign, there are only the faults and their sources.
    pub fn of_faults(program: &Path, crashes: &Crashes, checkout: &Checkout) -> Self {
        let page = Self::without_sources(program, crashes, |file| checkout.relative(file));
        Self { sources: sources(files_of(crashes), checkout, &LineCoverage::default()), ..page }
    }

    pub(super) fn without_sources(
        program: &Path,
        crashes: &Crashes,
        mut shorten: impl FnMut(&str) -> String,
    ) -> Self {
        let mut crashes = crashes.clone();
        for file in places(&mut crashes).filter_map(|place| place.file.as_mut()) {
            *file = shorten(file);
        }
        let program = program.file_name().unwrap_or_default().display().to_string();
        Self { program, crashes, ..Self::default() }
    }
}

impl Figures {
    pub(super) fn add(&mut self, view: &CampaignView) {
        self.policy = view.instances[0].progress.policy.to_string();
        for instance in &view.instances {
            self.seconds = self.seconds.max(instance.progress.seconds);
            self.executions += instance.progress.counters.executions;
            self.instances += 1;
            self.running += usize::from(instance.is_running);
        }
    }
}

impl SiteRow {
    pub(super) fn of(site: &MergedSite, shorten: impl FnOnce(&str) -> String) -> Self {
        let progress = site.progress;
        let state = match progress {
            SiteProgress { triggered: true, .. } => SiteState::Triggered,
            SiteProgress { attempts: 1.., .. } => SiteState::Tried,
            SiteProgress { reached: true, .. } => SiteState::Reached,
            _ => SiteState::Unreached,
        };
        Self {
            file: shorten(&site.file),
            line: site.line,
            function: site.function.to_string(),
            operation: site.operation.to_string(),
            probability: site.probability,
            state,
            attempts: progress.attempts,
        }
    }
}

impl FindingRow {
    pub(super) fn of(fate: &FindingFate) -> Self {
        let (finding, placed) =
            (fate.finding, fate.place.map(|(file, line)| (file.to_owned(), line)));
        let given = (finding.file.clone(), finding.line);
        let (file, line) = placed.unwrap_or(given.clone());
        Self {
            fate: fate.fate,
            outcome: fate.outcome.clone(),
            file,
            line,
            tool: finding.tool.clone(),
            rule: finding.rule.clone(),
            message: finding.message.clone(),
            is_placed: fate.place.is_some(),
            given,
        }
    }
}

fn places(crashes: &mut Crashes) -> impl Iterator<Item = &mut Place> {
    let of_faults = crashes.faults.iter_mut().flat_map(|fault| {
        let frames = [&mut fault.frames, &mut fault.freed_at, &mut fault.allocated_at];
        frames.into_iter().flatten().map(|frame| &mut frame.place).chain([&mut fault.place])
    });
    of_faults.chain(crashes.set_aside.iter_mut().map(|input| &mut input.place))
}

pub(super) fn files_of(crashes: &Crashes) -> impl Iterator<Item = &str> {
    crashes.faults.iter().filter_map(|fault| fault.place.file.as_deref())
}

/// Each of the files once. The room goes to the first.
pub(super) fn sources<'a>(
    files: impl Iterator<Item = &'a str>,
    checkout: &Checkout,
    coverage: &LineCoverage,
) -> Vec<SourceFile> {
    let mut seen = HashSet::new();
    let mut room = Checkout::MAX_SOURCE_BYTES;
    let source = |file: &str| {
        let (text, note) = match checkout.read(file) {
            Ok(source) if source.text.len() <= room => {
                room -= source.text.len();
                let note =
                    "This file has been written since the build, so its lines may have moved.";
                (Some(source.text), source.has_changed.then(|| note.to_owned()))
            }
            Ok(_) => {
                let limit = Checkout::MAX_SOURCE_BYTES >> 20;
                (None, Some(format!("Left out, as a report holds at most {limit} MiB of source.")))
            }
            Err(cause) => (None, Some(format!("Left out, as {cause}."))),
        };
        let lines = || coverage.0.get(file).into_iter().flatten();
        let [covered, missed] =
            [true, false].map(|kind| lines().filter(|it| *it.1 == kind).map(|it| *it.0).collect());
        SourceFile { file: checkout.relative(file), text, note, covered, missed }
    };
    files.filter(|file| seen.insert(*file)).map(source).collect()
}
