//! Gives each rule a probability, which makes a derivation graph a Bayesian network.

use super::DerivationGraph;
use crate::bayes::{self, Link, Network, NodeId};

/// What is known of a site: triggered, tried in vain, or nothing.
pub type Evidence = Option<bool>;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Model {
    /// The paper's three rules, each at 0.9, with hard evidence
    #[default]
    Paper,
}

struct RuleProbabilities {
    input: f64,
    flow: f64,
    memory: f64,
}

impl Model {
    fn rules(self) -> RuleProbabilities {
        match self {
            Self::Paper => RuleProbabilities { input: 0.9, flow: 0.9, memory: 0.9 },
        }
    }
}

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
}

impl SiteNetwork {
    pub fn new(graph: &DerivationGraph, model: Model) -> Self {
        fn links(parents: &[NodeId], probability: f64) -> impl Iterator<Item = Link> {
            parents.iter().map(move |&parent| Link { parent, probability })
        }
        let rules = model.rules();
        let mut network = Network::default();
        for taint in &graph.taints {
            let leak = if taint.by_input { rules.input } else { 0.0 };
            network.add_node(leak, links(&taint.by_flow, rules.flow));
        }
        for operands in &graph.alarms {
            network.add_node(0.0, links(operands, rules.memory));
        }
        Self { network, first_site: graph.taints.len() }
    }

    /// `evidence` has one entry for each site. For `cancelled`, see [`bayes::infer_until`].
    pub fn rank(&self, evidence: Vec<Evidence>, cancelled: impl Fn() -> bool) -> Ranking {
        let observed: Vec<_> = (self.first_site as NodeId..)
            .zip(&evidence)
            .filter_map(|(node, &value)| Some((node, value?)))
            .collect();
        let mut inference = bayes::infer_until(&self.network, &observed, cancelled);
        Ranking {
            probabilities: inference.probabilities.split_off(self.first_site),
            evidence,
            converged: inference.converged,
        }
    }
}
