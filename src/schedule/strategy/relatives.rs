//! Mutates triggers, which AFL++ never does. A value that one site takes unchecked often goes on
//! to others, and the trigger may be the only input that comes so far.

use super::{Config, Context, Event, Job, Offer, Outcome, ProgramView, SeedId, Stage, Strategy};
use crate::schedule::{Objective, SiteMechanism, job::Budget};
use std::time::Duration;

const TURN: Budget = Budget::of(64, Duration::from_millis(50));
/// Most mutants crash again, which is slow. So a trigger gets only this part of a round's length
/// in all, and as much again for each find.
const PART_OF_A_ROUND: u32 = 16;

struct Trigger {
    seed: SeedId,
    spent: Duration,
    finds: u32,
}

#[derive(Default)]
struct Relatives {
    triggers: Vec<Trigger>,
}

pub(super) fn build(config: Config, _: &ProgramView, _: Duration) -> Option<Box<dyn Strategy>> {
    let is_wanted =
        config.policy.has_targets() && config.mechanisms.allows(SiteMechanism::Relatives);
    is_wanted.then(|| Box::new(Relatives::default()) as _)
}

impl Strategy for Relatives {
    fn stage(&self) -> Stage {
        Stage::Exploit
    }

    fn next(&mut self, context: &mut Context) -> Offer {
        let used = |trigger: &&Trigger| trigger.spent / (1 + trigger.finds);
        let least_used = self.triggers.iter().rev().min_by_key(used);
        let due = least_used.filter(|each| used(each) < context.lengths.round / PART_OF_A_ROUND);
        let job = |&Trigger { seed, .. }: &Trigger| Job {
            seed,
            targets: Vec::new(),
            objective: Objective::Spread,
            budget: TURN,
        };
        due.map(job).into()
    }

    fn on_outcome(&mut self, job: &Job, outcome: &Outcome, _: &mut Context) {
        if let Some(trigger) = self.triggers.iter_mut().find(|each| each.seed == job.seed) {
            trigger.spent += outcome.time;
            trigger.finds += outcome.finds;
        }
    }

    fn on_event(&mut self, event: Event, _: &mut Context) {
        match event {
            Event::Crashing(seed) => {
                self.triggers.push(Trigger { seed, spent: Duration::ZERO, finds: 0 });
            }
            Event::Lost(seed) => self.triggers.retain(|each| each.seed != seed),
            _ => {}
        }
    }
}
