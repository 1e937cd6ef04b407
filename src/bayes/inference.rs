//! Loopy belief propagation for noisy-OR. A node's chance of being false is a product over its
//! links, so each message is that product less one factor: no tables, and a sweep is linear in
//! the links. It is exact where the network has no undirected cycle.
//!
//! Products are kept as sums of logarithms, so that no degree underflows them.

use super::{Network, NodeId};

pub const MAX_SWEEPS: u32 = 1000;
/// Beliefs have settled when a sweep moves none by more than this.
const TOLERANCE: f64 = 1e-6;
/// Beliefs that never settle are averaged over this many final sweeps.
const AVERAGED_SWEEPS: u32 = 100;
/// From this sweep on, messages move only half way, which ends most oscillations.
const DAMPED_FROM: u32 = 50;
/// The log-odds of an observation. Finite, so that contradictions cancel rather than give NaN;
/// larger than any chain of rules can outweigh; small enough to subtract with seven digits left.
const OBSERVED: f64 = 1e8;
/// No cause counts as quite impossible, so that an observed effect always has an explanation.
const LEAST_PROBABILITY: f64 = 1e-250;
/// Safe to divide by, and below anything that a cause with the least probability gives.
const UNDERFLOW: f64 = 1e-300;

#[derive(Clone, Debug)]
pub struct Inference {
    /// For each node, the probability that it is true.
    pub probabilities: Vec<f64>,
    pub sweeps: u32,
    /// If false, the probabilities are an average over the last sweeps.
    pub converged: bool,
}

/// If a node is observed twice, the later observation counts.
pub fn infer(network: &Network, evidence: &[(NodeId, bool)]) -> Inference {
    infer_until(network, evidence, &[], || false)
}

/// As [`infer`], with uncertain evidence too: each hint is the logarithm of how much likelier
/// something seen is if its node is true. It gives up, unconverged, after the sweep in which `cancelled` turns true.
pub fn infer_until(
    network: &Network,
    evidence: &[(NodeId, bool)],
    hints: &[(NodeId, f64)],
    cancelled: impl Fn() -> bool,
) -> Inference {
    let mut messages = Messages::new(network, evidence, hints);
    let mut probabilities = vec![0.0; network.node_count()];
    let mut sweeps: u32 = 0;
    let converged = loop {
        sweeps += 1;
        let change = messages.sweep_down();
        // The weight is 1 until the averaging starts.
        let weight = 1.0 / f64::from(sweeps.saturating_sub(MAX_SWEEPS - AVERAGED_SWEEPS).max(1));
        if sweeps > MAX_SWEEPS - AVERAGED_SWEEPS {
            for (mean, belief) in probabilities.iter_mut().zip(&messages.beliefs) {
                *mean += (belief - *mean) * weight;
            }
        }
        if sweeps == MAX_SWEEPS {
            break false;
        }
        let settled =
            (evidence.is_empty() && hints.is_empty()) || (sweeps > 1 && change < TOLERANCE);
        if settled || cancelled() {
            probabilities = messages.beliefs;
            break settled;
        }
        messages.sweep_up(if sweeps < DAMPED_FROM { 1.0 } else { 0.5 });
    };
    for &(node, value) in evidence {
        probabilities[node as usize] = f64::from(u8::from(value));
    }
    Inference { probabilities, sweeps, converged }
}

struct Messages<'a> {
    network: &'a Network,
    /// By node: the log-odds of its own evidence.
    observed: Vec<f64>,
    /// By node: the log-likelihood ratio of its own evidence and that of its children.
    support: Vec<f64>,
    /// By node: the log-probability that no cause fires.
    quiet: Vec<f64>,
    /// By node: the log-odds of being true, given everything.
    odds: Vec<f64>,
    beliefs: Vec<f64>,
    /// By link: the log-probability that it does not fire.
    down: Vec<f64>,
    /// By link: the log-likelihood ratio that the child sends to the parent.
    up: Vec<f64>,
}

impl<'a> Messages<'a> {
    fn new(network: &'a Network, evidence: &[(NodeId, bool)], hints: &[(NodeId, f64)]) -> Self {
        let by_node = vec![0.0; network.node_count()];
        let mut observed = by_node.clone();
        for &(node, log_ratio) in hints {
            observed[node as usize] += log_ratio;
        }
        for &(node, value) in evidence {
            observed[node as usize] = if value { OBSERVED } else { -OBSERVED };
        }
        Self {
            network,
            support: observed.clone(),
            observed,
            quiet: by_node.clone(),
            odds: by_node.clone(),
            beliefs: by_node,
            down: vec![0.0; network.link_count()],
            up: vec![0.0; network.link_count()],
        }
    }

    /// Parents before children. Returns the largest change of a belief.
    fn sweep_down(&mut self) -> f64 {
        let mut largest_change: f64 = 0.0;
        for node in 0..self.network.node_count() {
            let mut quiet = (-self.network.leaks[node]).ln_1p();
            for index in self.network.links_into(node) {
                let link = self.network.links[index];
                // The parent's belief, without what this child told it.
                let parent = logistic(self.odds[link.parent as usize] - self.up[index]);
                self.down[index] = (-(link.probability * parent).max(LEAST_PROBABILITY)).ln_1p();
                quiet += self.down[index];
            }
            self.quiet[node] = quiet;
            let fires = (-quiet.exp_m1()).max(LEAST_PROBABILITY);
            self.odds[node] = fires.ln() - quiet + self.support[node];
            let belief = logistic(self.odds[node]);
            largest_change = largest_change.max((belief - self.beliefs[node]).abs());
            self.beliefs[node] = belief;
        }
        largest_change
    }

    /// Children before parents. `step` is how far each message moves to its new value.
    fn sweep_up(&mut self, step: f64) {
        self.support.copy_from_slice(&self.observed);
        for node in (0..self.network.node_count()).rev() {
            let support = self.support[node];
            for index in self.network.links_into(node) {
                let link = self.network.links[index];
                let others_quiet = (self.quiet[node] - self.down[index]).min(0.0);
                let message = message_to_parent(link.probability, others_quiet, support);
                self.up[index] += (message - self.up[index]) * step;
                self.support[link.parent as usize] += self.up[index];
            }
        }
    }
}

/// The logarithm of how much likelier the evidence below a child is if one parent is true.
fn message_to_parent(link: f64, others_quiet: f64, support: f64) -> f64 {
    if support == 0.0 {
        return 0.0;
    }
    // The likelihood with this parent false, relative to that with the child true.
    let without_parent = -others_quiet.exp_m1() + (others_quiet - support).exp();
    if without_parent > UNDERFLOW {
        (1.0 - link + link / without_parent).ln()
    } else {
        // Only this parent can explain the child: the same formula, before it underflows.
        (link.ln() + support - others_quiet).max(0.0)
    }
}

fn logistic(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}
