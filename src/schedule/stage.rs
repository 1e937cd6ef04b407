//! FishFuzz's stages, and when each gives way to another.

use super::lengths::Lengths;
use serde::{Deserialize, Serialize};
use std::{fmt, time::Duration};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// Favours the seeds nearest to functions that hold sites and were never reached.
    ExploreBetweenFunctions,
    /// Leaves the choice to AFL++'s coverage guidance.
    ExploreWithinFunctions,
    /// Mutates the seeds through, or towards, the policy's targets.
    Exploit,
}

impl fmt::Display for Stage {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// How the current stage's work stands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Work {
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
    pub fn next(&self, now: Duration, lengths: &Lengths, work: Work) -> Option<Stage> {
        use Stage::*;
        let phase = now.saturating_sub(self.phase_began);
        let since = |event: Duration| now.saturating_sub(event);
        let is_over = |last: Duration, patience| {
            work == Work::Dry || since(last.max(self.stage_began)) >= patience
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
            Exploit if work == Work::Ongoing && phase < lengths.longest_exploitation => None,
            Exploit if self.function_is_new => Some(ExploreBetweenFunctions),
            Exploit => {
                let is_over = phase >= lengths.longest_exploitation
                    || is_over(self.last_triggered, lengths.exploit_patience);
                is_over.then_some(ExploreWithinFunctions)
            }
        }
    }
}
