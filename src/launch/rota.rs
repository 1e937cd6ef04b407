//! Decides which harness gets a core, and for how long.

use crate::campaign::Outlook;
use ordered_float::OrderedFloat;
use std::time::Duration;

/// In discoveries: what the average harness's risk is worth, and what any harness is.
const WORTH_OF_RISK: f64 = 1.0;
const LEAST_WORTH: f64 = 0.25;
const SHORTEST_TURN: Duration = Duration::from_secs(1);
const LONGEST_FIRST_TURN: Duration = Duration::from_secs(10);
const LONGEST_TURN: Duration = Duration::from_secs(600);
/// The first turns take about this part of the time.
const FIRST_TURNS: u32 = 3;
/// A later turn is at least so many times as long as the harness took to start.
const STARTS_IN_A_TURN: u32 = 3;

/// A harness that stops forgets its solvers' work, so another must promise so many times as much.
const PRICE_OF_A_CHANGE: f64 = 2.0;

/// A harness, as far as its claim on time goes.
#[derive(Clone, Default)]
pub(super) struct Claim {
    pub outlook: Outlook,
    /// What it has lately gained for the whole project, in sites.
    pub novelty: usize,
    /// In this run.
    pub has_had_a_turn: bool,
    pub running: u32,
    /// It has failed, or AFL++ has ended it.
    pub is_out: bool,
}

/// Each has one turn first. Then the best is the one whose next second promises most. The `holder`
/// of the core has an instance there, which is among those that are running.
pub(super) fn best(claims: &[Claim], holder: Option<usize>) -> Option<usize> {
    let risks = Vec::from_iter(claims.iter().filter_map(|claim| claim.outlook.risk));
    let mean_risk = risks.iter().sum::<f64>() / risks.len() as f64;
    let promise = |number: usize| {
        let Claim { ref outlook, novelty, running, .. } = claims[number];
        let risk = outlook.risk.filter(|_| mean_risk > 0.0).map_or(1.0, |risk| risk / mean_risk);
        let worth = novelty as f64 + outlook.lately + WORTH_OF_RISK * risk + LEAST_WORTH;
        let sharers = match holder == Some(number) {
            true => f64::from(running) / PRICE_OF_A_CHANGE,
            false => f64::from(running + 1),
        };
        worth / (outlook.seconds + 1.0) / sharers
    };
    let open = (0..claims.len()).rev().filter(|&number| !claims[number].is_out);
    open.max_by_key(|&number| (!claims[number].has_had_a_turn, OrderedFloat(promise(number))))
}

/// With so much time for each harness, if the time is limited.
pub(super) fn first_turn(even_share: Option<Duration>) -> Duration {
    let part = even_share.map_or(LONGEST_FIRST_TURN, |share| share / FIRST_TURNS);
    part.clamp(SHORTEST_TURN, LONGEST_FIRST_TURN)
}

/// A start costs more, the more a harness has found, so its turns grow with its age.
pub(super) fn later_turn(claim: &Claim, first: Duration, start: Duration) -> Duration {
    let by_age = Duration::try_from_secs_f64(claim.outlook.seconds / 4.0).unwrap_or_default();
    by_age.min(LONGEST_TURN).max(first).max(STARTS_IN_A_TURN * start)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds that each gets of a thousand, given its discoveries lately and its risk.
    fn divide(harnesses: [(f64, f64); 3]) -> [f64; 3] {
        let mut claims = harnesses.map(|(lately, risk)| {
            let mut claim = Claim::default();
            (claim.outlook.lately, claim.outlook.risk) = (lately, Some(risk));
            claim
        });
        for _ in 0..1000 {
            let claim = &mut claims[best(&claims, None).unwrap()];
            (claim.has_had_a_turn, claim.outlook.seconds) = (true, claim.outlook.seconds + 1.0);
        }
        claims.map(|claim| claim.outlook.seconds)
    }

    #[test]
    fn time_goes_by_progress_and_by_risk_and_none_starves() {
        let [busy, risky, spent] = divide([(20.0, 1.0), (0.0, 5.0), (0.0, 0.0)]);
        assert!(busy > 5.0 * risky && risky > 5.0 * spent && spent > 5.0, "{busy} {risky} {spent}");
    }

    #[test]
    fn a_core_changes_hands_only_for_much_more_promise() {
        let claim =
            |novelty, running| Claim { novelty, running, has_had_a_turn: true, ..Claim::default() };
        assert_eq!(best(&[claim(100, 1), claim(150, 0)], Some(0)), Some(0));
        assert_eq!(best(&[claim(100, 1), claim(250, 0)], Some(0)), Some(1));
        assert_eq!(best(&[claim(100, 1), claim(60, 0)], None), Some(1));
    }
}
