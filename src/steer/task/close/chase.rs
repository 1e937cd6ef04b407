//! What is known of the way to one bound: the closest input, and other seeds to start from.

use crate::{
    program::{Edge, Headroom, Switch},
    steer::SeedId,
};
use std::time::Duration;

const MOST_LEADS: usize = 12;
/// Every bound counts as having had so many seconds already.
const HEAD_START: f64 = 0.005;
/// What a bound is worth while every input has left it the same room.
const IF_STEADY: f64 = 0.05;
/// Underflows are rarer than overflows.
const IF_AT_THE_START: f64 = 0.25;

pub(super) struct Chase {
    /// An input that we keep for it.
    pub closest: Option<(Headroom, SeedId)>,
    /// Of that input.
    length: usize,
    pub switch: Switch,
    /// Whether inputs have left it different room.
    pub varies: bool,
    least_room: u32,
    /// Seeds that it has had no turn on, with their room; the newest last.
    leads: Vec<(u32, SeedId)>,
    /// In seconds. Progress halves it.
    spent: f64,
    is_lead_due: bool,
}

impl Chase {
    pub fn new(room: u32, switch: Switch) -> Self {
        Self {
            closest: None,
            length: 0,
            switch,
            varies: false,
            least_room: room,
            leads: Vec::new(),
            spent: 0.0,
            is_lead_due: true,
        }
    }

    /// A new seed has come to the site, most likely by a new path.
    pub fn add_lead(&mut self, room: u32, seed: SeedId) {
        self.note(room);
        if self.leads.len() >= MOST_LEADS {
            // The oldest goes, unless it is the best.
            self.leads.remove(usize::from(self.best_lead() == Some(0)));
        }
        self.leads.push((room, seed));
    }

    /// A much shorter input is quicker to run and to probe.
    pub fn wants(&self, seen: Headroom, length: usize) -> bool {
        let is_better = |(closest, _): (Headroom, _)| {
            seen.room < closest.room || (seen.room == closest.room && 4 * length < 3 * self.length)
        };
        self.closest.is_none_or(is_better)
    }

    /// Returns the input that it replaces.
    pub fn replace_closest(
        &mut self,
        seen: Headroom,
        seed: SeedId,
        length: usize,
    ) -> Option<SeedId> {
        self.length = length;
        self.note(seen.room);
        self.is_lead_due = false;
        self.closest.replace((seen, seed)).map(|(_, seed)| seed)
    }

    pub fn charge(&mut self, time: Duration) {
        self.spent += time.as_secs_f64();
    }

    /// What its site's weight is multiplied by. 0 if it has no seed.
    pub fn promise(&self, edge: Edge) -> f64 {
        let has_seed = self.closest.is_some() || !self.leads.is_empty();
        let steadiness = if self.varies { 1.0 } else { IF_STEADY };
        let side = if edge == Edge::Start { IF_AT_THE_START } else { 1.0 };
        f64::from(has_seed) * steadiness * side / (self.spent + HEAD_START)
    }

    /// The closest input and the best lead take turns.
    pub fn take_seed(&mut self) -> Option<SeedId> {
        self.is_lead_due ^= true;
        let closest = self.closest.map(|(_, seed)| seed);
        match self.best_lead() {
            // The last lead stays for as long as there is nothing else.
            Some(_) if closest.is_none() && self.leads.len() == 1 => Some(self.leads[0].1),
            Some(best) if closest.is_none() || !self.is_lead_due => Some(self.leads.remove(best).1),
            _ => closest,
        }
    }

    /// The newest of those with the least room.
    fn best_lead(&self) -> Option<usize> {
        (0..self.leads.len()).rev().min_by_key(|&place| self.leads[place].0)
    }

    fn note(&mut self, room: u32) {
        self.varies |= room != self.least_room;
        if room < self.least_room {
            self.least_room = room;
            self.spent /= 2.0;
        }
    }
}
