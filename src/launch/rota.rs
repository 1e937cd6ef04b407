//! Decides which harness gets a core, and for how long.

use crate::campaign::Outlook;
use ordered_float::OrderedFloat;
use std::time::Duration;

/// In discoveries: what the average harness's risk is worth, and what any harness is.
const WORTH_OF_RISK: f64 = 1.0;
const LEAST_WORTH: f64 = 0.25;
/// And what a reached site is after a second. More code has more branches that may yet give
/// way, and more behind each. This falls as the root of the age, as discoveries do.
const WORTH_OF_BREADTH: f64 = 0.1;
const SHORTEST_TURN: Duration = Duration::from_secs(1);
const LONGEST_FIRST_TURN: Duration = Duration::from_secs(10);
const LONGEST_TURN: Duration = Duration::from_secs(600);
/// The first turns take about this part of the time.
const FIRST_TURNS: u32 = 6;
/// A later turn is at least so many times as long as the harness took to start.
const STARTS_IN_A_TURN: u32 = 3;

/// A harness that must be started has forgotten its solvers' work, and so has to promise so many
/// times as much.
const PRICE_OF_A_START: f64 = 2.0;
/// Beyond these, an instance stops at the end of its turn.
const MOST_PAUSED: usize = 4;
const MOST_PAUSED_BYTES: usize = 1 << 30;

/// How a harness has fared.
#[derive(Clone, Default)]
pub(super) struct Standing {
    pub outlook: Outlook,
    /// What it has lately gained for the whole project, in sites.
    pub novelty: usize,
    /// In this run.
    pub has_had_a_turn: bool,
    /// It has failed, or AFL++ has ended it.
    pub is_out: bool,
}

/// A harness, as far as its claim on time goes.
#[derive(Clone, Copy)]
pub(super) struct Claim<'a> {
    pub standing: &'a Standing,
    /// Its part of the sites that the project has reached.
    pub breadth: f64,
    pub running: u32,
    /// One of its instances can go on at once.
    pub has_paused: bool,
}

/// Each has one turn first. Then the best is the one whose next second promises most. The `holder`
/// of the core has an instance there, which is among those that are running.
pub(super) fn best(claims: &[Claim], holder: Option<usize>) -> Option<usize> {
    let promise = promises(claims);
    let of_one_more = |number: usize| {
        let Claim { running, has_paused, .. } = claims[number];
        match holder == Some(number) {
            true => promise(number) / f64::from(running),
            false if has_paused => promise(number) / f64::from(running + 1),
            false => promise(number) / f64::from(running + 1) / PRICE_OF_A_START,
        }
    };
    let open = (0..claims.len()).rev().filter(|&number| !claims[number].standing.is_out);
    open.max_by_key(|&number| {
        (!claims[number].standing.has_had_a_turn, OrderedFloat(of_one_more(number)))
    })
}

/// Of paused instances, each with its harness and its bytes: those that are worth their memory.
pub(super) fn worth_keeping<Key>(
    claims: &[Claim],
    mut paused: Vec<(Key, usize, usize)>,
) -> Vec<Key> {
    let (promise, mut room) = (promises(claims), MOST_PAUSED_BYTES);
    paused.sort_by(|(_, left, _), (_, right, _)| promise(*right).total_cmp(&promise(*left)));
    paused.retain(|&(_, harness, bytes)| {
        let fits = !claims[harness].standing.is_out && bytes <= room;
        room -= bytes * usize::from(fits);
        fits
    });
    paused.into_iter().take(MOST_PAUSED).map(|(key, ..)| key).collect()
}

/// Of each harness's next second.
fn promises(claims: &[Claim]) -> impl Fn(usize) -> f64 {
    let risks = Vec::from_iter(claims.iter().filter_map(|claim| claim.standing.outlook.risk));
    let mean_risk = risks.iter().sum::<f64>() / risks.len() as f64;
    move |number| {
        let Claim { standing: &Standing { ref outlook, novelty, .. }, breadth, .. } =
            claims[number];
        let risk = outlook.risk.filter(|_| mean_risk > 0.0).map_or(1.0, |risk| risk / mean_risk);
        let age = outlook.seconds + 1.0;
        let prospects = WORTH_OF_BREADTH * breadth / age.sqrt() + WORTH_OF_RISK * risk;
        (novelty as f64 + outlook.lately + prospects + LEAST_WORTH) / age
    }
}

/// With so much time for each harness, if the time is limited.
pub(super) fn first_turn(even_share: Option<Duration>) -> Duration {
    let part = even_share.map_or(LONGEST_FIRST_TURN, |share| share / FIRST_TURNS);
    part.clamp(SHORTEST_TURN, LONGEST_FIRST_TURN)
}

/// A start costs more, the more a harness has found, so its turns grow with its age.
pub(super) fn later_turn(standing: &Standing, first: Duration, start: Duration) -> Duration {
    let by_age = Duration::try_from_secs_f64(standing.outlook.seconds / 4.0).unwrap_or_default();
    by_age.min(LONGEST_TURN).max(first).max(STARTS_IN_A_TURN * start)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn standing(novelty: usize) -> Standing {
        Standing { novelty, has_had_a_turn: true, ..Standing::default() }
    }

    fn claim(standing: &Standing) -> Claim<'_> {
        Claim { standing, breadth: 0.0, running: 0, has_paused: false }
    }

    /// The seconds that each gets of a thousand, given its discoveries lately and its risk.
    fn divide(harnesses: [(f64, f64); 3]) -> [f64; 3] {
        let mut standings = harnesses.map(|(lately, risk)| {
            let mut standing = Standing::default();
            (standing.outlook.lately, standing.outlook.risk) = (lately, Some(risk));
            standing
        });
        for _ in 0..1000 {
            let standing = &mut standings[best(&standings.each_ref().map(claim), None).unwrap()];
            standing.has_had_a_turn = true;
            standing.outlook.seconds += 1.0;
        }
        standings.map(|standing| standing.outlook.seconds)
    }

    #[test]
    fn time_goes_by_progress_and_by_risk_and_none_starves() {
        let [busy, risky, spent] = divide([(20.0, 1.0), (0.0, 5.0), (0.0, 0.0)]);
        assert!(busy > 5.0 * risky && risky > 5.0 * spent && spent > 5.0, "{busy} {risky} {spent}");
    }

    #[test]
    fn breadth_outweighs_a_few_finds_only_while_harnesses_are_young() {
        let best_at = |seconds| {
            let [mut broad, mut busy] = [0, 10].map(standing);
            (broad.outlook.seconds, busy.outlook.seconds) = (seconds, seconds);
            let claims = [(&broad, 1000.0), (&busy, 10.0)];
            best(&claims.map(|(standing, breadth)| Claim { breadth, ..claim(standing) }), None)
        };
        assert_eq!([10.0, 1000.0].map(best_at), [Some(0), Some(1)]);
    }

    #[test]
    fn a_harness_is_started_only_for_much_more_promise() {
        let [own, less, more, much_more] = [100, 60, 150, 250].map(standing);
        let running = Claim { running: 1, ..claim(&own) };
        assert_eq!(best(&[running, claim(&more)], Some(0)), Some(0));
        assert_eq!(best(&[running, claim(&much_more)], Some(0)), Some(1));
        assert_eq!(best(&[running, claim(&less)], None), Some(1));
        assert_eq!(best(&[running, Claim { has_paused: true, ..claim(&more) }], Some(0)), Some(1));
    }

    #[test]
    fn the_most_promising_stay_paused_as_far_as_they_fit() {
        let standings = [1, 2, 3, 4, 5, 6].map(standing);
        let claims = standings.each_ref().map(claim);
        let kept = |mebibytes: [usize; 6]| {
            worth_keeping(&claims, (0..6).map(|it| (it, it, mebibytes[it] << 20)).collect())
        };
        assert_eq!(kept([100; 6]), [5, 4, 3, 2]);
        assert_eq!(kept([100, 400, 400, 400, 2000, 400]), [5, 3, 0]);
    }
}
