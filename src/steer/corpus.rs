//! Every input that is kept to be mutated, whether or not AFL++ has it too.

use super::{Origin, SeedId};
use crate::mutate::{Frames, difference};
use fastrand::Rng;
use rustc_hash::{FxHashMap, FxHashSet};
use std::{
    ops::{Index, IndexMut, Range},
    rc::Rc,
    time::Duration,
};

/// A family lends pieces to its own only once it has about so many members.
const SMALL_FAMILY: usize = 4;

/// Why a seed is kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// AFL++ has it in its queue.
    Queued,
    /// It has new features, and AFL++ is to get it.
    Found,
    /// It reaches what no other seed does, though AFL++ would see nothing new in it.
    Kept,
    /// One task has it for itself, as a trigger or as the closest input to a bound.
    Private,
}

#[derive(Debug)]
pub struct Seed {
    /// Empty once it has been let go.
    pub bytes: Rc<[u8]>,
    pub role: Role,
    pub origin: Origin,
    /// Its first ancestor, or itself. Those with one founder are a family.
    pub founder: SeedId,
    /// It is one of the user's own seeds.
    pub is_given: bool,
    /// The bytes in which it differs from its parent, and which so made it new.
    pub novelty: Option<Range<usize>>,
    pub frames: Frames,
    pub run_time: Duration,
    /// By its mutants, under any task.
    pub spent: Duration,
    /// For the known faults that its mutants bring back.
    pub crash_points: f32,
    /// Its mutants since the round began.
    pub mutants: u32,
    pub awaits_survey: bool,
}

impl Seed {
    /// Nanoseconds to run, times bytes.
    pub fn cost(&self) -> u64 {
        (self.run_time.as_nanos() as u64).saturating_mul(self.bytes.len() as u64)
    }
}

#[derive(Debug, Default)]
pub struct Corpus {
    seeds: Vec<Seed>,
    /// Those that every task may use.
    common: Vec<SeedId>,
    /// These two are of those.
    given: Vec<SeedId>,
    families: FxHashMap<SeedId, Vec<SeedId>>,
}

impl Corpus {
    /// `bytes` must not be empty.
    pub fn add(&mut self, bytes: &[u8], role: Role, origin: Origin, run_time: Duration) -> SeedId {
        let (novelty, frames, spent, is_given, crash_points, mutants, awaits_survey) =
            Default::default();
        let id = SeedId(self.seeds.len() as u32);
        let seed = Seed {
            bytes: [].into(),
            role,
            origin,
            founder: origin.parent.map_or(id, |parent| self[parent].founder),
            is_given,
            novelty,
            frames,
            run_time,
            spent,
            crash_points,
            mutants,
            awaits_survey,
        };
        self.seeds.push(seed);
        self.replace(id, bytes);
        id
    }

    pub fn replace(&mut self, id: SeedId, bytes: &[u8]) {
        let parent = self[id].origin.parent.map(|parent| &*self[parent].bytes);
        let parent = parent.filter(|parent| !parent.is_empty() && *parent != bytes);
        self[id].novelty = parent.map(|parent| difference(parent, bytes));
        self[id].bytes = bytes.into();
        self[id].frames = self.inherited(id);
    }

    /// Its descendants get them too, unless they know more.
    pub fn set_frames(&mut self, id: SeedId, frames: Frames) {
        self[id].frames = frames;
        let mut family = FxHashSet::from_iter([id]);
        for later in (id.0 + 1..self.seeds.len() as u32).map(SeedId) {
            if self[later].origin.parent.is_some_and(|parent| family.contains(&parent)) {
                let frames = self.inherited(later);
                if frames.count() > self[later].frames.count() {
                    self[later].frames = frames;
                    family.insert(later);
                }
            }
        }
    }

    fn inherited(&self, id: SeedId) -> Frames {
        let parent = self[id].origin.parent.map(|parent| &self[parent]);
        parent.map(|it| it.frames.passed_on(&it.bytes, &self[id].bytes)).unwrap_or_default()
    }

    /// For a private seed that its task has done with.
    pub fn let_go(&mut self, id: SeedId) {
        (self[id].bytes, self[id].frames) = Default::default();
    }

    pub fn all(&self) -> impl Iterator<Item = (SeedId, &Seed)> {
        (0..).map(SeedId).zip(&self.seeds)
    }

    pub fn common(&self) -> &[SeedId] {
        &self.common
    }

    pub(super) fn make_common(&mut self, id: SeedId) {
        self.common.push(id);
        self.given.extend(self[id].is_given.then_some(id));
        self.families.entry(self[id].founder).or_default().push(id);
    }

    pub(super) fn given_count(&self) -> usize {
        self.given.len()
    }

    /// A seed whose pieces are likely to fit that one: mostly a given one, whose pieces are valid,
    /// or one of its family, which has its layout.
    pub(super) fn donor_for(&self, seed: &Seed, random: &mut Rng) -> Option<SeedId> {
        let given = random.choice(&self.given).filter(|_| random.u8(..3) == 0);
        let kin = self
            .families
            .get(&seed.founder)
            .and_then(|family| family.get(random.usize(..family.len() * 4 / 3 + SMALL_FAMILY)));
        given.or(kin).or_else(|| random.choice(&self.common)).copied()
    }
}

impl Index<SeedId> for Corpus {
    type Output = Seed;

    fn index(&self, id: SeedId) -> &Seed {
        &self.seeds[id.index()]
    }
}

impl IndexMut<SeedId> for Corpus {
    fn index_mut(&mut self, id: SeedId) -> &mut Seed {
        &mut self.seeds[id.index()]
    }
}
