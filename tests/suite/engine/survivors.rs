//! What the engine hands to AFL++, and what it makes of the answers.

use super::simulation::*;
use bayzzer::steer::*;
use std::collections::BTreeSet;

fn after_a_while() -> Simulation {
    let mut simulation = Simulation::empty(Config::default(), &[], 1);
    simulation.seed(&[0], MILLISECOND);
    simulation.behaviour = parser;
    simulation.run_for(10 * SECOND);
    simulation
}

fn edges(input: &[u8]) -> BTreeSet<usize> {
    parser(input).1.into_iter().map(Feature::edge).collect()
}

#[test]
fn the_inputs_that_add_most_go_first_and_together_have_every_edge() {
    let Simulation { mut engine, .. } = after_a_while();
    let corpus = &engine.world.corpus;
    let all: BTreeSet<_> =
        corpus.common().iter().flat_map(|&id| edges(&corpus[id].bytes)).collect();
    let (mut queued, mut gains) = (edges(&corpus[SeedId(0)].bytes), Vec::new());
    while let Some(survivor) = engine.take_survivor(Queue::Edges) {
        let before = queued.len();
        queued.extend(edges(&survivor.bytes));
        gains.push(queued.len() - before);
        engine.settle(&survivor, Verdict { is_queued: true, has_crashed: false });
    }
    assert_eq!(queued, all);
    assert!(gains.len() > 3 && gains.iter().rev().is_sorted() && !gains.contains(&0), "{gains:?}");
}

#[test]
fn a_crash_is_handed_over_until_afl_has_had_it_too() {
    let mut simulation = after_a_while();
    let mut handed = |has_crashed| {
        let mut places = Vec::new();
        while let Some(survivor) = simulation.engine.take_survivor(Queue::FirstCrashes) {
            simulation.engine.settle(&survivor, Verdict { has_crashed, is_queued: false });
            places.push(survivor.bytes[0]);
        }
        let is_broken = simulation.engine.agreement().is_broken();
        simulation.run_for(100 * SECOND);
        (BTreeSet::from_iter(places), is_broken)
    };
    let (refused, is_broken) = handed(false);
    assert!(refused.len() > 4 && is_broken);
    let confirmed = handed(true).0;
    assert!(confirmed.is_superset(&refused));
    assert!(handed(true).0.is_disjoint(&confirmed));
}

#[test]
fn seeds_are_shrunk_before_they_are_handed_over() {
    // That keeps seeds short too.
    let mechanisms = Mechanisms::default().without(Mechanism::Families);
    let bytes = |shrinks| {
        let mut simulation =
            Simulation::empty(Config { shrinks, mechanisms, ..Config::default() }, &[], 1);
        simulation.seed(&[0], MILLISECOND);
        simulation.behaviour = parser;
        simulation.run_for(30 * SECOND);
        let is_find = |survivor: &Survivor| matches!(survivor.claim, Claim::Features { .. });
        let finds = simulation.engine.stop().into_iter().filter(is_find);
        let lengths: Vec<_> = finds.map(|survivor| survivor.bytes.len()).collect();
        lengths.iter().sum::<usize>() / lengths.len()
    };
    let [shrunk, whole] = [true, false].map(bytes);
    assert!(2 * shrunk < whole, "{shrunk} {whole}");
}
