//! A fault often needs its site and something else in one run, as a stale pointer needs a `free`.
//! Coverage keeps an input for each of the two, and none for both. So for a flagged or a stale site,
//! this keeps and mutates an input for every edge that can be taken together with it.

use super::{News, Task};
use crate::{
    program::SiteId,
    steer::{
        Batch, Ending, Outcome, Role, SeedId, Watch, Work, World, Worth,
        draw::{Draw, HEAD_START},
        features::FeatureSet,
    },
};
use ordered_float::OrderedFloat;
use rustc_hash::FxHashSet;
use std::cmp::Reverse;

/// Each input that is kept counts for so many bytes besides its own.
const BYTES_FOR_EACH: usize = 1 << 10;
/// With each change of site, the worker forgets which edges it has told of.
const BATCHES_IN_A_TURN: u32 = 8;

/// Which sites are followed. Each kind has a task of its own, so that the many stale ones take
/// neither time nor room from the few that are flagged.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Flagged,
    Stale,
}

impl Kind {
    fn holds(self, site: SiteId, world: &World) -> bool {
        match world.targets.scores().contains_key(&site) {
            true => self == Self::Flagged,
            false => {
                self == Self::Stale && world.knowledge.stale_sites().binary_search(&site).is_ok()
            }
        }
    }

    fn has_sites(self, world: &World) -> bool {
        match self {
            Self::Flagged => !world.targets.scores().is_empty(),
            Self::Stale => !world.knowledge.stale_sites().is_empty(),
        }
    }

    /// Past this, the site that was reached first gives way, as it is likely to be the easiest.
    fn most_followed(self) -> usize {
        if self == Self::Flagged { 64 } else { 256 }
    }

    /// Of the inputs that are kept for one site.
    fn most_bytes(self) -> usize {
        if self == Self::Flagged { 2 << 20 } else { 128 << 10 }
    }
}

/// The inputs through one site.
#[derive(Default)]
struct Paths {
    seen: FeatureSet,
    draw: Draw,
    kept: Vec<SeedId>,
    bytes: usize,
    /// In seconds.
    spent: f32,
}

pub(super) struct Vary {
    kind: Kind,
    /// The oldest is first.
    followed: Vec<(SiteId, Paths)>,
    reached: FxHashSet<SiteId>,
    /// The site, and its batches so far.
    turn: Option<(SiteId, u32)>,
    /// SVF may finish after the first seeds have been surveyed.
    has_caught_up: bool,
}

impl Task for Vary {
    fn worth(&self, world: &World) -> Worth {
        match self.turn {
            // Stale sites are guesses too, so their time fades as that of findings does.
            _ if self.followed.is_empty() || !world.is_aiming() => Worth::Idle,
            Some((site, _)) if world.is_fresh_finding(site) => Worth::Fixed(16.0),
            _ => Worth::ByYield(1.5),
        }
    }

    fn propose(&mut self, world: &mut World, batch: &mut Batch) {
        self.turn = match self.turn {
            Some((site, batches)) if batches < BATCHES_IN_A_TURN => Some((site, batches + 1)),
            _ => self.neediest(world).map(|site| (site, 1)),
        };
        let Some((site, _)) = self.turn else { return };
        if let Some(seed) = self.paths(site).and_then(|paths| paths.draw.next(world, |_| 1.0)) {
            world.mutate(seed, Work::Varying, batch);
            batch.watch = Watch::Through(site);
        }
    }

    fn observe(&mut self, world: &mut World, batch: &Batch, outcome: &Outcome) {
        let most_bytes = self.kind.most_bytes();
        let Some(paths) = self.turn.and_then(|(site, _)| self.paths(site)) else { return };
        paths.spent += outcome.cost().as_secs_f32();
        let mut runs = Vec::from_iter(outcome.runs.iter().enumerate().filter(|(_, run)| {
            run.is_through && run.ending == Ending::Finished && !world.is_slow(run)
        }));
        // So that few inputs hold all the edges.
        runs.sort_by_key(|(_, run)| Reverse(run.features.len()));
        for (index, run) in runs {
            let (input, is_new) = (batch.input(index), paths.seen.add(outcome.features_of(run)));
            if is_new && run.seed.is_none() && paths.bytes < most_bytes {
                let seed = world.corpus.add(input, Role::Private, batch.origins[index], run.time);
                paths.bytes += input.len() + BYTES_FOR_EACH;
                paths.kept.push(seed);
                paths.draw.add(seed, world, |_| 1.0);
            }
        }
    }

    fn hear(&mut self, world: &mut World, news: &News) {
        match *news {
            News::Surveyed(ref survey) if self.kind.has_sites(world) => {
                for &site in &survey.coverage.sites {
                    if self.kind.holds(site, world) {
                        self.add_seed(site, survey.seed, world);
                    }
                }
            }
            News::Tick { .. } if self.kind == Kind::Stale && !self.has_caught_up => {
                for site in world.knowledge.stale_sites().to_vec() {
                    self.has_caught_up = true;
                    let is_missed = !self.reached.contains(&site) && self.kind.holds(site, world);
                    if let Some(seed) = world.targets.fastest_seed(site).filter(|_| is_missed) {
                        self.add_seed(site, seed, world);
                    }
                }
            }
            News::Triggered { site, .. } => self.give_up(site, world),
            _ => {}
        }
    }
}

impl Vary {
    pub fn new(kind: Kind) -> Self {
        let (followed, reached, turn, has_caught_up) = Default::default();
        Self { kind, followed, reached, turn, has_caught_up }
    }

    fn paths(&mut self, site: SiteId) -> Option<&mut Paths> {
        self.followed.iter_mut().find(|(each, _)| *each == site).map(|(_, paths)| paths)
    }

    fn neediest(&self, world: &World) -> Option<SiteId> {
        let need = |(site, paths): &&(SiteId, Paths)| {
            OrderedFloat(world.weight(*site) / (paths.spent + HEAD_START))
        };
        let open = self.followed.iter().filter(|&&(site, _)| world.allows(site));
        open.max_by_key(need).map(|&(site, _)| site)
    }

    fn add_seed(&mut self, site: SiteId, seed: SeedId, world: &mut World) {
        if self.reached.insert(site) && world.knowledge.evidence(site) != Some(true) {
            self.followed.push((site, Paths::default()));
        }
        if self.followed.len() > self.kind.most_followed() {
            self.give_up(self.followed[0].0, world);
        }
        if let Some(paths) = self.paths(site) {
            paths.draw.add(seed, world, |_| 1.0);
        }
    }

    fn give_up(&mut self, site: SiteId, world: &mut World) {
        self.turn.take_if(|turn| turn.0 == site);
        for (_, paths) in self.followed.extract_if(.., |(each, _)| *each == site) {
            paths.kept.into_iter().for_each(|seed| world.corpus.let_go(seed));
        }
    }
}
