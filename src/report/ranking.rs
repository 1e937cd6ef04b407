//! Every site, best first.

use super::merged_sites::MergedSites;
use crate::{
    analysis::{
        Analysis, DerivationGraph, Evidence, Facts, Model, Request, Rules, SiteNetwork, Trait,
        analysis_for, read_evidence,
    },
    campaign::{CampaignView, Campaigns},
    error::{Error, Result, printable},
    shared::SiteProgress,
};
use serde::Serialize;
use std::{
    collections::{HashMap, hash_map::Entry},
    fmt,
    path::Path,
};

pub enum Subject<'a> {
    Facts(&'a Path, &'a Rules),
    Binary(&'a Path, &'a Request),
    Campaign(&'a Path),
}

#[derive(Serialize)]
struct Location {
    file: String,
    line: u32,
    function: String,
    operation: String,
    traits: Vec<Trait>,
}

#[derive(Serialize)]
struct Effort {
    reached: bool,
    attempts: u32,
    executions: u64,
}

#[derive(Default, Serialize)]
struct Row {
    site: String,
    probability: f64,
    evidence: Evidence,
    #[serde(flatten)]
    location: Option<Location>,
    #[serde(flatten)]
    effort: Option<Effort>,
}

#[derive(Serialize)]
#[serde(transparent)]
pub struct RankedSites {
    rows: Vec<Row>,
    #[serde(skip)]
    pub converged: bool,
}

impl RankedSites {
    /// An evidence file adds to a campaign's own evidence, and overrides it.
    pub fn of(subject: Subject, model: Model, evidence_file: Option<&Path>) -> Result<Self> {
        let mut efforts = Vec::new();
        let (mut rows, network, live) = match subject {
            Subject::Facts(folder, rules) => {
                let facts = Facts::read(folder)?;
                let rules = if model == Model::Paper { &Rules::PAPER } else { rules };
                let network = SiteNetwork::new(&DerivationGraph::derive(&facts), &[], rules);
                let rows = facts.sites.into_iter().map(|site| Row { site, ..Row::default() });
                (rows.collect(), network, None)
            }
            Subject::Binary(path, request) => {
                let analysis = analysis_for(path, request)?.analysis;
                (located_rows(&analysis), SiteNetwork::of(&analysis, model), None)
            }
            Subject::Campaign(out) if Campaigns::of(out)?.clock().is_some() => {
                if model != Model::default() || evidence_file.is_some() {
                    let cause = "--model and --evidence are for one harness";
                    return Err(Error::new(cause, "name its folder in the campaign"));
                }
                return Self::of_project(out);
            }
            Subject::Campaign(out) => {
                let CampaignView { analysis, ranking, sites, .. } = CampaignView::open(out)?;
                let mut rows = located_rows(&analysis);
                for (row, site) in rows.iter_mut().zip(sites) {
                    let SiteProgress { reached, attempts, executions, .. } = site;
                    row.effort = Some(Effort { reached, attempts, executions });
                    efforts.push(site.effort());
                }
                (rows, SiteNetwork::of(&analysis, model), Some(ranking))
            }
        };
        let ranking = match (live, evidence_file) {
            (Some(live), None) if model == Model::default() => live,
            (live, _) => {
                let mut evidence = live.map_or(vec![None; rows.len()], |live| live.evidence);
                if let Some(path) = evidence_file {
                    let names: Vec<&str> = rows.iter().map(|row| row.site.as_str()).collect();
                    read_evidence(path, &names, &mut evidence)?;
                }
                let effort = |site: usize| efforts.get(site).copied().unwrap_or_default();
                network.rank(evidence, effort, || false)
            }
        };
        for ((row, probability), evidence) in
            rows.iter_mut().zip(ranking.probabilities).zip(ranking.evidence)
        {
            (row.probability, row.evidence) = (probability, evidence);
        }
        rows.sort_by(|left, right| right.probability.total_cmp(&left.probability));
        Ok(Self { rows, converged: ranking.converged })
    }

    fn of_project(out: &Path) -> Result<Self> {
        let (mut sites, mut converged) = (MergedSites::default(), true);
        Campaigns::of(out)?.visit(CampaignView::open, |view| {
            sites.add(&view);
            converged &= view.ranking.converged;
            Ok(())
        })?;
        sites.all.sort_by(|left, right| right.probability.total_cmp(&left.probability));
        let rows = sites.all.into_iter().map(|site| {
            let SiteProgress { reached, attempts, executions, .. } = site.progress;
            let [file, function, operation] =
                [site.file, site.function, site.operation].map(|it| it.to_string());
            let traits = site.traits.iter().collect();
            Row {
                site: site.name.to_string(),
                probability: site.probability,
                evidence: site.evidence,
                location: Some(Location { file, line: site.line, function, operation, traits }),
                effort: Some(Effort { reached, attempts, executions }),
            }
        });
        Ok(Self { rows: rows.collect(), converged })
    }

    /// Leaves the best site of each source line, which has then got as far as any on the line.
    pub fn keep_one_for_each_line(&mut self) {
        let (mut kept, mut positions) = (Vec::<Row>::new(), HashMap::new());
        for row in std::mem::take(&mut self.rows) {
            let line = row.location.as_ref().map(|at| (at.file.clone(), at.line));
            match line.map(|line| positions.entry(line)) {
                Some(Entry::Occupied(position)) => {
                    let best: &mut Row = &mut kept[*position.get()];
                    best.evidence = best.evidence.max(row.evidence);
                    if let (Some(best), Some(other)) = (&mut best.effort, row.effort) {
                        best.reached |= other.reached;
                    }
                }
                vacant => {
                    vacant.map(|vacant| vacant.or_insert(kept.len()));
                    kept.push(row);
                }
            }
        }
        self.rows = kept;
    }

    pub fn keep_top(&mut self, count: usize) {
        self.rows.truncate(count);
    }
}

fn located_rows(analysis: &Analysis) -> Vec<Row> {
    let rows = analysis.program.sites().map(|(id, site)| Row {
        site: site.name.to_string(),
        location: Some(Location {
            file: site.file.to_owned(),
            line: site.line,
            function: site.function.to_owned(),
            operation: site.operation.to_owned(),
            traits: analysis.derivations.traits[id.index()].iter().collect(),
        }),
        ..Row::default()
    });
    rows.collect()
}

impl fmt::Display for RankedSites {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{:>6}  probability  {:<9}  site", "rank", "state")?;
        for (rank, row) in (1..).zip(&self.rows) {
            let state = match (row.evidence, &row.effort) {
                (Some(true), _) => "triggered",
                (Some(false), _) => "tried",
                (None, Some(Effort { reached: true, .. })) => "reached",
                (None, _) => "-",
            };
            let mut site = row.site.clone();
            if let Some(Location { file, line, function, operation, .. }) = &row.location {
                site += &format!("  {file}:{line}  {operation} in {function}");
            }
            writeln!(
                out,
                "{rank:>6}  {:>11.6}  {state:<9}  {}",
                row.probability,
                printable(&site)
            )?;
        }
        Ok(())
    }
}
