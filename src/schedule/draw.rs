//! Draws the seed that has had the least time for what it is worth.
//!
//! The chance that one more mutant finds something falls about as the time already spent, so time
//! in proportion to worth makes the most of it. A new seed has had none, and so comes first.

use super::SeedId;
use crate::program::SiteId;
use std::{collections::BinaryHeap, time::Duration};

/// A site lists its first so many seeds, and ever fewer of the later ones, so that memory grows
/// with the logarithm of the queue.
const FULLY_LISTED: u32 = 16;
/// Every seed counts as having had so many seconds already.
const HEAD_START: f32 = 0.005;
/// No seed counts as faster than this.
const SHORTEST_RUN: Duration = Duration::from_micros(10);

#[derive(Debug, Default)]
struct Seed {
    is_usable: bool,
    /// The sites that list it.
    sites: Box<[SiteId]>,
    /// In seconds.
    spent: f32,
    /// Its mutants that reached or triggered a new site.
    finds: u32,
    /// What its speed multiplies its worth by.
    pace: f32,
}

#[derive(Clone, Copy, Debug, Default)]
struct Site {
    seeds: u32,
    listed: u32,
    /// While it is a target.
    weight: f32,
}

#[derive(Debug)]
pub(super) struct Draw {
    seeds: Vec<Seed>,
    sites: Vec<Site>,
    /// If not, all seeds are worth the same.
    has_targets: bool,
    /// By priority, whose bits sort as it does; then the newest.
    waiting: BinaryHeap<(u32, SeedId)>,
}

impl Draw {
    pub fn new(site_count: usize) -> Self {
        let sites = vec![Site::default(); site_count];
        Self { seeds: Vec::new(), sites, has_targets: false, waiting: BinaryHeap::new() }
    }

    /// Without a `run_time`, its speed does not count.
    pub fn add(
        &mut self,
        id: SeedId,
        reached: &[SiteId],
        run_time: Option<Duration>,
        random: &mut fastrand::Rng,
    ) {
        let is_listed = |site: &SiteId| {
            let site = &mut self.sites[site.index()];
            site.seeds += 1;
            let is_listed = random.u32(..site.seeds) < FULLY_LISTED;
            site.listed += u32::from(is_listed);
            is_listed
        };
        let sites = reached.iter().copied().filter(is_listed).collect();
        if self.seeds.len() <= id.index() {
            self.seeds.resize_with(id.index() + 1, Seed::default);
        }
        let pace =
            SHORTEST_RUN.div_duration_f32(run_time.unwrap_or_default().max(SHORTEST_RUN)).sqrt();
        self.seeds[id.index()] = Seed { is_usable: true, sites, pace, ..Seed::default() };
        self.give_back(id);
    }

    pub fn forget(&mut self, id: SeedId) {
        let Some(seed) = self.seeds.get_mut(id.index()) else { return };
        std::mem::take(seed).sites.iter().for_each(|site| self.sites[site.index()].listed -= 1);
    }

    /// Each target's weight is shared by the seeds through it.
    pub fn aim(&mut self, targets: &[(SiteId, f64)]) {
        self.has_targets = !targets.is_empty();
        self.sites.iter_mut().for_each(|site| site.weight = 0.0);
        let heaviest = targets.iter().map(|&(_, weight)| weight).fold(f64::MIN_POSITIVE, f64::max);
        for &(site, weight) in targets {
            self.sites[site.index()].weight = (weight / heaviest) as f32;
        }
        self.waiting.clear();
        (0..self.seeds.len() as u32).for_each(|id| self.give_back(SeedId(id)));
    }

    /// The seed is not drawn again until it is given back, or the targets change.
    pub fn take(&mut self) -> Option<SeedId> {
        loop {
            let (priority, id) = self.waiting.pop()?;
            // While it waited, its targets may have been triggered, or found by other seeds.
            if self.priority(id) >= f32::from_bits(priority) {
                return Some(id);
            }
            self.give_back(id);
        }
    }

    pub fn give_back(&mut self, id: SeedId) {
        let priority = self.priority(id);
        if priority > 0.0 {
            self.waiting.push((priority.to_bits(), id));
        }
    }

    pub fn charge(&mut self, id: SeedId, time: Duration) {
        self.seeds[id.index()].spent += time.as_secs_f32();
    }

    pub fn credit(&mut self, id: SeedId) {
        self.seeds[id.index()].finds += 1;
    }

    /// The targets that a seed is known to reach.
    pub fn targets_of(&self, id: SeedId) -> impl Iterator<Item = SiteId> {
        let sites = self.seeds[id.index()].sites.iter().copied();
        sites.filter(|site| self.sites[site.index()].weight > 0.0)
    }

    pub fn retire(&mut self, site: SiteId) {
        self.sites[site.index()].weight = 0.0;
    }

    fn priority(&self, id: SeedId) -> f32 {
        let seed = &self.seeds[id.index()];
        let share = |site: &SiteId| {
            let Site { weight, listed, .. } = self.sites[site.index()];
            weight / listed as f32
        };
        let worth = match self.has_targets {
            true => seed.sites.iter().map(share).sum(),
            false => f32::from(u8::from(seed.is_usable)),
        };
        worth * seed.pace * (1.0 + seed.finds as f32).sqrt() / (seed.spent + HEAD_START)
    }
}
