//! The default settings.

use super::simulation::*;
use bayzzer::{
    findings::Flag,
    program::{Block, BlockId, Callee, ControlFlow, FileId, FunctionId, SiteId},
    schedule::{
        Config, Execution, Find, Mechanism, Mechanisms, SeedId, Spender, Stage, policy::PolicyName,
    },
};
use std::time::Duration;

fn with_policy(policy: PolicyName) -> Simulation {
    Simulation::new(Config { policy, ..Config::default() }, SECOND / 10_000)
}

#[test]
fn failures_are_cleared_after_exploration_and_triggers_are_not() {
    let mut simulation = with_policy(PolicyName::Bayes);
    simulation.run_to_exploitation();
    simulation.round();
    assert_eq!(simulation.scheduler.knowledge().inferred[9], Some(false));
    simulation.scheduler.triggered(SiteId(3), simulation.now);
    simulation.run_to_exploitation();
    assert_eq!(
        (simulation.with_evidence(false), simulation.with_evidence(true)),
        (vec![], vec![3])
    );
    assert_eq!(simulation.round(), [0, 1, 2, 4, 5, 6, 7, 8, 9, 10]);
}

#[test]
fn a_round_that_is_cut_short_or_gives_a_target_few_mutants_teaches_nothing() {
    let mut stopped = with_policy(PolicyName::Bayes);
    stopped.run_to_exploitation();
    stopped.run_for(SECOND);
    stopped.scheduler.stop();
    assert!(stopped.mutants[0] > 100 && stopped.with_evidence(false).is_empty());

    let mut slow = Simulation::new(Config::default(), SECOND / 5);
    slow.run_to_exploitation();
    assert!(!slow.round().is_empty() && slow.with_evidence(false).is_empty());
}

#[test]
fn every_seed_through_a_target_has_turns_and_unreached_sites_get_no_evidence() {
    let mut simulation = Simulation::empty(Config::default(), SECOND / 1000, ByNumber::default());
    for (sites, micros) in [(span(20..28), 400), (vec![20, 21], 100), (vec![27], 100)] {
        simulation.seed(&[0], &sites, micros);
    }
    simulation.run_to_exploitation();
    assert_eq!(simulation.round(), [0, 1]);
    assert!(simulation.mutants[1] > simulation.mutants[0], "the faster has more");
    assert_eq!(simulation.with_evidence(false), [20, 21]);
}

#[test]
fn a_lost_seed_costs_its_targets_nothing() {
    let mut simulation = with_policy(PolicyName::Bayes);
    simulation.run_to_exploitation();
    simulation.run_until(|simulation| simulation.mutants[0] > 0);
    simulation.scheduler.lost(SeedId(0));
    assert_eq!(simulation.round(), span(1..10));
    assert_eq!(simulation.with_evidence(false), span(1..10));
}

#[test]
fn fuzzing_goes_on_while_inference_runs() {
    let mut simulation = Simulation::empty(
        Config::default(),
        SECOND / 1000,
        ByNumber { delay: 10, ..ByNumber::default() },
    );
    (0..SITES).for_each(|site| _ = simulation.seed(&[0], &[site], 100));
    simulation.run_to_exploitation();
    simulation.round();
    assert!((0..100).all(|_| simulation.execute().is_none()));
    assert_eq!(simulation.round(), span(0..10));
}

#[test]
fn exploration_starts_with_the_seed_nearest_to_an_unreached_function() {
    let mut simulation = Simulation::empty(Config::default(), SECOND / 10_000, ByNumber::default());
    simulation.seed(&[0], &[0], 1);
    let far = simulation.seed(&[0], &[0], 2);
    let near = simulation.seed(&[0, 1], &[0], 900);
    let mut order: Vec<_> = (0..2000).filter_map(|_| simulation.execute()).collect();
    order.dedup();
    assert_eq!(order[0], near);
    assert!(order.contains(&far));
}

#[test]
fn fishfuzz_takes_the_least_executed_fifth_and_random_varies() {
    let mut fishfuzz = with_policy(PolicyName::FishFuzz);
    for most in 1..SITES {
        fishfuzz.scheduler.sampled(&(0..most).map(SiteId).collect::<Vec<_>>(), 1);
    }
    fishfuzz.run_to_exploitation();
    assert_eq!(fishfuzz.round(), span(32..40));

    let mut random = with_policy(PolicyName::Random);
    random.run_to_exploitation();
    let (first, second) = (random.round(), random.round());
    assert!(first.len() == 10 && second.len() == 10 && first != second && first != span(0..10));
    assert!(fishfuzz.with_evidence(false).is_empty() && random.with_evidence(false).is_empty());
}

#[test]
fn afl_keeps_a_share_and_is_never_refused_for_ever() {
    let mut simulation = with_policy(PolicyName::Bayes);
    simulation.run_to_exploitation();
    let own = (0..800).filter(|_| simulation.execute().is_none()).count();
    assert!((45..=55).contains(&own), "{own}");
    let other = SeedId(SITES - 1);
    assert!(simulation.scheduler.accepts(other));

    // As a long deterministic stage does.
    (0..1000).for_each(|_| {
        simulation.scheduler.executed(Execution { time: simulation.step, ..Execution::default() })
    });
    simulation.scheduler.accept(SeedId(5));
    simulation.scheduler.began_havoc();
    assert!(simulation.scheduler.accepts(SeedId(5)), "it would go straight to havoc");
    assert_eq!((0..1000).take_while(|_| !simulation.scheduler.accepts(other)).count(), 64);
}

#[test]
fn an_entry_that_is_slow_to_trim_waits_until_the_campaign_is_older() {
    let mut simulation = with_policy(PolicyName::Bayes);
    simulation.run_to_exploitation();
    let slow = simulation.seed(&[0], &[0], 400_000);
    simulation.execute();
    assert!(!simulation.scheduler.accepts(slow) && simulation.scheduler.accepts(SeedId(1)));
    simulation.now += HOUR;
    simulation.run_to_exploitation();
    (0..20_000).for_each(|_| _ = simulation.execute());
    assert!(simulation.scheduler.accepts(slow));
}

#[test]
fn the_first_minute_has_several_rounds_even_with_constant_progress() {
    let mut simulation = Simulation::empty(Config::default(), SECOND / 1000, ByNumber::default());
    for site in 0..SITES {
        simulation.seed(&[0], &[site], 100);
        for _ in 0..15 {
            simulation.seed(&[0], &[], 100);
            simulation.run_for(SECOND / 10);
        }
    }
    assert_eq!(simulation.now, MINUTE);
    assert!(simulation.scheduler.rounds() >= 4, "{:?}", simulation.stages);
}

#[test]
fn a_week_does_not_thrash() {
    let mut simulation = Simulation::new(Config::default(), SECOND);
    simulation.run_for(DAY);
    let (first_day, rounds) = (simulation.stages.len(), simulation.scheduler.rounds());
    simulation.run_for(6 * DAY);
    let later = &simulation.stages[first_day..];
    let lengths = later.windows(2).map(|pair| (pair[0].1, pair[1].0 - pair[0].0));
    assert!(lengths.clone().all(|(_, length)| (40 * MINUTE..=2 * HOUR).contains(&length)));
    let exploiting: Duration =
        lengths.filter(|(stage, _)| *stage == Stage::Exploit).map(|(_, length)| length).sum();
    assert!((3 * DAY..4 * DAY + DAY / 2).contains(&exploiting), "{exploiting:?}");
    assert!(simulation.scheduler.rounds() - rounds > 100);
}

#[test]
fn time_follows_the_probabilities_and_a_triggered_site_gets_no_more() {
    let mut simulation = with_policy(PolicyName::Bayes);
    simulation.run_to_exploitation();
    assert_eq!(simulation.round(), span(0..10));
    assert!(simulation.mutants[..10].is_sorted_by(|left, right| left > right));
    assert_eq!(simulation.with_evidence(false), span(0..10));

    simulation.execute();
    simulation.scheduler.triggered(SiteId(1), simulation.now);
    simulation.run_for(SECOND / 100);
    let again = simulation.round();
    assert!(again.contains(&0) && !again.contains(&1), "a failure rules nothing out: {again:?}");
}

#[test]
fn a_new_seed_through_a_target_is_used_in_the_same_round() {
    let mut simulation = with_policy(PolicyName::Bayes);
    simulation.run_to_exploitation();
    simulation.run_for(SECOND);
    let [useful, useless] = [5, 39].map(|site| simulation.seed(&[0], &[site], 900));
    simulation.run_for(SECOND / 50);
    assert!(simulation.mutants[useful.index()] > 64 && simulation.mutants[useless.index()] == 0);
}

#[test]
fn the_control_treats_all_seeds_alike_except_for_their_crashes() {
    let mut simulation = with_policy(PolicyName::Newest);
    simulation.crashing = Some(SeedId(7));
    simulation.run_for(MINUTE);
    let crashing = simulation.mutants.remove(7);
    let (least, most) =
        (simulation.mutants.iter().min().unwrap(), simulation.mutants.iter().max().unwrap());
    assert!(
        most - least <= 128 && (least / 5..least / 3).contains(&crashing),
        "{least} {most} {crashing}"
    );
    assert_eq!(simulation.scheduler.rounds(), 0);
}

#[test]
fn afl_gets_most_of_the_time_while_all_finds_are_its_own() {
    let own_share = |mechanisms| {
        let mut simulation =
            Simulation::new(Config { mechanisms, ..Config::default() }, SECOND / 1000);
        let mut own = 0;
        for _ in 0..120_000 {
            if simulation.execute().is_none() {
                own += 1;
                if own % 20 == 0 {
                    simulation.scheduler.found(Spender::Afl, None, Find::Site);
                }
            }
        }
        f64::from(own) / 120_000.0
    };
    assert!(own_share(Mechanisms::default()) > 0.8);
    assert!(own_share(Mechanisms::default().without(Mechanism::Yields)) < 0.25);
}

#[test]
fn samples_become_effort_only_for_sites_that_a_seed_reaches() {
    let mut simulation = Simulation::empty(Config::default(), SECOND / 1000, ByNumber::default());
    simulation.seed(&[0], &[0, 1], 100);
    simulation.scheduler.sampled(&[0, 1, 2].map(SiteId), 100);
    simulation.scheduler.sampled(&[SiteId(1)], 30);
    simulation.run_for(MINUTE);
    assert_eq!(simulation.scheduler.knowledge().executions[..3], [100, 130, 0]);
}

#[test]
fn a_fast_seed_gets_more_time_and_one_whose_mutants_crash_less() {
    let mutants = |mechanisms| {
        let config = Config { mechanisms, ..Config::default() };
        let mut simulation = Simulation::empty(config, SECOND / 10_000, ByNumber::default());
        let [_, _, crashing] = [100, 400, 100].map(|micros| simulation.seed(&[0], &[0], micros));
        simulation.crashing = Some(crashing);
        simulation.run_for(MINUTE);
        [1, 2].map(|other| {
            (f64::from(simulation.mutants[0]) / f64::from(simulation.mutants[other])).round()
        })
    };
    let all = Mechanisms::default();
    assert_eq!(mutants(all), [2.0, 4.0]);
    assert_eq!(mutants(all.without(Mechanism::Brevity)), [1.0, 4.0]);
    assert_eq!(mutants(all.without(Mechanism::Charges))[1], 0.0);
}

#[test]
fn findings_that_bring_nothing_fall_to_a_quarter_of_the_time() {
    let [unlikely, other] = [SITES - 1, SITES - 2].map(SiteId);
    let block = |site| Block {
        function: FunctionId(0),
        next: vec![],
        calls: vec![],
        sites: vec![site],
        branch: None,
    };
    let flow = ControlFlow {
        blocks: vec![block(unlikely), block(other)],
        callees: vec![Callee::default(); 3],
        roots: vec![],
    };
    let flag = |(block, site)| Flag {
        file: FileId(0),
        line: 1,
        blocks: vec![BlockId(block)],
        sites: vec![site],
        score: 1.0,
    };
    let flags = [(0, unlikely), (1, other)].map(flag);
    let mut simulation = Simulation::with_flags(
        Config::default(),
        SECOND / 1000,
        ByNumber::default(),
        &flow,
        &flags,
    );
    (0..SITES).for_each(|site| _ = simulation.seed(&[0], &[site], 100));
    let aimed_share = |simulation: &mut Simulation, rounds: u32| {
        let is_aimed = |_: &u32| {
            simulation.round().contains(&unlikely.0) && {
                let mutants = &simulation.mutants;
                mutants[unlikely.index()] > mutants[0]
            }
        };
        (0..rounds).filter(is_aimed).count() as f64 / f64::from(rounds)
    };
    assert_eq!(aimed_share(&mut simulation, 3), 1.0);
    simulation.run_for(MINUTE);
    let later = aimed_share(&mut simulation, 40);
    assert!((0.1..0.4).contains(&later), "{later}");
}
