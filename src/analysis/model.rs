//! Ranks the sites: puts findings, evidence and effort on the network, and infers.

use super::{Analysis, DerivationGraph, Effort, Rules, Suspicion};
use crate::bayes::{self, Engine, Likelihood, Network, NodeId};

/// What is known of a site: triggered, tried in vain, or nothing.
pub type Evidence = Option<bool>;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Model {
    /// Fitted probabilities, analysers' findings, and failure that counts by its effort
    #[default]
    Full,
    /// The paper's three rules, each at 0.9, with hard evidence
    Paper,
}

/// With all tools agreed, a site's odds rise by this factor if it is on a flagged line. That takes
/// even an unlikely site into the top quarter.
const DIRECT_ODDS: f64 = 1000.0;
/// The same for a site that is only near one.
const NEARBY_ODDS: f64 = 10.0;
/// Of a soft failure, until it is cleared.
const FAILED_LIKELIHOOD: f64 = 0.5;
/// What is left of a site's probability if no call leads to it. One that we do not see still may.
const IF_UNCALLED: f64 = 1e-4;

/// The probability that fuzzing can trigger each site, and the evidence that it rests on.
#[derive(Clone, Debug, PartialEq)]
pub struct Ranking {
    pub probabilities: Vec<f64>,
    pub evidence: Vec<Evidence>,
    pub converged: bool,
}

/// A network whose last nodes are the sites.
pub struct SiteNetwork {
    network: Network,
    sites: Sites,
}

/// How what is known of the sites bears on their nodes.
struct Sites {
    first_node: usize,
    is_failure_soft: bool,
    /// The sites that findings raise, and the logarithm of the factor.
    hints: Vec<(usize, f64)>,
    uncalled: Vec<usize>,
}

impl SiteNetwork {
    pub fn of(analysis: &Analysis, model: Model) -> Self {
        match model {
            Model::Full => {
                let mut new =
                    Self::new(&analysis.derivations, &analysis.suspicions, &analysis.rules);
                let sites = analysis.program.callable_sites().into_iter().enumerate();
                new.sites.uncalled =
                    sites.filter(|&(_, is_callable)| !is_callable).map(|it| it.0).collect();
                new
            }
            Model::Paper => Self::new(&analysis.derivations, &[], &Rules::PAPER),
        }
    }

    /// `suspicions` must be sorted by site.
    pub fn new(graph: &DerivationGraph, suspicions: &[Suspicion], rules: &Rules) -> Self {
        // The score already counts the tools, so several findings on one site do not add up.
        let strongest = |on_site: &[Suspicion]| {
            let odds = on_site.iter().map(|each| {
                1.0 + each.score * (if each.is_direct { DIRECT_ODDS } else { NEARBY_ODDS } - 1.0)
            });
            (on_site[0].site.index(), odds.fold(1.0, f64::max).ln())
        };
        let hints = suspicions.chunk_by(|left, right| left.site == right.site).map(strongest);
        let sites = Sites {
            first_node: graph.taints.len(),
            is_failure_soft: rules.is_failure_soft,
            hints: hints.collect(),
            uncalled: Vec::new(),
        };
        Self { network: rules.network(graph), sites }
    }

    /// Each site keeps its probability, but evidence on it bears on no other.
    pub(crate) fn without_links(self) -> Self {
        let mut network = Network::default();
        for &prior in &bayes::infer_until(&self.network, &[], &[], || false).probabilities {
            network.add_node(prior, []);
        }
        Self { network, ..self }
    }

    /// `evidence` has one entry for each site. For `cancelled`, see [`bayes::infer_until`].
    pub fn rank(
        &self,
        evidence: Vec<Evidence>,
        effort: impl Fn(usize) -> Effort,
        cancelled: impl Fn() -> bool,
    ) -> Ranking {
        self.sites.rank(&self.network, evidence, effort, cancelled)
    }
}

impl Sites {
    fn rank(
        &self,
        network: &Network,
        evidence: Vec<Evidence>,
        effort: impl Fn(usize) -> Effort,
        cancelled: impl Fn() -> bool,
    ) -> Ranking {
        let (mut observed, mut hints) = (Vec::new(), Vec::new());
        for (node, likelihood) in self.likelihoods(&evidence, &effort) {
            match likelihood {
                0.0 | f64::INFINITY => observed.push((node, likelihood > 0.0)),
                1.0 => {}
                _ => hints.push((node, likelihood.ln())),
            }
        }
        let mut inference = bayes::infer_until(network, &observed, &hints, cancelled);
        let probabilities = inference.probabilities.split_off(self.first_node);
        self.within_reach(
            Ranking { probabilities, evidence, converged: inference.converged },
            effort,
        )
    }

    /// That says nothing of a site's relatives, so it is no evidence in the network.
    fn within_reach(&self, mut ranking: Ranking, effort: impl Fn(usize) -> Effort) -> Ranking {
        for &site in &self.uncalled {
            if ranking.evidence[site].is_none() && effort(site).executions == 0 {
                ranking.probabilities[site] *= IF_UNCALLED;
            }
        }
        ranking
    }

    /// A finding counts for less with each of its site's failures, for good.
    fn likelihoods(
        &self,
        evidence: &[Evidence],
        effort: &impl Fn(usize) -> Effort,
    ) -> impl Iterator<Item = (NodeId, Likelihood)> {
        let mut hints = self.hints.iter().peekable();
        evidence.iter().enumerate().map(move |(site, evidence)| {
            let effort = effort(site);
            let faded = |&(_, weight): &_| f64::exp(weight / (1.0 + f64::from(effort.failures())));
            let hint = hints.next_if(|(hinted, _)| *hinted == site).map_or(1.0, faded);
            let likelihood = match (evidence, self.is_failure_soft) {
                (Some(true), _) => f64::INFINITY,
                (Some(false), false) => 0.0,
                (None, false) => hint,
                (Some(false), true) => hint * effort.likelihood() * FAILED_LIKELIHOOD,
                (None, true) => hint * effort.likelihood(),
            };
            ((self.first_node + site) as NodeId, likelihood)
        })
    }
}

/// Ranks as [`SiteNetwork`] does, to within 10⁻⁴, and much faster while the evidence changes little.
pub struct LiveNetwork {
    sites: Sites,
    engine: Engine,
}

impl LiveNetwork {
    pub fn new(SiteNetwork { network, sites }: SiteNetwork) -> Self {
        Self { engine: Engine::new(&network), sites }
    }

    pub fn rank(
        &mut self,
        evidence: Vec<Evidence>,
        effort: impl Fn(usize) -> Effort,
        cancelled: impl Fn() -> bool,
    ) -> Ranking {
        for (node, likelihood) in self.sites.likelihoods(&evidence, &effort) {
            self.engine.observe(node, likelihood);
        }
        if !self.engine.settle(&cancelled) {
            return self.sites.rank(&self.engine.network(), evidence, &effort, cancelled);
        }
        let nodes = self.sites.first_node..self.sites.first_node + evidence.len();
        let probabilities = nodes.map(|node| self.engine.belief(node as NodeId)).collect();
        self.sites.within_reach(Ranking { probabilities, evidence, converged: true }, effort)
    }
}
