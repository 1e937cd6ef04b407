//! FishFuzz's stages, and when each gives way to another.

use crate::steer::{Stage, StageLengths};
use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub(super) struct Lengths {
    /// How long each stage goes on without its kind of progress.
    between_patience: Duration,
    within_patience: Duration,
    exploit_patience: Duration,
    /// For both stages of exploration together.
    shortest_exploration: Duration,
    longest_exploration: Duration,
    longest_exploitation: Duration,
    /// Shared equally by a round's seeds. Half of `exploit_patience`: if there were time for four
    /// rounds, every site would get its turn and the ranking would decide nothing.
    pub round: Duration,
}

impl Lengths {
    pub fn at(lengths: StageLengths, age: Duration) -> Self {
        let unit = lengths.unit(age);
        // A young campaign makes progress all the time, so patience alone would never run out.
        let (shortest_exploration, longest_exploration, longest_exploitation) = match lengths {
            StageLengths::Growing => (4 * unit, 8 * unit, 12 * unit),
            StageLengths::Paper => (unit, Duration::MAX, Duration::MAX),
        };
        Self {
            between_patience: 3 * unit,
            within_patience: unit,
            exploit_patience: 6 * unit,
            shortest_exploration,
            longest_exploration,
            longest_exploitation,
            round: lengths.round(age),
        }
    }
}

/// How the current stage's work stands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Standing {
    Ongoing,
    BetweenRounds,
    /// There is no seed left to favour.
    Dry,
}

/// The current stage, and the times, since the campaign began, that decide the next.
#[derive(Debug)]
pub(super) struct Timeline {
    pub stage: Stage,
    stage_began: Duration,
    /// When exploration, or exploitation, began.
    phase_began: Duration,
    pub function_is_new: bool,
    pub last_function: Duration,
    pub last_reached: Duration,
    pub last_triggered: Duration,
}

impl Timeline {
    pub fn new(now: Duration) -> Self {
        Self {
            stage: Stage::ExploreBetweenFunctions,
            stage_began: now,
            phase_began: now,
            function_is_new: false,
            last_function: now,
            last_reached: now,
            last_triggered: now,
        }
    }

    /// Says whether exploration or exploitation begins with it.
    pub fn enter(&mut self, stage: Stage, now: Duration) -> bool {
        let is_new_phase = stage == Stage::Exploit || self.stage == Stage::Exploit;
        if is_new_phase {
            self.phase_began = now;
        }
        if self.stage == Stage::ExploreBetweenFunctions || stage == Stage::Exploit {
            self.function_is_new = false;
        }
        self.stage = stage;
        self.stage_began = now;
        is_new_phase
    }

    /// The stage to change to, if any.
    pub fn next(&self, now: Duration, lengths: &Lengths, work: Standing) -> Option<Stage> {
        use Stage::*;
        let phase = now.saturating_sub(self.phase_began);
        let since = |event: Duration| now.saturating_sub(event);
        let is_over = |last: Duration, patience| {
            work == Standing::Dry || since(last.max(self.stage_began)) >= patience
        };
        let may_exploit = phase >= lengths.shortest_exploration;
        match self.stage {
            ExploreBetweenFunctions | ExploreWithinFunctions
                if phase >= lengths.longest_exploration =>
            {
                Some(Exploit)
            }
            ExploreBetweenFunctions => {
                let still_reaching = since(self.last_reached) < lengths.within_patience;
                let next =
                    if still_reaching || !may_exploit { ExploreWithinFunctions } else { Exploit };
                is_over(self.last_function, lengths.between_patience).then_some(next)
            }
            ExploreWithinFunctions if self.function_is_new => Some(ExploreBetweenFunctions),
            ExploreWithinFunctions => (may_exploit
                && is_over(self.last_reached, lengths.within_patience))
            .then_some(Exploit),
            // As in Algorithm 2, a round is finished unless the stage's time is up.
            Exploit if work == Standing::Ongoing && phase < lengths.longest_exploitation => None,
            Exploit if self.function_is_new => Some(ExploreBetweenFunctions),
            Exploit => {
                let is_over = phase >= lengths.longest_exploitation
                    || is_over(self.last_triggered, lengths.exploit_patience);
                is_over.then_some(ExploreWithinFunctions)
            }
        }
    }
}
