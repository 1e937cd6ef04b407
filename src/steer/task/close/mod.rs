//! Closes in on the bounds of the heaviest sites. The ranking hands out what is scarce: the gauges
//! that stay on, the inputs that are kept, and the solver's runs. A turn on one bound is some steps
//! of the solver, and then some blind mutants.

mod chase;

use super::{LONGEST_SOLVED, News, Task};
use crate::{
    layout,
    mutate::Descent,
    program::{Bound, Gauged, Headroom},
    steer::{Batch, Ending, Mechanism, Origin, Outcome, Role, SeedId, Watch, Work, World, Worth},
};
use chase::Chase;
use lru::LruCache;
use ordered_float::OrderedFloat;
use rustc_hash::FxHashMap;
use std::num::NonZero;

const MOST_WATCHED: usize = 64;
const MOST_DESCENTS: NonZero<usize> = NonZero::new(256).unwrap();
/// The watched bounds are chosen again after so many turns.
const TURNS_IN_WATCH: u32 = 16;
/// After so many, a turn goes on only while the solver is in the middle of something.
const STEPS_IN_A_TURN: u32 = 32;
/// As powers of two, the accesses that a gauge follows: that of the turn's site, and the others.
const OF_THE_TARGET: u8 = layout::MOST_ALLOWANCE;
const OF_THE_OTHERS: u8 = 6;

/// How near a site has come, and with which input.
pub struct Approach {
    pub bound: Bound,
    pub headroom: Headroom,
    pub seed: SeedId,
    /// Whether inputs have left it different room.
    pub varies: bool,
}

#[derive(Clone, Copy)]
struct Turn {
    bound: Bound,
    seed: SeedId,
    steps: u32,
}

pub struct Close {
    chases: FxHashMap<Bound, Chase>,
    /// Of each kept input: how many bounds it is the closest to.
    uses: FxHashMap<SeedId, u32>,
    watched: Vec<Bound>,
    turns_left: u32,
    turn: Option<Turn>,
    descents: LruCache<(Bound, SeedId), Descent>,
    /// Whether the last turn was for a fresh finding.
    is_aiming: bool,
    input: Vec<u8>,
}

impl Default for Close {
    fn default() -> Self {
        let (chases, uses, watched, turns_left, turn, is_aiming, input) = Default::default();
        let descents = LruCache::new(MOST_DESCENTS);
        Self { chases, uses, watched, turns_left, turn, descents, is_aiming, input }
    }
}

impl Task for Close {
    fn worth(&self, _: &World) -> Worth {
        match self.is_aiming {
            _ if self.chases.is_empty() => Worth::Idle,
            true => Worth::Fixed(16.0),
            false => Worth::ByYield(3.0),
        }
    }

    fn propose(&mut self, world: &mut World, batch: &mut Batch) {
        self.turn = self.turn.or_else(|| self.begin_turn(world));
        let Some(turn) = self.turn else { return };
        let mut gauges = Vec::new();
        if self.write_step(turn, world) {
            batch.push(&self.input, Origin::of(Work::Solving, Some(turn.seed)));
        } else {
            world.mutate(turn.seed, Work::Closing, batch);
            gauges
                .extend(self.watched.iter().map(|each| (self.chases[each].switch, OF_THE_OTHERS)));
        }
        gauges.push((self.chases[&turn.bound].switch, OF_THE_TARGET));
        (batch.watch, batch.limit) = (Watch::Gauges(gauges), 4 * world.limit_for(turn.seed));
    }

    fn observe(&mut self, world: &mut World, batch: &Batch, outcome: &Outcome) {
        let Some(mut turn) = self.turn.take() else { return };
        let is_step = batch.origins[0].work == Some(Work::Solving);
        self.chases.entry(turn.bound).and_modify(|chase| chase.charge(outcome.cost()));
        let is_sound = |&&(index, _): &&(usize, Gauged)| {
            outcome.runs.get(index).is_some_and(|run| run.ending == Ending::Finished)
        };
        let gauged = outcome.readings.gauged.iter().filter(is_sound);
        let mut is_result = true;
        if let Some(descent) = self.descents.get_mut(&(turn.bound, turn.seed)).filter(|_| is_step) {
            let seen = gauged.clone().find(|(_, each)| each.bound == turn.bound);
            let (seen, before) = (seen.map(|(_, each)| each.headroom), descent.room());
            is_result = descent.is_at_result();
            descent.observe(seen.map(|seen| seen.room.into()));
            let copies = descent.room() != before && world.config.has(Mechanism::Copying);
            seen.filter(|_| copies).inspect(|&seen| descent.copy_from(turn.bound.edge, seen));
            turn.steps += 1;
            self.turn = Some(turn);
        }
        if is_result && world.config.has(Mechanism::Closest) {
            self.keep_closer(gauged, batch, outcome, world);
        }
    }

    fn hear(&mut self, _: &mut World, news: &News) {
        match news {
            News::Surveyed(survey) => {
                for &Gauged { bound, headroom: Headroom { room, .. }, switch } in &survey.gauged {
                    let chase =
                        self.chases.entry(bound).or_insert_with(|| Chase::new(room, switch));
                    chase.add_lead(room, survey.seed);
                }
            }
            News::Triggered { site, .. } => _ = self.turn.take_if(|turn| turn.bound.site == *site),
            _ => {}
        }
    }
}

impl Close {
    /// The closest input to each bound that has one.
    pub fn approaches(&self) -> impl Iterator<Item = Approach> {
        self.chases.iter().filter_map(|(&bound, chase)| {
            let (headroom, seed) = chase.closest?;
            Some(Approach { bound, headroom, seed, varies: chase.varies })
        })
    }

    fn begin_turn(&mut self, world: &mut World) -> Option<Turn> {
        // No turn is under way on them now.
        self.uses.retain(|&seed, uses| {
            (*uses == 0).then(|| world.corpus.let_go(seed));
            *uses > 0
        });
        if self.turns_left == 0 {
            self.choose_watched(world);
        }
        self.turns_left -= 1;
        let ranked = self.watched.iter().map(|&bound| (self.priority(bound, world), bound));
        let best = ranked.filter(|&(priority, _)| priority.0 > 0.0).max().map(|(_, bound)| bound);
        self.is_aiming = best.is_some_and(|bound| world.is_fresh_finding(bound.site));
        Some(Turn { bound: best?, seed: self.chases.get_mut(&best?)?.take_seed()?, steps: 0 })
    }

    fn choose_watched(&mut self, world: &World) {
        let ranked = self.chases.keys().map(|&bound| (self.priority(bound, world), bound));
        let mut ranked: Vec<_> = ranked.filter(|&(priority, _)| priority.0 > 0.0).collect();
        if ranked.len() > MOST_WATCHED {
            ranked.select_nth_unstable_by(MOST_WATCHED, |left, right| right.cmp(left));
        }
        self.watched = ranked.into_iter().take(MOST_WATCHED).map(|(_, bound)| bound).collect();
        self.turns_left = TURNS_IN_WATCH;
    }

    fn priority(&self, bound: Bound, world: &World) -> OrderedFloat<f64> {
        let weight = f64::from(world.weight(bound.site)) * f64::from(world.allows(bound.site));
        OrderedFloat(weight * self.chases[&bound].promise(bound.edge))
    }

    /// Says whether the solver has written an input.
    fn write_step(&mut self, Turn { bound, seed, steps }: Turn, world: &mut World) -> bool {
        let content = &world.corpus[seed].bytes;
        if content.len() > LONGEST_SOLVED {
            return false;
        }
        let descent = self
            .descents
            .get_or_insert_mut((bound, seed), || Descent::to_bound(content, bound.edge));
        if steps < STEPS_IN_A_TURN && world.config.has(Mechanism::Solving) {
            descent.probe(&mut world.random);
        }
        descent.write(&mut self.input)
    }

    fn keep_closer<'a>(
        &mut self,
        gauged: impl Iterator<Item = &'a (usize, Gauged)>,
        batch: &Batch,
        outcome: &Outcome,
        world: &mut World,
    ) {
        let mut kept = FxHashMap::default();
        for &(index, Gauged { bound, headroom, .. }) in gauged {
            let (input, run) = (batch.input(index), &outcome.runs[index]);
            let is_wanted = |chase: &&mut Chase| {
                chase.wants(headroom, input.len())
                    && self.watched.contains(&bound)
                    && !world.is_slow(run)
            };
            let Some(chase) = self.chases.get_mut(&bound).filter(is_wanted) else { continue };
            let add = || world.corpus.add(input, Role::Private, batch.origins[index], run.time);
            let seed = *kept.entry(index).or_insert_with(add);
            *self.uses.entry(seed).or_default() += 1;
            if let Some(replaced) = chase.replace_closest(headroom, seed, input.len()) {
                self.uses.entry(replaced).and_modify(|uses| *uses -= 1);
            }
            // The descent goes on when its result comes back as a seed.
            if let Some(turn) = self.turn.as_mut().filter(|turn| turn.bound == bound)
                && let Some(descent) = self.descents.pop(&(bound, turn.seed))
            {
                self.descents.put((bound, seed), descent);
                turn.seed = seed;
            }
        }
    }
}
