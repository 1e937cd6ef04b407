//! Measures what each finding and piece of evidence does to a site, by inferring without it.

use crate::{
    analysis::{Model, SiteNetwork},
    program::SiteId,
    progress::Steps,
    report::CampaignView,
};
use serde::Serialize;
use std::collections::HashSet;

/// Each costs one inference, so only the nearest of each kind are measured alone.
const MOST_OF_A_KIND: usize = 3;
/// A smaller change is within the tolerance of inference.
const LEAST_CHANGE: f64 = 2e-6;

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
    let network = SiteNetwork::of(&view.analysis, Model::default());
    let without = |kind: Kind, left_out: &[SiteId]| -> Vec<f64> {
        let mut evidence: Vec<_> = view.sites.iter().map(|site| site.evidence()).collect();
        let dropped = left_out.iter().filter(|_| kind != Kind::Finding);
        sites.iter().chain(dropped).for_each(|site| evidence[site.index()] = None);
        let faded: HashSet<_> =
            left_out.iter().filter(|_| kind == Kind::Finding).map(|site| site.index()).collect();
        let attempts =
            |site| if faded.contains(&site) { u32::MAX } else { view.sites[site].attempts };
        let probabilities = network.rank(evidence, attempts, || false).probabilities;
        sites.iter().map(|site| probabilities[site.index()]).collect()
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
        found.extend(view.sites[site.index()].evidence().map(|triggered| {
            let (kind, description) = match triggered {
                true => (Kind::Trigger, "it was triggered"),
                false => (
                    Kind::Failure,
                    "it survived its budget, which counts until the next exploration ends",
                ),
            };
            Influence {
                kind,
                description: description.into(),
                change: f64::from(u8::from(triggered)) - base,
            }
        }));
        found.sort_by(|left, right| right.change.abs().total_cmp(&left.change.abs()));
    }
    let nothing = vec![None; view.sites.len()];
    let prior = SiteNetwork::of(&view.analysis, Model::Paper).rank(nothing, |_| 0, || false);
    sites.iter().map(|site| prior.probabilities[site.index()]).zip(found).collect()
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
            _ => {
                !sites.contains(site)
                    && view.sites[site.index()].evidence() == Some(kind == Kind::Trigger)
            }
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
            Kind::Failure => format!("{count} more distant sites survived their budgets"),
        };
    };
    let site = view.analysis.program.site(id);
    let file = site.file.rsplit('/').next().unwrap_or(site.file);
    let place = format!("the {} at {file}:{} (site {})", site.operation, site.line, site.name);
    match kind {
        Kind::Trigger => format!("{place} was triggered"),
        Kind::Failure => format!("{place} survived its budget"),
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
