//! Measures what each finding and piece of evidence does to a site, by inferring without it.

use crate::{
    analysis::{Effort, LiveNetwork, Model, SiteNetwork},
    campaign::CampaignView,
    program::SiteId,
    progress::Steps,
    shared::SiteProgress,
};
use serde::Serialize;
use std::collections::HashSet;

/// Each costs one inference, so only the nearest of each kind are measured alone.
const MOST_OF_A_KIND: usize = 3;
/// A smaller change is within the tolerance of inference.
const LEAST_CHANGE: f64 = 5e-6;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    Finding,
    Trigger,
    Failure,
}

#[derive(Clone, Serialize)]
pub(super) struct Influence {
    pub kind: Kind,
    pub description: String,
    /// What it adds to the probability.
    pub change: f64,
}

/// For each site, its prior and its influences. The sites' own evidence would hide all else, so it
/// is taken out first and listed apart.
pub(super) fn weigh(view: &CampaignView, sites: &[SiteId]) -> Vec<(f64, Vec<Influence>)> {
    let steps = Steps::start();
    steps.begin("weighing the findings and evidence".into());
    let mut network = LiveNetwork::new(SiteNetwork::of(&view.analysis, Model::default()));
    let mut rank = |evidence, efforts: &[Effort]| -> Vec<f64> {
        let probabilities = network.rank(evidence, |site| efforts[site], || false).probabilities;
        sites.iter().map(|site| probabilities[site.index()]).collect()
    };
    let faded = Effort { attempts: Effort::ENDLESS, ..Effort::default() };
    let prior = rank(vec![None; view.sites.len()], &vec![faded; view.sites.len()]);
    let mut without = |kind: Kind, left_out: &[SiteId]| {
        let mut evidence: Vec<_> = view.sites.iter().map(|site| site.evidence()).collect();
        let mut efforts: Vec<_> = view.sites.iter().map(|site| site.effort()).collect();
        for site in sites.iter().chain(left_out.iter().filter(|_| kind != Kind::Finding)) {
            (evidence[site.index()], efforts[site.index()].executions) = (None, 0);
        }
        for site in left_out.iter().filter(|_| kind == Kind::Finding) {
            efforts[site.index()].attempts = faded.attempts;
        }
        rank(evidence, &efforts)
    };
    let base = without(Kind::Failure, &[]);
    let mut found = vec![Vec::new(); sites.len()];
    for (kind, group) in groups(view, sites) {
        let description = describe(view, kind, &group);
        for ((found, base), other) in found.iter_mut().zip(&base).zip(without(kind, &group)) {
            if (base - other).abs() >= LEAST_CHANGE {
                found.push(Influence {
                    kind,
                    description: description.clone(),
                    change: base - other,
                });
            }
        }
    }
    for ((site, found), base) in sites.iter().zip(&mut found).zip(&base) {
        let progress = view.sites[site.index()];
        let change = view.ranking.probabilities[site.index()] - base;
        if progress.triggered {
            let description = "it was triggered".into();
            found.push(Influence { kind: Kind::Trigger, description, change: 1.0 - base });
        } else if has_survived(progress) {
            let mut description = format!("it survived about {} executions", progress.executions);
            if progress.failed {
                description += ", and its budget in this stage";
            }
            found.push(Influence { kind: Kind::Failure, description, change });
        }
        found.sort_by(|left, right| right.change.abs().total_cmp(&left.change.abs()));
    }
    prior.into_iter().zip(found).collect()
}

fn has_survived(site: SiteProgress) -> bool {
    !site.triggered && (site.failed || site.effort().likelihood() < 1.0)
}

/// Of each kind: the closest relatives one by one, and all the others together.
fn groups(view: &CampaignView, sites: &[SiteId]) -> Vec<(Kind, Vec<SiteId>)> {
    let mut seen = HashSet::new();
    let relatives = sites.iter().flat_map(|&site| view.analysis.derivations.relatives(site));
    let nearest: Vec<_> =
        sites.iter().copied().chain(relatives).filter(|&site| seen.insert(site)).collect();
    let suspected: HashSet<_> = view.analysis.suspicions.iter().map(|each| each.site).collect();
    let mut groups = Vec::new();
    for kind in [Kind::Finding, Kind::Trigger, Kind::Failure] {
        let has = |site: &SiteId| match kind {
            Kind::Finding => suspected.contains(site),
            _ if sites.contains(site) => false,
            Kind::Trigger => view.sites[site.index()].triggered,
            _ => has_survived(view.sites[site.index()]),
        };
        let mut members = nearest.iter().copied().filter(has);
        groups.extend(members.by_ref().take(MOST_OF_A_KIND).map(|site| (kind, vec![site])));
        groups.push((kind, members.collect()));
    }
    groups.retain(|(_, group)| !group.is_empty());
    groups
}

fn describe(view: &CampaignView, kind: Kind, group: &[SiteId]) -> String {
    let &[id] = group else {
        let count = group.len();
        return match kind {
            Kind::Finding => format!("findings at {count} more distant sites"),
            Kind::Trigger => format!("{count} more distant sites were triggered"),
            _ => format!("{count} more distant sites ran without a fault"),
        };
    };
    let site = view.analysis.program.site(id);
    let file = crate::files::base_name(site.file);
    let place = format!("the {} at {file}:{} (site {})", site.operation, site.line, site.name);
    match kind {
        Kind::Trigger => format!("{place} was triggered"),
        Kind::Failure => format!("{place} ran without a fault"),
        Kind::Finding => {
            let suspicions = view.analysis.suspicions.iter().filter(|each| each.site == id);
            let flags: Vec<_> = suspicions.map(|each| Some(each.flag)).collect();
            let findings = view
                .analysis
                .placement
                .findings
                .iter()
                .filter(|placed| flags.contains(&placed.flag));
            let named: Vec<_> = findings
                .map(|placed| &placed.finding)
                .map(|finding| {
                    format!("{} {} on line {}", finding.tool, finding.rule, finding.line)
                        .replace("  ", " ")
                })
                .collect();
            format!("{place} is flagged: {}", named.join(", "))
        }
    }
}
