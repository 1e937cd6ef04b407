//! The paper's own algorithm, which `BAYZZER_WITHOUT=all` selects.

use super::simulation::*;
use bayzzer::{
    program::SiteId,
    schedule::{Config, Mechanisms, NegativeFeedback, SeedId, Stage, StageLengths},
};

fn paper() -> Config {
    Config { mechanisms: Mechanisms::NONE, ..Config::default() }
}

fn quick() -> Simulation {
    Simulation::new(paper(), SECOND / 1000)
}

#[test]
fn rounds_take_the_top_quarter_and_failures_are_cleared_after_exploration() {
    let mut simulation = quick();
    simulation.run_to_exploitation();
    assert_eq!(simulation.round(), span(0..10));
    assert_eq!(simulation.scheduler.knowledge().inferred[9], Some(false));
    assert_eq!(simulation.round(), span(10..20));
    assert_eq!(simulation.with_evidence(false), span(0..20));

    simulation.scheduler.triggered(SiteId(3), simulation.now);
    simulation.run_to_exploitation();
    assert_eq!(
        (simulation.with_evidence(false), simulation.with_evidence(true)),
        (vec![], vec![3])
    );
    assert_eq!(
        simulation.scheduler.knowledge().inferred,
        simulation.scheduler.knowledge().evidence
    );
    assert_eq!(simulation.round(), [0, 1, 2, 4, 5, 6, 7, 8, 9, 10]);
}

#[test]
fn the_ablation_tries_each_site_once_and_then_explores() {
    let mut simulation = Simulation::new(
        Config { negative_feedback: NegativeFeedback::Keep, ..paper() },
        SECOND / 10,
    );
    simulation.run_for(HOUR);
    assert!(simulation.scheduler.knowledge().attempts.iter().all(|&attempts| attempts == 1));
    simulation.mutants.fill(0);
    simulation.run_for(DAY);
    assert_eq!(simulation.mutants.iter().sum::<u32>(), 0);
}

#[test]
fn no_negative_evidence_comes_before_the_budget_is_spent() {
    // A round of 3 s over 10 seeds; and for a slow program, the floor of 16 mutants.
    for (step, mutants) in [(SECOND / 1000, 300), (SECOND / 10, 16)] {
        let mut simulation = Simulation::new(paper(), step);
        simulation.run_to_exploitation();
        simulation.run_until(|simulation| !simulation.with_evidence(false).is_empty());
        assert_eq!((simulation.with_evidence(false), simulation.mutants[0]), (vec![0], mutants));
    }
    // Here the stage's time is up first.
    let mut simulation = Simulation::new(paper(), 2 * SECOND);
    simulation.run_to_exploitation();
    simulation.run_until(|simulation| simulation.scheduler.stage() != Stage::Exploit);
    assert!(simulation.mutants[0] > 0 && simulation.with_evidence(false).is_empty());
}

#[test]
fn the_fastest_seed_is_used_and_unreached_sites_get_no_evidence() {
    let mut simulation = Simulation::empty(paper(), SECOND / 1000, ByNumber::default());
    simulation.seed(&[0], &span(20..28), 500);
    let fastest = simulation.seed(&[0], &[20, 21], 100);
    simulation.seed(&[0], &[20], 300);
    simulation.run_to_exploitation();
    assert_eq!(simulation.round(), [fastest.0]);
    assert_eq!(simulation.with_evidence(false), [20, 21]);
}

#[test]
fn a_lost_seed_costs_its_targets_nothing() {
    let mut simulation = quick();
    simulation.run_to_exploitation();
    simulation.run_until(|simulation| simulation.mutants[0] > 0);
    simulation.scheduler.lost(SeedId(0));
    assert_eq!(simulation.round(), span(1..10));
    assert_eq!(simulation.with_evidence(false), span(1..10));
}

#[test]
fn a_seed_whose_turn_was_taken_gets_it_back() {
    let mut simulation = quick();
    simulation.seed(&[0, 1, 2], &[], 100);
    simulation.run_to_exploitation();
    let displaced = simulation.seed(&[0], &[], 100);
    simulation.scheduler.accepts(displaced);
    simulation.run_until(|simulation| simulation.scheduler.stage() != Stage::Exploit);
    assert_eq!(simulation.mutants[displaced.index()], 0);
    simulation.run_for(2 * SECOND);
    assert!(simulation.mutants[displaced.index()] > 200);
}

#[test]
fn the_papers_lengths_follow_fishfuzz() {
    use Stage::*;
    let mut simulation =
        Simulation::new(Config { lengths: StageLengths::Paper, ..paper() }, SECOND);
    let next_stage = |simulation: &mut Simulation, busy: bool| {
        let (count, began) = (simulation.stages.len(), simulation.stages.last().unwrap().0);
        while simulation.stages.len() == count {
            if busy {
                // Unfuzzed seeds keep the stage from running dry.
                simulation.seed(&[0], &[], 100);
            }
            simulation.run_for(SECOND);
        }
        let (ended, stage) = simulation.stages[count];
        ((ended - began).as_secs() / 60, stage)
    };
    assert_eq!(next_stage(&mut simulation, true), (30, Exploit));
    // Two rounds of 30 minutes, and AFL++'s eighth on top.
    assert_eq!(next_stage(&mut simulation, false), (68, ExploreWithinFunctions));
    assert_eq!(next_stage(&mut simulation, false), (10, Exploit));

    simulation.run_for(HOUR);
    simulation.scheduler.triggered(SiteId(39), simulation.now);
    assert!(next_stage(&mut simulation, false).0 > 120);

    simulation.seed(&[0, 1], &[], 100);
    assert_eq!(next_stage(&mut simulation, false), (0, ExploreBetweenFunctions));
}
