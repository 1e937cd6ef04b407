//! Gives each rule a probability, which makes a derivation graph a Bayesian network.

use super::{DerivationGraph, Weights};
use crate::bayes::{Link, Network, NodeId};
use serde::{Deserialize, Serialize};

/// Of each of the paper's rules.
const PAPER_PROBABILITY: f64 = 0.9;
/// That a value can be one which its uses do not expect. It is the same for every value, so that
/// long chains of flows do not saturate.
const SUSPECT: f64 = 0.05;
/// The part of that which a value has from those that flow into it.
const INHERITED: f64 = 0.8;
/// The part of a site's probability that is its operands', and so shared with its relatives.
const SHARED: f64 = 0.5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    /// None for the paper's probabilities.
    pub weights: Option<Weights>,
    /// Failure lowers a site by the effort behind it, and does not rule it out.
    pub is_failure_soft: bool,
}

impl Default for Rules {
    fn default() -> Self {
        Self { weights: Some(Weights::default()), is_failure_soft: true }
    }
}

impl Rules {
    pub const PAPER: Self = Self { weights: None, is_failure_soft: false };

    /// Its last nodes are the sites.
    pub(super) fn network(&self, graph: &DerivationGraph) -> Network {
        let mut network = Network::default();
        let mut add = |leak: f64, parents: &[NodeId], probability: f64| {
            network.add_node(leak, parents.iter().map(|&parent| Link { parent, probability }));
        };
        let Some(weights) = &self.weights else {
            for taint in &graph.taints {
                let leak = if taint.by_input { PAPER_PROBABILITY } else { 0.0 };
                add(leak, &taint.by_flow, PAPER_PROBABILITY);
            }
            graph.alarms.iter().for_each(|operands| add(0.0, operands, PAPER_PROBABILITY));
            return network;
        };
        for taint in &graph.taints {
            let inherited = if taint.by_flow.is_empty() { 0.0 } else { INHERITED };
            add(
                SUSPECT * (1.0 - inherited),
                &taint.by_flow,
                inherited / taint.by_flow.len() as f64,
            );
        }
        for (operands, &traits) in graph.alarms.iter().zip(&graph.traits) {
            let (probability, count) = (weights.probability(traits), operands.len() as f64);
            let link = (probability * SHARED / (SUSPECT * count)).min(PAPER_PROBABILITY);
            // As under the paper's rules, an alarm that cannot be derived is false.
            let leak = if operands.is_empty() { 0.0 } else { probability - link * SUSPECT * count };
            add(leak, operands, link);
        }
        network
    }
}
