//! The same belief propagation as [`super::infer`], for evidence that changes bit by bit. It starts
//! from its last messages, visits only the nodes whose messages have moved, and takes no logarithm.

use super::{Link, Network, NodeId, node_set::NodeSet};

/// A node is visited again once its messages have moved by this fraction in all.
const TOLERANCE: f32 = 4e-5;
/// The rest of a damped change is dropped once the change is this small.
const NEGLIGIBLE: f64 = 4e-6;
const MOST_SWEEPS: u32 = 200;
/// Products are rescaled by this, so that no degree underflows them.
const SCALE: f64 = 1e100;
/// If all else explains a true child less well than this, its parent is certain.
const NO_EXPLANATION: f64 = 1e-14;

/// How much likelier what was seen is if the node is true: 0 or infinity if that is certain.
pub type Likelihood = f64;

/// Triggers that explain each other away make messages swing, so later sweeps take only part of
/// each step.
#[derive(Clone, Copy)]
struct Damping {
    step: f64,
    /// Smaller changes are taken whole.
    least_change: f64,
}

impl Damping {
    fn in_sweep(sweep: u32) -> Self {
        match sweep {
            0..5 => Self { step: 1.0, least_change: f64::INFINITY },
            5..30 => Self { step: 0.7, least_change: TOLERANCE.into() },
            // Whole steps are more exact, but even tiny ones can keep a swing going for ever.
            30.. => Self { step: 0.4, least_change: 0.0 },
        }
    }
}

#[derive(Clone, Copy)]
struct Edge {
    parent: NodeId,
    child: NodeId,
    probability: f64,
    /// The probability that it does not fire.
    down: f64,
    up: Likelihood,
}

/// All that a node's messages say of it.
#[derive(Clone, Copy, Default)]
struct Summary {
    /// The probability that no cause fires.
    quiet: f64,
    /// That, divided by the finite likelihoods: the weight of "false", where "true" has 1 − quiet.
    against: f64,
    /// How many likelihoods are infinite.
    certain: u32,
}

impl Summary {
    /// Leaving out one child's message.
    fn belief_without(self, up: Likelihood) -> f64 {
        let is_certain = up == f64::INFINITY;
        if self.certain > u32::from(is_certain) {
            return 1.0;
        }
        let fires = 1.0 - self.quiet;
        fires / (fires + self.against * if is_certain { 1.0 } else { up }).max(f64::MIN_POSITIVE)
    }
}

/// A product of any number of factors.
struct Product {
    scaled: f64,
    exponent: i32,
}

impl Product {
    fn times(&mut self, factor: f64) {
        self.scaled *= factor;
        if self.scaled < 1.0 / SCALE {
            (self.scaled, self.exponent) = (self.scaled * SCALE, self.exponent - 1);
        } else if self.scaled > SCALE {
            (self.scaled, self.exponent) = (self.scaled / SCALE, self.exponent + 1);
        }
    }

    fn value(&self) -> f64 {
        if self.exponent == 0 {
            self.scaled
        } else {
            self.scaled * SCALE.powi(self.exponent.clamp(-3, 3))
        }
    }
}

pub struct Engine {
    /// Sorted by child.
    edges: Vec<Edge>,
    /// Indices into `edges`, sorted by parent.
    outgoing: Vec<u32>,
    /// By node, and one more: where its part of `edges` and of `outgoing` starts.
    starts: Vec<[u32; 2]>,
    leaks: Vec<f64>,
    observed: Vec<Likelihood>,
    /// By node: how far its messages have moved since it was last found to be due.
    drift: Vec<f32>,
    /// The nodes that must tell their children, and their parents.
    due_down: NodeSet,
    due_up: NodeSet,
}

impl Engine {
    pub fn new(network: &Network) -> Self {
        let count = network.node_count();
        let mut edges = Vec::with_capacity(network.link_count());
        for child in 0..count {
            edges.extend(network.links[network.links_into(child)].iter().map(|link| Edge {
                parent: link.parent,
                child: child as NodeId,
                probability: link.probability,
                down: 1.0,
                up: 1.0,
            }));
        }
        let mut outgoing: Vec<u32> = (0..edges.len() as u32).collect();
        outgoing.sort_by_key(|&edge| edges[edge as usize].parent);
        let mut starts = vec![[0; 2]; count + 1];
        for edge in &edges {
            starts[edge.child as usize + 1][0] += 1;
            starts[edge.parent as usize + 1][1] += 1;
        }
        for node in 0..count {
            starts[node + 1] = [0, 1].map(|side| starts[node][side] + starts[node + 1][side]);
        }
        let mut due_down = NodeSet::new(count);
        (0..count).for_each(|node| due_down.insert(node));
        let (leaks, observed, drift) = (network.leaks.clone(), vec![1.0; count], vec![0.0; count]);
        Self {
            edges,
            outgoing,
            starts,
            leaks,
            observed,
            drift,
            due_down,
            due_up: NodeSet::new(count),
        }
    }

    /// The network that it was made from, so that nobody need keep that beside it.
    pub fn network(&self) -> Network {
        let mut network = Network::default();
        for (&leak, starts) in self.leaks.iter().zip(self.starts.windows(2)) {
            let edges = self.edges[starts[0][0] as usize..starts[1][0] as usize].iter();
            network.add_node(
                leak,
                edges.map(|&Edge { parent, probability, .. }| Link { parent, probability }),
            );
        }
        network
    }

    /// Replaces the node's evidence; 1 stands for none.
    pub fn observe(&mut self, node: NodeId, likelihood: Likelihood) {
        if std::mem::replace(&mut self.observed[node as usize], likelihood) != likelihood {
            self.moved(node, f64::INFINITY);
        }
    }

    /// Says whether the messages settled. If not, a later call goes on from there.
    pub fn settle(&mut self, cancelled: impl Fn() -> bool) -> bool {
        let mut unfinished = Vec::new();
        for sweep in 0..MOST_SWEEPS {
            let mut node = 0;
            while let Some(next) = self.due_down.take_first_from(node) {
                node = next;
                self.tell_children(node);
            }
            let damping = Damping::in_sweep(sweep);
            let mut node = self.leaks.len();
            while let Some(next) = self.due_up.take_last_before(node) {
                node = next;
                if self.tell_parents(node, damping) {
                    unfinished.push(node as NodeId);
                }
            }
            unfinished.drain(..).for_each(|node| self.moved(node, f64::INFINITY));
            if self.due_down.is_empty() || cancelled() {
                break;
            }
        }
        self.due_down.is_empty()
    }

    pub fn belief(&self, node: NodeId) -> f64 {
        self.summary(node as usize).belief_without(1.0)
    }

    fn span(&self, node: usize, side: usize) -> std::ops::Range<usize> {
        self.starts[node][side] as usize..self.starts[node + 1][side] as usize
    }

    fn summary(&self, node: usize) -> Summary {
        let mut product = Product { scaled: 1.0 - self.leaks[node], exponent: 0 };
        self.edges[self.span(node, 0)].iter().for_each(|edge| product.times(edge.down));
        let quiet = product.value();
        if self.observed[node] == 0.0 {
            return Summary { quiet, against: f64::INFINITY, certain: 0 };
        }
        let ups =
            self.outgoing[self.span(node, 1)].iter().map(|&edge| self.edges[edge as usize].up);
        let mut certain = 0;
        for likelihood in ups.chain([self.observed[node]]) {
            if likelihood == f64::INFINITY {
                certain += 1;
            } else if likelihood != 1.0 {
                product.times(1.0 / likelihood);
            }
        }
        Summary { quiet, against: product.value(), certain }
    }

    fn tell_children(&mut self, node: usize) {
        if self.span(node, 1).is_empty() {
            return;
        }
        let summary = self.summary(node);
        for position in self.span(node, 1) {
            let edge = &mut self.edges[self.outgoing[position] as usize];
            let down = 1.0 - edge.probability * summary.belief_without(edge.up);
            let (child, change) =
                (edge.child, (std::mem::replace(&mut edge.down, down) - down) / down);
            self.moved(child, change);
        }
    }

    /// Says whether damping has left some of the step for a later sweep.
    fn tell_parents(&mut self, node: usize, Damping { step, least_change }: Damping) -> bool {
        if self.span(node, 0).is_empty() {
            return false;
        }
        let mut is_unfinished = false;
        let Summary { quiet, against, certain } = self.summary(node);
        let against = if certain > 0 { 0.0 } else { against };
        for index in self.span(node, 0) {
            let edge = &mut self.edges[index];
            // The likelihood with this parent false, relative to that with the child true.
            let without = 1.0 + (against - quiet) / edge.down;
            let up = match without < NO_EXPLANATION {
                true => f64::INFINITY,
                false => 1.0 - edge.probability + edge.probability / without,
            };
            if up == edge.up {
                continue;
            }
            let (parent, old) = (edge.parent, edge.up);
            let change = (up - old) / up.min(old);
            let is_partial = (least_change..f64::INFINITY).contains(&change.abs());
            edge.up = if is_partial { old + (up - old) * step } else { up };
            self.moved(parent, change);
            is_unfinished |= is_partial && change.abs() > NEGLIGIBLE;
        }
        is_unfinished
    }

    fn moved(&mut self, node: NodeId, change: f64) {
        let drift = &mut self.drift[node as usize];
        *drift += change.abs() as f32;
        if *drift > TOLERANCE {
            *drift = 0.0;
            self.due_down.insert(node as usize);
            self.due_up.insert(node as usize);
        }
    }
}
