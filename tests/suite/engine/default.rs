//! The tasks as they are shipped.

use super::simulation::*;
use bayzzer::{program::SiteId, steer::*};

fn usual() -> Simulation {
    Simulation::new(Config::default(), MILLISECOND)
}

fn under(policy: Policy) -> Config {
    Config { policy, ..Config::default() }
}

#[test]
fn a_seeded_campaign_repeats_exactly() {
    let campaign = |random_seed| {
        let mut simulation = Simulation::empty(Config::default(), &[3], random_seed);
        (0..8).for_each(|site| _ = simulation.seed(&[site], MILLISECOND));
        simulation.behaviour = parser;
        simulation.run_for(4 * SECOND);
        simulation.engine.triggered(SiteId(2), Some(b"\xf0 a trigger"));
        simulation.run_for(4 * SECOND);
        let Simulation { mut engine, digest, .. } = simulation;
        (digest.digest(), engine.stop(), engine.tally)
    };
    let first = campaign(1);
    assert!(first == campaign(1) && first.0 != campaign(2).0);
    for work in
        [Work::Exploring, Work::Exploiting, Work::Shrinking, Work::Rerunning, Work::Relatives]
    {
        assert!(first.2.by_task[&work].executions > 0, "{work}");
    }
}

#[test]
fn failures_are_cleared_every_few_rounds_and_triggers_are_not() {
    let mut simulation = usual();
    simulation.round();
    assert_eq!(simulation.with_evidence(false), span(0..10));
    simulation.engine.triggered(SiteId(3), None);
    simulation.round();
    assert_eq!(simulation.with_evidence(false), [span(0..3), span(4..20)].concat());
    simulation.round();
    assert_eq!(
        (simulation.with_evidence(false), simulation.with_evidence(true)),
        (vec![], vec![3])
    );
    simulation.round();
    // Site 10 is a target again, but its seed has had so much time that it gets none.
    assert_eq!(simulation.with_evidence(false), [span(0..3), span(4..10)].concat());
}

#[test]
fn a_round_that_is_cut_short_or_gives_a_target_few_mutants_teaches_nothing() {
    let mut simulation = usual();
    simulation.run_for(2 * SECOND);
    simulation.engine.stop();
    assert!(simulation.seconds(0, Work::Exploiting) > 0.0);
    assert_eq!(simulation.with_evidence(false), [0_u32; 0]);

    let mut slow = Simulation::new(Config::default(), SECOND / 5);
    slow.run_for(10 * SECOND);
    slow.round();
    assert_eq!(slow.with_evidence(false), [0_u32; 0]);
}

#[test]
fn every_seed_through_a_target_has_turns_and_unreached_sites_get_no_evidence() {
    let mut simulation = Simulation::empty(Config::default(), &[], 1);
    for blocks in [span(20..28), vec![20], vec![21, 27]] {
        simulation.seed(&blocks, MILLISECOND);
    }
    (0..12).for_each(|_| _ = simulation.seed(&[27], MILLISECOND));
    assert_eq!(simulation.round(), [0, 1, 2]);
    assert_eq!(simulation.with_evidence(false), [20, 21]);
    let executions = simulation.known.borrow().executions;
    assert!(executions[20] > executions[22] && executions[22] > 0 && executions[0] == 0);
}

#[test]
fn fuzzing_goes_on_while_inference_runs() {
    let mut simulation = usual();
    simulation.round();
    simulation.known.borrow_mut().is_inferring = true;
    simulation.time.clear();
    simulation.run_for(10 * SECOND);
    assert!(simulation.time.values().sum::<std::time::Duration>() >= 10 * SECOND);
    assert_eq!(simulation.engine.world.rounds, 1);
}

#[test]
fn fishfuzz_takes_the_least_executed_fifth_and_random_varies() {
    let mut simulation = Simulation::empty(under(Policy::FishFuzz), &[], 1);
    (0..8).for_each(|_| _ = simulation.seed(&span(0..8), MILLISECOND));
    simulation.seed(&span(0..10), MILLISECOND);
    simulation.round();
    let before = simulation.known.borrow().attempts;
    simulation.round();
    let after = simulation.known.borrow().attempts;
    assert_eq!(Vec::from_iter((0..SITES).filter(|&site| after[site] > before[site])), [8, 9]);

    let mut random = Simulation::new(under(Policy::Random), MILLISECOND);
    let first = random.round();
    assert!(first.len() == 10 && first != span(0..10) && first != random.round());
    assert_eq!(random.with_evidence(false), [0_u32; 0]);
}

#[test]
fn rounds_grow_with_the_campaign() {
    let mut simulation = usual();
    simulation.run_for(60 * SECOND);
    assert!((15..=20).contains(&simulation.engine.world.rounds));

    let mut week = Simulation::new(Config::default(), 5 * SECOND);
    week.run_for(7 * 24 * HOUR);
    assert!((300..450).contains(&week.engine.world.rounds), "{}", week.engine.world.rounds);
}

#[test]
fn time_follows_the_probabilities_and_a_triggered_site_gets_no_more() {
    let mut simulation = usual();
    simulation.run_for(2 * SECOND);
    let all = |simulation: &Simulation, seed| {
        simulation.seconds(seed, Work::Exploiting) + simulation.seconds(seed, Work::Exploring)
    };
    assert!((1.7..2.3).contains(&(all(&simulation, 0) / all(&simulation, 1))));
    simulation.engine.triggered(SiteId(0), None);
    assert_eq!(simulation.round()[0], 1);
}

#[test]
fn a_new_seed_through_a_target_is_used_in_the_same_round() {
    let mut simulation = usual();
    simulation.run_for(2 * SECOND);
    let seed = simulation.seed(&[0], MILLISECOND);
    assert!(simulation.round().contains(&seed.0));
}

#[test]
fn the_control_gives_seeds_equal_time_whatever_their_speed() {
    let mut simulation = Simulation::empty(under(Policy::Newest), &[], 1);
    for (site, step) in [(0, 1), (39, 1), (1, 4)] {
        simulation.seed(&[site], step * MILLISECOND);
    }
    simulation.run_for(21 * SECOND);
    let seconds = [0, 1, 2].map(|seed| simulation.seconds(seed, Work::Exploring).round());
    assert_eq!(seconds, [7.0; 3]);
}

#[test]
fn findings_that_bring_nothing_fall_to_a_quarter_of_the_time() {
    let mut simulation = Simulation::empty(Config::default(), &[39], 1);
    (0..SITES as u32).for_each(|site| _ = simulation.seed(&[site], MILLISECOND));
    let mut share_in = |seconds: u32| {
        simulation.time.clear();
        simulation.run_for(seconds * SECOND);
        (simulation.seconds(39, Work::Exploiting) + simulation.seconds(39, Work::Varying))
            / f64::from(seconds)
    };
    let shares = [10, 60, 200].map(&mut share_in);
    assert!(shares[0] > 0.5 && (0.24..0.26).contains(&shares[2]), "{shares:?}");
}

#[test]
fn a_given_seed_has_the_time_of_many_others_and_a_large_given_corpus_starves_none() {
    let ratio = |given: usize| {
        let mut simulation = Simulation::empty(under(Policy::Newest), &[], 1);
        for number in 0..=given {
            let seed = simulation.seed(&[0], MILLISECOND / 10);
            simulation.engine.world.corpus[seed].is_given = number > 0;
        }
        simulation.run_for(60 * SECOND);
        simulation.seconds(1, Work::Exploring) / simulation.seconds(0, Work::Exploring)
    };
    let (few, many) = (ratio(2), ratio(960));
    assert!((100.0..140.0).contains(&few) && (1.2..1.8).contains(&many), "{few} {many}");
}

#[test]
fn the_count_of_a_flagged_sites_executions_is_near_the_truth() {
    let mut simulation = Simulation::empty(Config::default(), &[39], 1);
    (0..SITES as u32).for_each(|site| _ = simulation.seed(&[site], MILLISECOND / 100));
    simulation.run_for(SECOND);
    simulation.engine.stop();
    let ran = 1e5
        * [Work::Exploiting, Work::Exploring, Work::Varying]
            .map(|work| simulation.seconds(39, work))
            .iter()
            .sum::<f64>();
    let counted = simulation.known.borrow().executions[39] as f64;
    assert!((0.8..1.25).contains(&(counted / ran)), "{counted} of {ran}");
}
