//! The paper's own algorithm, which `BAYZZER_WITHOUT=all` selects.

use super::simulation::*;
use bayzzer::{program::SiteId, steer::*};
use std::time::Duration;

fn paper() -> Config {
    Config { mechanisms: Mechanisms::default().without_any(), ..Config::default() }
}

fn run_to_exploitation(simulation: &mut Simulation) {
    simulation.run_until(|simulation| simulation.engine.world.stage != Stage::Exploit);
    simulation.run_until(|simulation| simulation.engine.world.stage == Stage::Exploit);
}

#[test]
fn rounds_take_the_top_quarter_and_failures_are_cleared_after_exploration() {
    let mut simulation = Simulation::new(paper(), MILLISECOND);
    run_to_exploitation(&mut simulation);
    assert_eq!(simulation.round(), span(0..10));
    assert_eq!(simulation.round(), span(10..20));
    assert_eq!(simulation.with_evidence(false), span(0..20));

    simulation.engine.triggered(SiteId(3), None);
    run_to_exploitation(&mut simulation);
    assert_eq!(
        (simulation.with_evidence(false), simulation.with_evidence(true)),
        (vec![], vec![3])
    );
    assert_eq!(simulation.round(), [0, 1, 2, 4, 5, 6, 7, 8, 9, 10]);
}

#[test]
fn the_ablation_tries_each_site_once_and_then_explores() {
    let config = Config { negative_feedback: NegativeFeedback::Keep, ..paper() };
    let mut simulation = Simulation::new(config, SECOND / 10);
    simulation.run_for(HOUR);
    assert_eq!(simulation.known.borrow().attempts[..SITES], [1; SITES]);
    simulation.time.clear();
    simulation.run_for(HOUR);
    assert!(simulation.time.is_empty());
}

#[test]
fn no_negative_evidence_comes_before_the_budget_is_spent() {
    // A round of 3 s over 10 seeds; and for a slow program, the floor of 16 mutants.
    for (step, mutants) in [(MILLISECOND, 300.0), (SECOND / 10, 16.0)] {
        let mut simulation = Simulation::new(paper(), step);
        simulation.run_until(|simulation| !simulation.with_evidence(false).is_empty());
        let spent = (simulation.seconds(0, Work::Exploiting) / step.as_secs_f64()).round();
        assert_eq!(simulation.with_evidence(false), [0]);
        assert!((mutants..mutants + 4.0).contains(&spent), "{spent}");
    }
    // Here the stage's time is up first.
    let mut simulation = Simulation::empty(paper(), &[], 1);
    simulation.seed(&[0], 2 * SECOND);
    simulation.run_until(|simulation| simulation.seconds(0, Work::Exploiting) > 0.0);
    simulation.run_until(|simulation| simulation.engine.world.stage != Stage::Exploit);
    assert_eq!(simulation.with_evidence(false), [0_u32; 0]);
}

#[test]
fn the_fastest_seed_is_used_and_unreached_sites_get_no_evidence() {
    let mut simulation = Simulation::empty(paper(), &[], 1);
    simulation.seed(&span(20..28), 5 * MILLISECOND);
    let fastest = simulation.seed(&[20, 21], MILLISECOND);
    simulation.seed(&[20], 3 * MILLISECOND);
    assert_eq!(simulation.round(), [fastest.0]);
    assert_eq!(simulation.with_evidence(false), [20, 21]);
}

#[test]
fn exploration_starts_with_the_seed_nearest_to_an_unreached_function() {
    let mut simulation = Simulation::empty(paper(), &[], 1);
    simulation.seed(&[0], MILLISECOND);
    let nearest = simulation.seed(&[0, 10, 20], MILLISECOND);
    simulation.seed(&[0, 10], MILLISECOND);
    simulation.run_until(|simulation| simulation.time.keys().any(|key| key.1 == Work::Exploring));
    assert!(simulation.seconds(nearest.0, Work::Exploring) > 0.0);
}

#[test]
fn the_papers_lengths_follow_fishfuzz() {
    use Stage::*;
    let mut simulation =
        Simulation::new(Config { lengths: StageLengths::Paper, ..paper() }, SECOND);
    let next_stage = |simulation: &mut Simulation| {
        let (count, began) = (simulation.stages.len(), simulation.stages.last().unwrap().0);
        simulation.run_until(|simulation| simulation.stages.len() > count);
        let (ended, stage): (Duration, _) = simulation.stages[count];
        ((ended - began).as_secs() / 60, stage)
    };
    run_to_exploitation(&mut simulation);
    // Two rounds of 30 minutes.
    assert_eq!(next_stage(&mut simulation), (60, ExploreWithinFunctions));
    assert_eq!(next_stage(&mut simulation), (10, Exploit));

    simulation.run_for(HOUR - 60 * SECOND);
    simulation.engine.triggered(SiteId(39), None);
    assert_eq!(next_stage(&mut simulation), (120, ExploreWithinFunctions));
}
