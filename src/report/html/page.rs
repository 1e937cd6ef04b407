//! All that the page shows, as plain data.

use crate::{
    campaign::{CampaignView, Fate, FindingFate},
    program::SiteId,
    shared::SiteProgress,
    store::Moment,
    triage::{Checkout, Crashes, Place},
};
use serde::Serialize;
use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

/// About as many as the plot is wide in pixels.
const MOST_MOMENTS: f64 = 1000.0;

/// Files are named by their paths within the checkout.
#[derive(Default, Serialize)]
pub struct Page {
    pub program: String,
    pub out: String,
    pub figures: Figures,
    pub crashes: Crashes,
    pub history: Vec<Moment>,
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
}

#[derive(Default, Serialize)]
pub struct SourceFile {
    pub file: String,
    pub text: Option<String>,
    /// Why there is no text, or why it may not fit the sites.
    pub note: Option<String>,
}

impl Page {
    pub fn of(view: &CampaignView, crashes: &Crashes, checkout: &Checkout) -> Self {
        // Each new name costs a look at the disk.
        let mut names = HashMap::new();
        let mut shorten = |file: &str| -> String {
            names.entry(file.to_owned()).or_insert_with(|| checkout.relative(file)).clone()
        };
        let mut order: Vec<_> = view.analysis.program.sites().map(|(id, _)| id).collect();
        let probability = |site: &SiteId| view.ranking.probabilities[site.index()];
        order.sort_by(|left, right| probability(right).total_cmp(&probability(left)));
        let mut fates = view.finding_fates();
        fates.sort_by_key(|finding| finding.fate);

        let by_rank = || order.iter().map(|&site| view.analysis.program.site(site).file);
        let with_sites: HashSet<_> = by_rank().collect();
        let in_findings = fates.iter().filter_map(|finding| Some(finding.place?.0));
        let in_findings = in_findings.filter(|file| with_sites.contains(file));
        let sources = sources(files_of(crashes).chain(in_findings).chain(by_rank()), checkout);
        let Self { program, mut crashes, .. } =
            Self::without_sources(&view.program_path(), crashes, &mut shorten);
        if !view.ranking.converged {
            crashes
                .notes
                .push("The last inference did not converge, so the ranking is approximate.".into());
        }
        crashes
            .notes
            .extend(view.instances.iter().filter_map(|each| each.progress.problem.clone()));
        let mut noted = HashSet::new();
        crashes.notes.retain(|note| noted.insert(note.clone()));
        Self {
            program,
            out: view.out.display().to_string(),
            figures: Figures::of(view),
            crashes,
            history: history(view),
            sites: order.iter().map(|&site| SiteRow::of(view, site, &mut shorten)).collect(),
            findings: fates.iter().map(|finding| FindingRow::of(finding, &mut shorten)).collect(),
            sources,
        }
    }

    /// Without a campaign, there are only the faults and their sources.
    pub fn of_faults(program: &Path, crashes: &Crashes, checkout: &Checkout) -> Self {
        let page = Self::without_sources(program, crashes, |file| checkout.relative(file));
        Self { sources: sources(files_of(crashes), checkout), ..page }
    }

    fn without_sources(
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
    fn of(view: &CampaignView) -> Self {
        let progress = || view.instances.iter().map(|instance| &instance.progress);
        Self {
            policy: view.instances[0].progress.policy.to_string(),
            seconds: progress().map(|progress| progress.seconds).fold(0.0, f64::max),
            executions: progress().map(|progress| progress.counters.executions).sum(),
            instances: view.instances.len(),
            running: view.instances.iter().filter(|instance| instance.is_running).count(),
        }
    }
}

impl SiteRow {
    fn of(view: &CampaignView, id: SiteId, shorten: impl FnOnce(&str) -> String) -> Self {
        let (site, progress) = (view.analysis.program.site(id), &view.sites[id.index()]);
        let state = match progress {
            SiteProgress { triggered: true, .. } => SiteState::Triggered,
            SiteProgress { attempts: 1.., .. } => SiteState::Tried,
            SiteProgress { reached: true, .. } => SiteState::Reached,
            _ => SiteState::Unreached,
        };
        Self {
            file: shorten(site.file),
            line: site.line,
            function: site.function.to_owned(),
            operation: site.operation.to_owned(),
            probability: view.ranking.probabilities[id.index()],
            state,
            attempts: progress.attempts,
        }
    }
}

impl FindingRow {
    fn of(fate: &FindingFate, shorten: impl FnOnce(&str) -> String) -> Self {
        let finding = fate.finding;
        let placed = fate.place.map(|(file, line)| (shorten(file), line));
        let (file, line) = placed.unwrap_or((finding.file.clone(), finding.line));
        Self {
            fate: fate.fate,
            outcome: fate.outcome.clone(),
            file,
            line,
            tool: finding.tool.clone(),
            rule: finding.rule.clone(),
            message: finding.message.clone(),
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

/// That of the instance that ran longest, thinned out evenly.
fn history(view: &CampaignView) -> Vec<Moment> {
    let end = |moments: &[Moment]| moments.last().map_or(0.0, |moment| moment.seconds);
    let all = view.instances.iter().map(|instance| instance.folder.history());
    let moments = all.max_by(|left, right| end(left).total_cmp(&end(right))).unwrap_or_default();
    let slot = |moment: &Moment| (moment.seconds / end(&moments) * MOST_MOMENTS) as u64;
    let slots = moments.chunk_by(|left, right| slot(left) == slot(right));
    slots.filter_map(<[Moment]>::last).copied().collect()
}

fn files_of(crashes: &Crashes) -> impl Iterator<Item = &str> {
    crashes.faults.iter().filter_map(|fault| fault.place.file.as_deref())
}

/// Each of the files once. The room goes to the first.
fn sources<'a>(files: impl Iterator<Item = &'a str>, checkout: &Checkout) -> Vec<SourceFile> {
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
        SourceFile { file: checkout.relative(file), text, note }
    };
    files.filter(|file| seen.insert(*file)).map(source).collect()
}
