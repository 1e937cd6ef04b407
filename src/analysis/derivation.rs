//! Runs the rules in `datalog/`, and makes their derivations an acyclic graph.

use super::{Facts, Traits, Variable, risk};
use crate::{bayes::NodeId, program::SiteId};
use petgraph::{
    graph::{DiGraph, NodeIndex, UnGraph},
    visit::{Bfs, Dfs, DfsPostOrder, Reversed, Walker},
};
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, VecDeque};

#[path = "../../datalog/taint.rs"]
mod rules;

ascent::ascent! {
    struct Engine;
    include_source!(rules::taint);
}

/// The derivations of one `Taint` tuple.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Taint {
    pub by_input: bool,
    pub by_flow: Vec<NodeId>,
    /// It really comes from the input.
    is_source: bool,
    /// An index into [`DerivationGraph::origins`].
    origin: u32,
}

/// How a value gets to a site.
pub struct FlowPath<'a> {
    /// Each step's place, such as `parse.c:12`, the last being the site's operand.
    pub origins: Vec<&'a str>,
    /// If false, no path comes from the input, and this is one from the farthest value.
    pub starts_at_input: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct DerivationGraph {
    /// Every premise comes before its conclusions.
    pub(super) taints: Vec<Taint>,
    /// By site: the `Taint` tuples that derive its alarm.
    pub(super) alarms: Vec<Vec<NodeId>>,
    /// By site.
    pub traits: Vec<Traits>,
    origins: Vec<String>,
}

impl DerivationGraph {
    pub fn derive(facts: &Facts) -> Self {
        let traits = risk::derive(facts);
        let mut engine = Engine::default();
        engine.input.extend(facts.inputs.iter().map(|&variable| (variable,)));
        engine.flow.extend(&facts.flows);
        engine.memory.extend(&facts.memory);
        engine.run();
        let (mut flows, mut uses) = (engine.by_flow, engine.by_memory);
        flows.sort_unstable();
        uses.sort_unstable();
        let mut is_input = vec![false; facts.variables.len()];
        for (variable,) in engine.by_input {
            is_input[variable.index()] = true;
        }

        let alarms = vec![Vec::new(); facts.sites.len()];
        let mut graph = Self { taints: Vec::new(), alarms, traits, origins: Vec::new() };
        let mut origins = HashMap::new();
        let mut nodes = vec![None; facts.variables.len()];
        for variable in
            order(&flows, &is_input, &facts.sources, uses.iter().map(|&(variable, _)| variable))
        {
            nodes[variable.index()] = Some(graph.taints.len() as NodeId);
            let (_, place) = facts.variables[variable.index()].split_once('@').unwrap_or_default();
            let origin = *origins.entry(place).or_insert_with(|| {
                graph.origins.push(place.to_owned());
                graph.origins.len() as u32 - 1
            });
            let by_input = is_input[variable.index()];
            graph.taints.push(Taint { by_input, by_flow: Vec::new(), is_source: false, origin });
        }
        for source in facts.sources.iter().filter_map(|source| nodes[source.index()]) {
            graph.taints[source as usize].is_source = true;
        }
        for (from, to) in flows {
            if let (Some(from), Some(to)) = (nodes[from.index()], nodes[to.index()])
                && from < to
            {
                graph.taints[to as usize].by_flow.push(from);
            }
        }
        for (variable, site) in uses {
            graph.alarms[site.index()].extend(nodes[variable.index()]);
        }
        graph
    }

    /// The shortest path from the input.
    pub fn path_to(&self, site: SiteId) -> FlowPath<'_> {
        let mut towards_site: HashMap<NodeId, Option<NodeId>> =
            self.alarms[site.index()].iter().map(|&operand| (operand, None)).collect();
        let mut frontier = VecDeque::from(self.alarms[site.index()].clone());
        let mut start = None;
        while let Some(node) = frontier.pop_front() {
            start = Some(node);
            if self.taints[node as usize].is_source {
                break;
            }
            for &premise in &self.taints[node as usize].by_flow {
                towards_site.entry(premise).or_insert_with(|| {
                    frontier.push_back(premise);
                    Some(node)
                });
            }
        }
        let steps = std::iter::successors(start, |node| towards_site[node]);
        FlowPath {
            origins: steps
                .map(|node| &*self.origins[self.taints[node as usize].origin as usize])
                .collect(),
            starts_at_input: start.is_some_and(|node| self.taints[node as usize].is_source),
        }
    }

    /// The sites that share values with one, the closest relatives first, itself included.
    pub fn relatives(&self, site: SiteId) -> Vec<SiteId> {
        let first_site = self.taints.len() as u32;
        let premises = self.taints.iter().map(|taint| &taint.by_flow).chain(&self.alarms);
        let edges =
            (0u32..).zip(premises).flat_map(|(to, from)| from.iter().map(move |&from| (from, to)));
        let start = first_site + site.0;
        let graph = UnGraph::<(), ()>::from_edges(edges.chain([(start, start)]));
        let nodes = Bfs::new(&graph, start.into()).iter(&graph);
        nodes.filter_map(|node| (node.index() as u32).checked_sub(first_site)).map(SiteId).collect()
    }

    pub fn variable_count(&self) -> usize {
        self.taints.len()
    }

    pub fn flow_count(&self) -> usize {
        self.taints.iter().map(|taint| taint.by_flow.len()).sum()
    }
}

/// The variables that lead to a site, in reverse postorder of a depth-first search from the
/// inputs. Only an edge that closes a cycle runs backwards in that order, and the edge by which
/// the search came never does, so every tuple stays derivable when backward edges are dropped.
///
/// Keeping only derivations that deepen, as Bingo does, would drop every flow, because every
/// variable is an input.
fn order(
    flows: &[(Variable, Variable)],
    is_input: &[bool],
    sources: &[Variable],
    operands: impl Iterator<Item = Variable>,
) -> Vec<Variable> {
    let mut graph = DiGraph::<(), ()>::with_capacity(is_input.len(), flows.len());
    for _ in is_input {
        graph.add_node(());
    }
    graph.extend_with_edges(flows.iter().map(|(from, to)| (from.0, to.0)));

    let mut backwards = Dfs::empty(&graph);
    backwards.stack.extend(operands.map(|operand| NodeIndex::from(operand.0)));
    while backwards.next(Reversed(&graph)).is_some() {}

    // A cycle is cut where the search enters it, so start where data really starts.
    let sorted_sources = std::collections::BTreeSet::from_iter(
        sources.iter().map(|source| NodeIndex::from(source.0)),
    );
    let roots = sorted_sources
        .into_iter()
        .chain(graph.externals(petgraph::Incoming))
        .chain(graph.node_indices());
    let mut search = DfsPostOrder::empty(&graph);
    let mut finished = Vec::new();
    for root in roots.filter(|root| is_input[root.index()]) {
        search.move_to(root);
        while let Some(node) = search.next(&graph) {
            if backwards.discovered.contains(node.index()) {
                finished.push(Variable(node.index() as u32));
            }
        }
    }
    finished.reverse();
    finished
}

#[cfg(test)]
mod tests {
    use super::*;
    use petgraph::algo::has_path_connecting;
    use proptest::prelude::*;

    const VARIABLES: u32 = 9;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn only_edges_on_cycles_go_and_everything_stays_derivable(
            edges in prop::collection::btree_set((0..VARIABLES, 0..VARIABLES), 0..24),
            inputs in prop::collection::btree_set(0..VARIABLES, 1..=VARIABLES as usize),
        ) {
            // Each variable has a site of its own, by which its node can be found.
            let graph = DerivationGraph::derive(&Facts {
                variables: vec![String::new(); VARIABLES as usize],
                sites: (0..VARIABLES).map(|site| site.to_string()).collect(),
                inputs: inputs.iter().copied().map(Variable).collect(),
                flows: edges.iter().map(|&(from, to)| (Variable(from), Variable(to))).collect(),
                memory: (0..VARIABLES).map(|each| (Variable(each), SiteId(each))).collect(),
                ..Facts::default()
            });
            let mut plain = DiGraph::<(), ()>::from_edges([(VARIABLES, VARIABLES)]);
            plain.extend_with_edges(&edges);
            let leads = |from: u32, to: u32| has_path_connecting(&plain, from.into(), to.into(), None);
            let node = |variable: u32| graph.alarms[variable as usize].first().copied();

            for variable in 0..VARIABLES {
                prop_assert_eq!(node(variable).is_some(), inputs.iter().any(|&input| leads(input, variable)));
            }
            for (position, taint) in (0..).zip(&graph.taints) {
                prop_assert!(taint.by_input || !taint.by_flow.is_empty());
                prop_assert!(taint.by_flow.iter().all(|&premise| premise < position));
            }
            for &(from, to) in &edges {
                if let (Some(premise), Some(conclusion)) = (node(from), node(to)) {
                    prop_assert!(graph.taints[conclusion as usize].by_flow.contains(&premise) || leads(to, from));
                }
            }
        }
    }
}
