//! Belief propagation against exact answers, and at the extremes.

use crate::support::*;
use bayzzer::{
    analysis::{DerivationGraph, Effort, Facts, Rules, SiteNetwork, Variable},
    bayes::{Engine, Inference, Link, Network, NodeId, infer, infer_until},
    program::SiteId,
};
use proptest::prelude::*;
use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    process::Command,
};

#[test]
fn the_reference_cases_are_within_their_tolerances() {
    let folders = fs::read_dir(root().join("tests/data/inference"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let cases: Vec<_> = folders.filter(|path| path.is_dir()).collect();
    assert_eq!(cases.len(), 9);
    for case in cases {
        let mut rank = Command::new(env!("CARGO_BIN_EXE_bayzzer"));
        let rows = rank
            .args("rank --facts . --model paper --evidence evidence.tsv --json".split(' '))
            .current_dir(&case)
            .json();
        assert!(items(&rows).is_sorted_by_key(|row| -row["probability"].as_f64().unwrap()));
        let expected = fs::read_to_string(case.join("expected.tsv")).unwrap();
        assert_eq!(items(&rows).len(), expected.lines().count());
        for line in expected.lines() {
            let [site, exact, tolerance] = line.split('\t').collect::<Vec<_>>()[..] else {
                panic!("{line}")
            };
            let found = items(&rows).iter().find(|row| row["site"] == site).unwrap()["probability"]
                .as_f64()
                .unwrap();
            let error = (found - exact.parse::<f64>().unwrap()).abs();
            assert!(
                error <= tolerance.parse().unwrap(),
                "{case:?}: {site} is {found}, not {exact}"
            );
        }
    }
}

/// A node's leak, and its parents with their links' probabilities.
type Node = (f64, Vec<(NodeId, f64)>);
type Nodes = Vec<Node>;

fn network(nodes: &Nodes) -> Network {
    let mut network = Network::default();
    for (leak, parents) in nodes {
        network.add_node(
            *leak,
            parents.iter().map(|&(parent, probability)| Link { parent, probability }),
        );
    }
    network
}

fn run(nodes: &Nodes, evidence: &[(NodeId, bool)]) -> Inference {
    let inference = infer(&network(nodes), evidence);
    assert!(inference.probabilities.iter().all(|probability| (0.0..=1.0).contains(probability)));
    inference
}

/// Sums over every assignment. None if the evidence is impossible.
fn enumerate(nodes: &Nodes, evidence: &[(NodeId, bool)]) -> Option<Vec<f64>> {
    let (mut total, mut sums) = (0.0, vec![0.0; nodes.len()]);
    for world in 0..1u32 << nodes.len() {
        let holds = |node: NodeId| world >> node & 1 == 1;
        if evidence.iter().any(|&(node, value)| holds(node) != value) {
            continue;
        }
        let chance = |(node, (leak, parents)): (NodeId, &Node)| {
            let links =
                parents.iter().filter(|(parent, _)| holds(*parent)).map(|(_, link)| 1.0 - link);
            let quiet = (1.0 - leak) * links.product::<f64>();
            if holds(node) { 1.0 - quiet } else { quiet }
        };
        let weight: f64 = (0..).zip(nodes).map(chance).product();
        total += weight;
        (0..).zip(&mut sums).filter(|(node, _)| holds(*node)).for_each(|(_, sum)| *sum += weight);
    }
    (total > 0.0).then(|| sums.iter().map(|sum| sum / total).collect())
}

fn random_network(
    seed: u64,
    leak: impl Fn(&mut fastrand::Rng) -> f64,
    cycles: bool,
) -> (Nodes, Vec<(NodeId, bool)>) {
    let mut random = fastrand::Rng::with_seed(seed);
    let count = random.u32(2..12);
    let mut component: Vec<NodeId> = (0..count).collect();
    let mut nodes = Nodes::new();
    for node in 0..count {
        let mut parents = Vec::new();
        for parent in 0..node {
            let (own, other) = (component[node as usize], component[parent as usize]);
            if (cycles || own != other) && random.u8(..3) == 0 {
                parents.push((parent, 0.05 + 0.9 * random.f64()));
                component.iter_mut().filter(|each| **each == other).for_each(|each| *each = own);
            }
        }
        nodes.push((leak(&mut random), parents));
    }
    (
        nodes,
        (0..count)
            .filter_map(|node| {
                [Some((node, true)), Some((node, false)), None, None, None, None][random.usize(..6)]
            })
            .collect(),
    )
}

fn largest_error(found: &Inference, exact: &[f64]) -> f64 {
    found
        .probabilities
        .iter()
        .zip(exact)
        .map(|(found, exact)| (found - exact).abs())
        .fold(0.0, f64::max)
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn polytrees_agree_with_enumeration(seed: u64) {
        let (nodes, evidence) = random_network(seed, |random| if random.bool() { 0.0 } else { random.f64() }, false);
        let found = run(&nodes, &evidence);
        if let Some(exact) = enumerate(&nodes, &evidence) {
            prop_assert!(found.converged);
            prop_assert!(largest_error(&found, &exact) < 1e-5, "{:?} is not {:?}", found, exact);
        }
    }

    #[test]
    fn loopy_networks_with_the_papers_leak_come_close(seed: u64) {
        let (nodes, evidence) = random_network(seed, |_| 0.9, true);
        let found = run(&nodes, &evidence);
        prop_assert!(found.converged);
        prop_assert!(largest_error(&found, &enumerate(&nodes, &evidence).unwrap()) < 0.03);
    }

    #[test]
    fn any_network_stays_finite(seed: u64) {
        let (nodes, evidence) = random_network(seed, |random| [0.0, 0.0, 1e-300, 1.0][random.usize(..4)], true);
        let found = run(&nodes, &evidence);
        for (node, value) in evidence {
            prop_assert_eq!(found.probabilities[node as usize], f64::from(u8::from(value)));
        }
    }
}

#[test]
fn contradictory_evidence_leaves_the_rest_alone() {
    // The only cause of node 1 is false, yet it is true.
    let nodes = vec![(0.9, vec![]), (0.0, vec![(0, 0.9)]), (0.0, vec![(1, 0.9)]), (0.3, vec![])];
    let found = run(&nodes, &[(0, false), (1, true)]);
    assert!(largest_error(&found, &[0.0, 1.0, 0.9, 0.3]) < 1e-6, "{found:?}");
}

#[test]
fn huge_degrees_are_exact() {
    const DEGREE: NodeId = 200_000;
    // One true child outweighs any number of false ones, since only the root can explain it.
    let mut fan_out = vec![(0.9, vec![])];
    fan_out.extend((0..DEGREE).map(|_| (0.0, vec![(0, 0.9)])));
    let mut evidence: Vec<_> = (3..=DEGREE).map(|child| (child, false)).collect();
    assert!(run(&fan_out, &evidence).probabilities[1] < 1e-9);
    evidence.push((2, true));
    assert!((run(&fan_out, &evidence).probabilities[1] - 0.9).abs() < 1e-6);

    let mut fan_in: Nodes = vec![(0.9, vec![]); DEGREE as usize];
    fan_in.push((0.0, (0..DEGREE).map(|parent| (parent, 0.9)).collect()));
    assert!((run(&fan_in, &[(DEGREE, false)]).probabilities[0] - 0.09 / 0.19).abs() < 1e-6);
    assert!((run(&fan_in, &[(DEGREE, true)]).probabilities[0] - 0.9).abs() < 1e-6);
}

#[test]
fn a_million_node_chain_goes_through_datalog_and_inference() {
    const LENGTH: u32 = 1_000_000;
    let graph = DerivationGraph::derive(&Facts {
        variables: vec![String::new(); LENGTH as usize],
        sites: vec!["middle".into(), "end".into()],
        inputs: vec![Variable(0)],
        // The last flow closes a cycle.
        flows: (0..LENGTH).map(|from| (Variable(from), Variable((from + 1) % LENGTH))).collect(),
        memory: vec![(Variable(LENGTH / 2), SiteId(0)), (Variable(LENGTH - 1), SiteId(1))],
        ..Facts::default()
    });
    assert_eq!(graph.flow_count(), LENGTH as usize - 1);
    let network = SiteNetwork::new(&graph, &[], &Rules::PAPER);
    assert!(
        network.rank(vec![None, None], |_| Effort::default(), || false).probabilities[0] < 1e-100
    );
    let ranking = network.rank(vec![None, Some(true)], |_| Effort::default(), || false);
    assert!(ranking.converged && (ranking.probabilities[0] - 0.9).abs() < 1e-6, "{ranking:?}");
}

#[test]
fn rank_says_when_inference_has_not_converged() {
    let workspace = Workspace::new();
    let flows = "0 1,0 2,0 3,0 5,1 2,1 3,1 4,2 3,2 4,2 5,3 5";
    let evidence = "a false,b false,c false,d false,e true,f false";
    let files = [
        ("Input.facts", "0"),
        ("Flow.facts", flows),
        ("Memory.facts", "0 a,1 b,3 c,0 d,4 e,5 f,2 g"),
        ("evidence", evidence),
    ];
    for (name, rows) in files {
        workspace.write(name, rows.replace(' ', "\t").replace(',', "\n"));
    }
    let output = workspace
        .command("bayzzer rank --facts . --model paper --evidence evidence --json")
        .output()
        .unwrap();
    assert_contains(&String::from_utf8_lossy(&output.stderr), &["did not converge"]);
    let rows: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(rows[1]["site"], "g");
    assert!((0.01..0.9).contains(&rows[1]["probability"].as_f64().unwrap()));
}

/// Changes the evidence a few times, and compares the engine with the plain sweep after each.
fn assert_engine_follows(
    nodes: &Nodes,
    sites: std::ops::Range<NodeId>,
    random: &mut fastrand::Rng,
) {
    let network = network(nodes);
    let mut engine = Engine::new(&network);
    let mut seen = BTreeMap::new();
    for changes in [sites.len(), 1, 1, sites.len() / 2] {
        for _ in 0..changes {
            let likelihood = [0.0, 0.0, 0.0, 1.0, 50.0, f64::INFINITY][random.usize(..6)];
            let site = random.u32(sites.clone());
            seen.insert(site, likelihood);
            engine.observe(site, likelihood);
        }
        let (soft, hard): (Vec<_>, Vec<_>) =
            seen.iter().partition(|(_, likelihood)| likelihood.is_normal());
        let hard: Vec<_> =
            hard.into_iter().map(|(&site, &likelihood)| (site, likelihood > 0.0)).collect();
        let soft: Vec<_> =
            soft.into_iter().map(|(&site, likelihood)| (site, likelihood.ln())).collect();
        let plain = infer_until(&network, &hard, &soft, || false);
        assert!(engine.settle(|| false) && plain.converged);
        // What the plugin falls back on.
        let again = infer_until(&engine.network(), &hard, &soft, || false);
        assert_eq!(again.probabilities, plain.probabilities);
        for (node, expected) in (0..).zip(plain.probabilities) {
            assert!(
                (engine.belief(node) - expected).abs() < 1e-4,
                "{node}: {} {expected}",
                engine.belief(node)
            );
        }
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn the_engine_agrees_with_the_plain_sweep(seed: u64) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut nodes = Nodes::new();
        for node in 0..90u32 {
            let parents = BTreeSet::from_iter((0..random.u32(1..4).min(node)).map(|_| random.u32(..node.min(60))));
            nodes.push((if node < 60 { 0.9 } else { 0.0 }, parents.into_iter().map(|parent| (parent, 0.9)).collect()));
        }
        assert_engine_follows(&nodes, 60..90, &mut random);
    }
}

#[test]
fn the_engine_survives_a_hub_whose_products_underflow() {
    let mut nodes: Nodes = vec![(0.9, vec![]); 2000];
    nodes.push((0.9, (0..2000).map(|parent| (parent, 0.9)).collect()));
    nodes.extend(vec![(0.0, vec![(2000, 0.9)]); 6000]);
    assert_engine_follows(&nodes, 2001..8001, &mut fastrand::Rng::with_seed(1));
}

#[test]
fn the_engine_settles_when_triggers_explain_each_other_away() {
    let unequal_causes = (2..=6).map(|triggers| (triggers, 0.04, 0.5));
    // These swing even on steps below the engine's tolerance.
    let equal_causes = (6..=13).map(|triggers| (triggers, 0.05, 0.9));
    for (triggers, second_cause, link) in unequal_causes.chain(equal_causes) {
        let mut nodes: Nodes = vec![(0.05, vec![]), (second_cause, vec![])];
        nodes.extend(vec![(1e-3, vec![(0, link), (1, link)]); triggers]);
        let (network, sweeps) = (network(&nodes), std::cell::Cell::new(0));
        let evidence: Vec<_> = (2..).take(triggers).map(|site| (site, true)).collect();
        let mut engine = Engine::new(&network);
        evidence.iter().for_each(|&(site, _)| engine.observe(site, f64::INFINITY));
        assert!(engine.settle(|| sweeps.replace(sweeps.get() + 1) == 100), "{triggers}");
        let plain = infer_until(&network, &evidence, &[], || false);
        assert!((engine.belief(0) - plain.probabilities[0]).abs() < 1e-4, "{triggers}");
    }
}
