//! The default exploitation. Each target's weight is shared by all seeds through it, and turns are
//! drawn one by one, so that a seed found in a round is used in that round.

use super::{
    Config, Context, Event, Job, MeasuredSeed, Offer, Outcome, ProgramView, SeedId, Stage,
    Strategy, Target,
    prioritize::{FEWEST_MUTANTS, Prioritizer},
};
use crate::schedule::{
    Mechanism, Objective,
    draw::{Draw, TURN},
};
use std::{collections::HashMap, time::Duration};

/// A target lists its first so many seeds, and ever fewer of the later ones, so that memory grows
/// with the logarithm of the queue.
const FULLY_LISTED: u32 = 16;
/// Flagged targets are dealt out only if there are so many for each instance.
const FINDINGS_FOR_EACH: usize = 16;

#[derive(Clone, Copy, Default)]
struct Slot {
    seeds: u32,
    listed: u32,
    /// While it is one of the round's.
    weight: f32,
}

/// Which seeds lead to which targets. Both go by number, to keep it small.
struct Lists {
    slots: Vec<Slot>,
    /// By seed: the slots that list it.
    by_seed: Vec<Box<[u32]>>,
}

struct Round {
    /// Each claimed target, and the mutants that its seeds have had.
    mutants: HashMap<Target, u32>,
    /// In run time. The fuzzer's own share counts too, or the round might outlast its stage.
    ends: Duration,
}

struct Ranked {
    prioritizer: Prioritizer,
    lists: Lists,
    draw: Draw,
    round: Option<Round>,
}

pub(super) fn build(
    config: Config,
    program: &ProgramView,
    _: Duration,
) -> Option<Box<dyn Strategy>> {
    let policy = config.policy.build().filter(|_| config.mechanisms.has(Mechanism::FreshSeeds))?;
    let slots = vec![Slot::default(); program.site_count + program.flags.len()];
    Some(Box::new(Ranked {
        prioritizer: Prioritizer::new(policy),
        lists: Lists { slots, by_seed: Vec::new() },
        draw: Draw::default(),
        round: None,
    }))
}

impl Strategy for Ranked {
    fn stage(&self) -> Stage {
        Stage::Exploit
    }

    fn on_seed(&mut self, seed: &MeasuredSeed, context: &mut Context) {
        self.lists.add(seed, context);
        if self.round.is_some() {
            self.draw.add(seed.id, &context.seeds, |id| self.lists.worth(id));
        }
    }

    fn next(&mut self, context: &mut Context) -> Offer {
        let is_new = self.round.is_none();
        if is_new {
            let Some(chosen) = self.prioritizer.choose(context) else { return Offer::Wait };
            self.begin_round(chosen, context);
        }
        let Some(seed) = self.draw.take(&context.seeds, |id| self.lists.worth(id)) else {
            self.close_round(context);
            if is_new {
                return Offer::Dry;
            }
            context.end_round();
            return Offer::Wait;
        };
        let is_weighty = |slot: &&u32| self.lists.slots[**slot as usize].weight > 0.0;
        let slots = self.lists.of(seed).iter().filter(is_weighty);
        let targets = slots.map(|&slot| context.targets.at(slot)).collect();
        Offer::Job(Job { seed, targets, objective: Objective::Trigger, budget: TURN })
    }

    fn on_outcome(&mut self, job: &Job, outcome: &Outcome, context: &mut Context) {
        let Some(round) = self.round.as_mut().filter(|_| outcome.is_complete) else { return };
        for &target in &job.targets {
            round
                .mutants
                .entry(target)
                .and_modify(|all| *all = all.saturating_add(outcome.mutants));
        }
        self.draw.add(job.seed, &context.seeds, |id| self.lists.worth(id));
        if context.run_time >= round.ends {
            self.close_round(context);
            context.end_round();
        }
    }

    fn on_event(&mut self, event: Event, context: &mut Context) {
        match event {
            Event::StageEnded => self.close_round(context),
            Event::Triggered(site) => self.lists.slots[site.index()].weight = 0.0,
            Event::Lost(seed) => self.lists.forget(seed),
            _ => {}
        }
    }

    fn is_in_round(&self) -> bool {
        self.round.is_some()
    }
}

impl Ranked {
    /// A team deals the targets out like cards, and each instance claims its own. A few findings
    /// would leave most of it without any, so all instances work on those.
    fn begin_round(&mut self, mut chosen: Vec<(Target, f64)>, context: &mut Context) {
        let length = context.lengths.round;
        let size = (context.knowledge.team().size as usize).min(chosen.len()).max(1);
        let mut place = context.random.usize(..size);
        let findings = chosen.iter().filter(|&&(target, _)| context.targets.is_flagged(target));
        let are_findings_few = findings.count() < FINDINGS_FOR_EACH * size;
        chosen.retain(|&(target, _)| {
            if are_findings_few && context.targets.is_flagged(target) {
                return true;
            }
            place += 1;
            place.is_multiple_of(size) && context.claim(target, 4 * length)
        });
        self.lists.slots.iter_mut().for_each(|slot| slot.weight = 0.0);
        let heaviest = chosen.iter().map(|&(_, weight)| weight).fold(f64::MIN_POSITIVE, f64::max);
        for &(target, weight) in &chosen {
            self.lists.slots[context.targets.slot(target).index()].weight =
                (weight / heaviest) as f32;
        }
        self.draw.refill(&context.seeds, |id| self.lists.worth(id));
        let mutants = chosen.into_iter().map(|(target, _)| (target, 0)).collect();
        self.round = Some(Round { mutants, ends: context.run_time + length });
    }

    /// A round that is cut short, as by the end of its stage, teaches nothing.
    fn close_round(&mut self, context: &mut Context) {
        let Some(Round { mutants, ends }) = self.round.take() else { return };
        for (target, mutants) in mutants {
            if context.run_time >= ends && mutants >= FEWEST_MUTANTS {
                self.prioritizer.tried(target, mutants, context);
            }
            context.release(target);
        }
    }
}

impl Lists {
    fn add(&mut self, seed: &MeasuredSeed, context: &mut Context) {
        let is_listed = |slot: &u32| {
            let slot = &mut self.slots[*slot as usize];
            slot.seeds += 1;
            let is_listed = context.random.u32(..slot.seeds) < FULLY_LISTED;
            slot.listed += u32::from(is_listed);
            is_listed
        };
        let slots = seed.targets.iter().map(|&target| context.targets.slot(target).0);
        let listed = slots.filter(is_listed).collect();
        if self.by_seed.len() <= seed.id.index() {
            self.by_seed.resize_with(seed.id.index() + 1, Box::default);
        }
        self.by_seed[seed.id.index()] = listed;
    }

    fn forget(&mut self, seed: SeedId) {
        let listed = self.by_seed.get_mut(seed.index()).map(std::mem::take).unwrap_or_default();
        listed.iter().for_each(|&slot| self.slots[slot as usize].listed -= 1);
    }

    fn of(&self, seed: SeedId) -> &[u32] {
        self.by_seed.get(seed.index()).map_or(&[], |slots| slots)
    }

    fn worth(&self, seed: SeedId) -> f32 {
        let share = |&slot: &u32| {
            let Slot { weight, listed, .. } = self.slots[slot as usize];
            weight / listed as f32
        };
        self.of(seed).iter().map(share).sum()
    }
}
