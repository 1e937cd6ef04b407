//! Collects what the page shows from one campaign after another.

use super::page::{Figures, FindingRow, Page, SiteRow, files_of, sources};
use crate::{
    campaign::{Absence, CampaignView},
    corpus::LineCoverage,
    report::{HarnessRow, NearMiss, merged_sites::MergedSites},
    store::Moment,
    triage::{Checkout, Crashes},
};
use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

/// About as many as the plot is wide in pixels.
const MOST_MOMENTS: f64 = 1000.0;

#[derive(Default)]
pub struct Gathered {
    /// For how long their project has run.
    clock: Option<f64>,
    sites: MergedSites,
    figures: Figures,
    harnesses: Vec<HarnessRow>,
    findings: Vec<FindingRow>,
    near_misses: Vec<NearMiss>,
    coverage: LineCoverage,
    history: Vec<Moment>,
    notes: Vec<String>,
}

impl Gathered {
    pub fn new(clock: Option<f64>) -> Self {
        Self { clock, ..Self::default() }
    }

    /// This runs the campaign's queue, for the lines that it covers.
    pub fn add(&mut self, view: &CampaignView) {
        self.sites.add(view);
        self.figures.add(view);
        self.harnesses.push(HarnessRow::of(view, self.clock));
        self.findings.extend(view.finding_fates().iter().map(FindingRow::of));
        self.near_misses.extend(NearMiss::list(view));
        self.history = history(view);
        if let Err(error) = self.coverage.add(view) {
            self.notes.push(format!(
                "The lines that {} covers are not shown: {}.",
                view.name, error.cause
            ));
        }
        if !view.ranking.converged {
            self.notes
                .push("The ranking is approximate, as its last calculation did not settle.".into());
        }
        self.notes.extend(view.instances.iter().filter_map(|each| each.progress.problem.clone()));
    }

    pub fn into_page(
        mut self,
        (program, out): (&Path, &Path),
        absences: &[Absence],
        crashes: &Crashes,
        checkout: &Checkout,
    ) -> Page {
        // Each new name costs a look at the disk.
        let mut names = HashMap::new();
        let mut shorten = |file: &str| -> String {
            names.entry(file.to_owned()).or_insert_with(|| checkout.relative(file)).clone()
        };
        let (mut uncalled, mut findings) = (self.sites.uncalled(), best_of_each(self.findings));
        let sites = &mut self.sites.all;
        sites.sort_by(|left, right| right.probability.total_cmp(&left.probability));
        let with_sites: HashSet<_> = sites.iter().map(|site| &*site.file).collect();
        let in_findings =
            findings.iter().map(|it| &*it.file).filter(|file| with_sites.contains(file));
        let by_rank = sites.iter().map(|site| &*site.file);
        let covered =
            self.coverage.0.keys().map(String::as_str).filter(|it| !it.starts_with("/usr/"));
        let files = files_of(crashes).chain(in_findings).chain(by_rank).chain(covered);
        let sources = sources(files, checkout, &self.coverage);

        let mut page = Page::without_sources(program, crashes, &mut shorten);
        let mut noted = HashSet::new();
        page.crashes.notes.extend(self.notes);
        page.crashes.notes.retain(|note| noted.insert(note.clone()));
        HarnessRow::note(&mut self.harnesses, absences);
        let mut near_misses = NearMiss::merged(self.near_misses);
        let placed = findings.iter_mut().filter(|finding| finding.is_placed).map(|it| &mut it.file);
        let others = uncalled.iter_mut().map(|it| &mut it.file);
        for file in placed.chain(others).chain(near_misses.iter_mut().map(|it| &mut it.file)) {
            *file = shorten(file);
        }
        self.figures.seconds = self.clock.unwrap_or(self.figures.seconds);
        let add = |sums: [usize; 2], (_, covered, lines)| [sums[0] + covered, sums[1] + lines];
        self.figures.lines = self.coverage.counts().fold([0; 2], add);
        Page {
            out: out.display().to_string(),
            figures: self.figures,
            // Harnesses have clocks of their own.
            history: if self.harnesses.len() == 1 { self.history } else { Vec::new() },
            harnesses: self.harnesses,
            uncalled,
            near_misses,
            sites: sites.iter().map(|site| SiteRow::of(site, &mut shorten)).collect(),
            findings,
            sources,
            ..page
        }
    }
}

/// Each finding once, with the furthest that any harness got.
fn best_of_each(mut findings: Vec<FindingRow>) -> Vec<FindingRow> {
    let mut seen = HashSet::new();
    findings.sort_by_key(|finding| finding.fate);
    findings.retain(|it| {
        seen.insert((it.given.clone(), it.tool.clone(), it.rule.clone(), it.message.clone()))
    });
    findings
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
