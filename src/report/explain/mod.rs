//! Why the sites on one source line stand where they do.

mod influences;
mod line;
mod summary;
mod text;

use crate::{
    analysis::{Evidence, Trait},
    campaign::CampaignView,
    error::Result,
    program::SiteId,
    report::NearMiss,
    steer::SeedId,
    store::Notes,
    triage::Checkout,
};
use influences::Influence;
use line::{Sources, Step};
use serde::Serialize;
use std::path::Path;

/// Its text is a short answer; with `{:#}`, the details of each site follow.
#[derive(Serialize)]
pub struct Explanation {
    file: String,
    line: u32,
    source: Option<String>,
    site_count: usize,
    /// The likeliest first.
    sites: Vec<ExplainedSite>,
    /// The nearest that any of them has come to a bound.
    near_miss: Option<NearMiss>,
}

#[derive(Serialize)]
struct ExplainedSite {
    site: String,
    operation: String,
    function: String,
    /// Sites with the same probability share it.
    rank: usize,
    probability: f64,
    /// Before any finding or fuzzing.
    prior: f64,
    /// The strongest first.
    traits: Vec<WeighedTrait>,
    evidence: Evidence,
    reached: bool,
    attempts: u32,
    mutants: u64,
    path: Vec<Step>,
    path_starts_at_input: bool,
    /// The strongest first.
    influences: Vec<Influence>,
    nearest_seed: Option<NearestSeed>,
}

#[derive(Serialize)]
struct WeighedTrait {
    name: Trait,
    /// What it multiplies the odds by.
    factor: f64,
}

#[derive(Serialize)]
struct NearestSeed {
    path: String,
    /// False if it only comes near.
    reaches: bool,
    /// In branches, from a function that it runs to the site's function.
    distance: u32,
}

impl Explanation {
    /// `place` is `FILE:LINE`, or a site's ID.
    pub fn of(out: &Path, place: &str) -> Result<Self> {
        let view = CampaignView::open(out)?;
        let program = &view.analysis.program;
        let probability = |site: &SiteId| view.ranking.probabilities[site.index()];
        let mut ids = line::sites_at(program, place)?;
        ids.sort_by(|left, right| probability(right).total_cmp(&probability(left)));

        let mut sources = Sources::new(&program.lines, Checkout::of(&view, None)?);
        let notes: Vec<_> = view.instances.iter().map(|instance| instance.folder.notes()).collect();
        let explained =
            ids.iter().zip(influences::weigh(&view, &ids)).map(|(&id, (prior, influences))| {
                let (site, progress) = (program.site(id), view.sites[id.index()]);
                let flow = view.analysis.derivations.path_to(id);
                let mut path: Vec<_> =
                    flow.origins.iter().filter_map(|origin| sources.step(origin)).collect();
                path.push(sources.at(site.file, site.line));
                path.dedup();
                ExplainedSite {
                    site: site.name.to_string(),
                    operation: site.operation.to_owned(),
                    function: site.function.to_owned(),
                    rank: 1 + view
                        .ranking
                        .probabilities
                        .iter()
                        .filter(|&&other| other > probability(&id))
                        .count(),
                    probability: probability(&id),
                    prior,
                    traits: weighed_traits(&view, id),
                    evidence: progress.evidence(),
                    reached: progress.reached,
                    attempts: progress.attempts,
                    mutants: progress.mutants,
                    path,
                    path_starts_at_input: flow.starts_at_input,
                    influences,
                    nearest_seed: nearest_seed(&view, &notes, id),
                }
            });
        let sites = explained.collect();
        let first = program.site(ids[0]);
        let Step { file, line, source } = sources.at(first.file, first.line);
        let near_miss = NearMiss::all(&view).into_iter().find(|miss| ids.contains(&miss.site));
        Ok(Self { file, line, source, site_count: program.site_count(), sites, near_miss })
    }
}

fn weighed_traits(view: &CampaignView, site: SiteId) -> Vec<WeighedTrait> {
    let Some(weights) = &view.analysis.rules.weights else { return Vec::new() };
    let own = view.analysis.derivations.traits[site.index()].iter();
    let mut traits: Vec<_> =
        own.map(|name| WeighedTrait { name, factor: weights.factor(name) }).collect();
    traits.sort_by(|left, right| right.factor.ln().abs().total_cmp(&left.factor.ln().abs()));
    traits
}

fn nearest_seed(view: &CampaignView, notes: &[Notes], site: SiteId) -> Option<NearestSeed> {
    let program = &view.analysis.program;
    let function = program.flow.blocks.iter().find(|block| block.sites.contains(&site))?.function;
    let current =
        view.instances.iter().zip(notes).filter(|(_, notes)| notes.analysis == view.checksum);
    let candidates = current.filter_map(|(instance, notes)| {
        let found = |seed: SeedId, reaches, distance| {
            let path =
                instance.folder.afl_folder().join("queue").join(notes.seeds.get(seed.index())?);
            Some(NearestSeed { path: path.to_string_lossy().into_owned(), reaches, distance })
        };
        if let Some(&Some(seed)) = notes.by_site.get(site.index()) {
            return found(seed, true, 0);
        }
        let functions = (0..).map(crate::program::FunctionId).zip(&notes.by_function);
        let origins = functions.filter_map(|(function, &seed)| Some((function, seed?)));
        let nearest = program.calls.nearest(origins)[function.index()]?;
        found(nearest.origin, false, nearest.distance)
    });
    candidates.min_by_key(|seed| (!seed.reaches, seed.distance))
}
