//! Algorithm 2: the loop of exploration, exploitation and feedback.

use super::{Course, Scheduler};
use crate::{
    program::SiteId,
    schedule::{
        Knowledge, Lesson, NegativeFeedback, Stage,
        plan::{Plan, Turn},
        policy::quarter,
        round::Round,
        stage::Work,
    },
};
use std::time::Duration;

/// A policy that is not ready is asked again after this long.
const RETRY_DELAY: Duration = Duration::from_millis(20);

impl<K: Knowledge> Scheduler<K> {
    /// Algorithm 4, for the targets whose budget this turn has spent.
    pub(super) fn finish(&mut self, turn: Turn) {
        self.seeds.mark_fuzzed(turn.seed);
        if let Some(director) = self.director() {
            return director.had_turn(turn.seed);
        }
        if turn.is_drawn {
            self.draw.give_back(turn.seed);
        }
        if let Some(round) = &mut self.round {
            round.count(self.draw.targets_of(turn.seed), turn.mutants);
            self.plan = Plan::drawn((!round.is_over()).then(|| self.draw.take()).flatten());
        }
        for site in turn.targets {
            self.knowledge
                .learn(site, Lesson::Tried { mutants: turn.mutants, failed: self.learns() });
            self.knowledge.release(site);
        }
        if self.stage() == Stage::Exploit && self.plan.current().is_none() {
            self.end_round();
        }
    }

    fn learns(&self) -> bool {
        matches!(&self.course, Course::Staged(policy) if policy.learns_from_failure())
    }

    pub(super) fn end_round(&mut self) {
        self.rounds += 1;
        self.close_round();
        self.targets.tell_effort(&mut self.knowledge);
        self.knowledge.update();
    }

    pub(super) fn close_round(&mut self) {
        if let Some(round) = self.round.take() {
            round.end(self.learns(), &mut self.knowledge);
        }
    }

    fn enter(&mut self, stage: Stage, now: Duration) {
        self.timeline.enter(stage, now, self.config.lengths.at(now, self.shares.stage_tilt()));
        self.stop();
        self.shares.begin_stage();
        if stage == Stage::ExploreWithinFunctions && self.draws() {
            self.draw.aim(&[]);
        }
    }

    /// SASTFuzz exploits while a seed leads towards an active target, and explores otherwise.
    pub(super) fn direct(&mut self, now: Duration) {
        let Course::Directed(director) = &mut self.course else { return };
        self.rounds += u64::from(director.tick(now));
        let is_done = self.plan.current().is_none() && self.timeline.stage == Stage::Exploit;
        if director.take_staleness() || is_done {
            let plan = director.plan(now);
            let stage = plan.current().map_or(Stage::ExploreWithinFunctions, |_| Stage::Exploit);
            if stage != self.stage() {
                self.enter(stage, now);
            }
            self.plan = plan;
        }
        if self.plan.current().is_none() && self.stage() == Stage::ExploreWithinFunctions {
            self.make_plan(now);
        }
    }

    pub(super) fn advance(&mut self, now: Duration) {
        let is_idle = self.plan.current().is_none();
        let work = if is_idle { Work::BetweenRounds } else { Work::Ongoing };
        let mut next = self.timeline.next(now, work);
        if next.is_none()
            && is_idle
            && now >= self.next_planning
            && self.make_plan(now) == Work::Dry
        {
            next = self.timeline.next(now, Work::Dry);
        }
        let Some(stage) = next else { return };
        self.enter(stage, now);
        if stage == Stage::Exploit && self.config.negative_feedback == NegativeFeedback::Clear {
            self.knowledge.clear_failures();
        }
        self.knowledge.update();
    }

    fn make_plan(&mut self, now: Duration) -> Work {
        let lengths = self.timeline.lengths;
        self.plan = match self.stage() {
            Stage::ExploreBetweenFunctions => {
                let nearest = self.seeds.nearest_unfuzzed(&self.calls);
                Plan::exploring(nearest, lengths.exploring_turn)
            }
            Stage::ExploreWithinFunctions if self.draws() => Plan::drawn(self.draw.take()),
            Stage::ExploreWithinFunctions => {
                // AFL++'s present entry is about to get its own turn.
                if let Some(entry) = self.entry.take() {
                    self.seeds.mark_fuzzed(entry);
                }
                match self.seeds.take_owed() {
                    None if !self.entry_is_repeat => return Work::Ongoing,
                    owed => Plan::exploring(owed, lengths.exploring_turn),
                }
            }
            Stage::Exploit => {
                let Some(chosen) = self.choose_targets() else {
                    self.next_planning = now + RETRY_DELAY;
                    return Work::Ongoing;
                };
                self.begin_round(chosen, lengths.round)
            }
        };
        if self.plan.current().is_some() { Work::Ongoing } else { Work::Dry }
    }

    fn begin_round(&mut self, mut chosen: Vec<(SiteId, f64)>, length: Duration) -> Plan {
        self.close_round();
        if self.draws() {
            let round = Round::claim(&mut chosen, length, &mut self.knowledge, &mut self.random);
            self.round = Some(round);
            self.draw.aim(&chosen);
            return Plan::drawn(chosen.first().and_then(|_| self.draw.take()));
        }
        let mut chosen: Vec<_> = chosen.into_iter().map(|(site, _)| site).collect();
        if self.knowledge.team().is_spread {
            // Every machine has much the same list, so each starts at another place.
            let start = self.random.usize(..=chosen.len());
            chosen.rotate_left(start);
        }
        Plan::exploiting(&chosen, &self.targets, length, &self.knowledge)
    }

    fn choose_targets(&mut self) -> Option<Vec<(SiteId, f64)>> {
        let Course::Staged(policy) = &mut self.course else { return None };
        self.knowledge.update();
        let mut candidates = self.targets.candidates(&self.knowledge);
        self.random.shuffle(&mut candidates);
        let mut chosen = policy.prioritize(candidates, &self.targets, &mut self.knowledge)?;
        // A flagged block without sites has no probability, so it goes by the likeliest target's.
        let best = chosen.first().map_or(1.0, |&(_, weight)| weight);
        let bare = self.targets.bare_candidates(&self.knowledge).into_iter();
        chosen.extend(
            bare.take(quarter(&self.targets))
                .map(|block| (block, best / (1.0 + f64::from(self.knowledge.attempts(block))))),
        );
        Some(chosen)
    }
}
