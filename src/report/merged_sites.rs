//! The sites of several campaigns. One that is in several programs is one site.

use crate::{
    analysis::{Evidence, Traits, Weights},
    campaign::CampaignView,
    program::SiteName,
    shared::SiteProgress,
};
use ordered_float::OrderedFloat;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use std::{collections::hash_map::Entry, rc::Rc};

const MOST_UNCALLED: usize = 50;

#[derive(Clone)]
pub(super) struct MergedSite {
    pub name: SiteName,
    pub file: Rc<str>,
    pub line: u32,
    pub function: Rc<str>,
    pub operation: Rc<str>,
    pub traits: Traits,
    /// 0 if its campaigns were not ranked.
    pub probability: f64,
    pub evidence: Evidence,
    pub progress: SiteProgress,
    pub is_callable: bool,
}

/// A function with sites that no call leads to.
#[derive(Clone, Serialize)]
pub struct Uncalled {
    pub function: String,
    pub file: String,
    pub line: u32,
    pub sites: usize,
    /// The sum of the probabilities that their traits would give them.
    pub risk: f64,
}

#[derive(Default)]
pub(super) struct MergedSites {
    pub all: Vec<MergedSite>,
    places: FxHashMap<(SiteName, Rc<str>), usize>,
    texts: FxHashSet<Rc<str>>,
    weights: Option<Weights>,
}

impl MergedSites {
    pub fn add(&mut self, view: &CampaignView) {
        let (analysis, ranking) = (&view.analysis, &view.ranking);
        self.weights = self.weights.take().or_else(|| analysis.rules.weights.clone());
        for ((id, site), is_callable) in
            analysis.program.sites().zip(analysis.program.callable_sites())
        {
            let [file, function, operation] =
                [site.file, site.function, site.operation].map(|text| self.shared(text));
            let progress = view.sites[id.index()];
            let site = MergedSite {
                name: site.name,
                file,
                line: site.line,
                function,
                operation,
                traits: analysis.derivations.traits[id.index()],
                probability: ranking.probabilities.get(id.index()).copied().unwrap_or(0.0),
                evidence: ranking.evidence.get(id.index()).copied().flatten(),
                progress,
                is_callable: is_callable || progress.reached,
            };
            match self.places.entry((site.name, Rc::clone(&site.file))) {
                Entry::Occupied(place) => self.all[*place.get()].absorb(site),
                Entry::Vacant(place) => {
                    place.insert(self.all.len());
                    self.all.push(site);
                }
            }
        }
    }

    /// The riskiest first. A function that is inlined somewhere has been called.
    pub fn uncalled(&self) -> Vec<Uncalled> {
        let called = self.all.iter().filter(|site| site.is_callable);
        let called: FxHashSet<_> = called.map(|site| (&site.file, &site.function)).collect();
        let (weights, mut functions) =
            (self.weights.clone().unwrap_or_default(), FxHashMap::default());
        for site in self.all.iter().filter(|site| !called.contains(&(&site.file, &site.function))) {
            let function =
                functions.entry((&site.file, &site.function)).or_insert_with(|| Uncalled {
                    function: site.function.to_string(),
                    file: site.file.to_string(),
                    line: site.line,
                    sites: 0,
                    risk: 0.0,
                });
            function.sites += 1;
            function.risk += weights.probability(site.traits);
        }
        let mut functions = Vec::from_iter(functions.into_values());
        functions.sort_by(|a, b| {
            b.risk.total_cmp(&a.risk).then((&a.file, a.line).cmp(&(&b.file, b.line)))
        });
        functions.truncate(MOST_UNCALLED);
        functions
    }

    fn shared(&mut self, text: &str) -> Rc<str> {
        self.texts.get(text).cloned().unwrap_or_else(|| {
            let text = Rc::<str>::from(text);
            self.texts.insert(Rc::clone(&text));
            text
        })
    }
}

impl MergedSite {
    /// The probability is that of the campaign that knows most of it.
    fn absorb(&mut self, other: Self) {
        let knowledge = |Self { progress, is_callable, probability, .. }: &Self| {
            (progress.triggered, *is_callable, progress.executions, OrderedFloat(*probability))
        };
        if knowledge(&other) > knowledge(self) {
            (self.probability, self.evidence) = (other.probability, other.evidence);
        }
        self.progress = self.progress.absorb(other.progress);
        self.is_callable |= other.is_callable;
    }
}
