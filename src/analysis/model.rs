//! Gives each rule a probability, which makes a derivation graph a Bayesian network.

use super::{Analysis, DerivationGraph, Suspicion};
use crate::bayes::{self, Engine, Link, Network, NodeId};

/// What is known of a site: triggered, tried in vain, or nothing.
pub type Evidence = Option<bool>;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Model {
    /// The paper's rules, and those for analysers' findings
    #[default]
    Full,
    /// The paper's three rules, each at 0.9, with hard evidence
    Paper,
}

/// Of each of the paper's rules.
const RULE_PROBABILITY: f64 = 0.9;
/// With all tools agreed, a site's odds rise by this factor if it is on a flagged line. The rules
/// put most sites above 0.8, so less would not bring it into the top quarter.
const DIRECT_ODDS: f64 = 1000.0;
/// The same for a site that is only near one.
const NEARBY_ODDS: f64 = 10.0;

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
    first_site: usize,
    /// The sites that findings raise, and the logarithm of the factor.
    hints: Vec<(usize, f64)>,
}

impl SiteNetwork {
    pub fn of(analysis: &Analysis, model: Model) -> Self {
        let suspicions = if model == Model::Paper { &[][..] } else { &analysis.suspicions };
        Self::new(&analysis.derivations, suspicions)
    }

    /// `suspicions` must be sorted by site.
    pub fn new(graph: &DerivationGraph, suspicions: &[Suspicion]) -> Self {
        fn links(parents: &[NodeId], probability: f64) -> impl Iterator<Item = Link> {
            parents.iter().map(move |&parent| Link { parent, probability })
        }
        let mut network = Network::default();
        for taint in &graph.taints {
            let leak = if taint.by_input { RULE_PROBABILITY } else { 0.0 };
            network.add_node(leak, links(&taint.by_flow, RULE_PROBABILITY));
        }
        for operands in &graph.alarms {
            network.add_node(0.0, links(operands, RULE_PROBABILITY));
        }
        // The score already counts the tools, so several findings on one site do not add up.
        let strongest = |on_site: &[Suspicion]| {
            let odds = on_site.iter().map(|each| {
                1.0 + each.score * (if each.is_direct { DIRECT_ODDS } else { NEARBY_ODDS } - 1.0)
            });
            (on_site[0].site.index(), odds.fold(1.0, f64::max).ln())
        };
        let hints = suspicions.chunk_by(|left, right| left.site == right.site).map(strongest);
        Self { network, first_site: graph.taints.len(), hints: hints.collect() }
    }

    /// `evidence` has one entry for each site. A finding counts for less with each of its site's
    /// failed `attempts`, for good. For `cancelled`, see [`bayes::infer_until`].
    pub fn rank(
        &self,
        evidence: Vec<Evidence>,
        attempts: impl Fn(usize) -> u32,
        cancelled: impl Fn() -> bool,
    ) -> Ranking {
        let hints: Vec<_> = self.faded_hints(&attempts).collect();
        let observed: Vec<_> = (self.first_site as NodeId..)
            .zip(&evidence)
            .filter_map(|(node, &value)| Some((node, value?)))
            .collect();
        let mut inference = bayes::infer_until(&self.network, &observed, &hints, cancelled);
        Ranking {
            probabilities: inference.probabilities.split_off(self.first_site),
            evidence,
            converged: inference.converged,
        }
    }

    fn faded_hints(&self, attempts: &impl Fn(usize) -> u32) -> impl Iterator<Item = (NodeId, f64)> {
        self.hints.iter().map(move |&(site, weight)| {
            ((self.first_site + site) as NodeId, weight / (1.0 + f64::from(attempts(site))))
        })
    }
}

/// Ranks as [`SiteNetwork`] does, to within 10⁻⁴, and much faster while the evidence changes little.
pub struct LiveNetwork {
    sites: SiteNetwork,
    engine: Engine,
}

impl LiveNetwork {
    pub fn new(sites: SiteNetwork) -> Self {
        Self { engine: Engine::new(&sites.network), sites }
    }

    pub fn rank(
        &mut self,
        evidence: Vec<Evidence>,
        attempts: impl Fn(usize) -> u32,
        cancelled: impl Fn() -> bool,
    ) -> Ranking {
        let nodes = self.sites.first_site as NodeId..self.sites.network.node_count() as NodeId;
        let mut hints = self.sites.faded_hints(&attempts).peekable();
        for (node, &evidence) in nodes.clone().zip(&evidence) {
            let hint = hints
                .next_if(|&(hinted, _)| hinted == node)
                .map_or(1.0, |(_, weight)| weight.exp());
            let certain = |triggered| if triggered { f64::INFINITY } else { 0.0 };
            self.engine.observe(node, evidence.map_or(hint, certain));
        }
        if !self.engine.settle(&cancelled) {
            return self.sites.rank(evidence, &attempts, cancelled);
        }
        let probabilities = nodes.map(|node| self.engine.belief(node)).collect();
        Ranking { probabilities, evidence, converged: true }
    }
}
