//! What each of several ways to spend time has found lately.

use std::time::Duration;

/// A way that has had no time yet is taken to be as good as the average, over this many points.
const PRIOR_POINTS: f64 = 4.0;
/// The past is halved whenever it holds this much time, and also this many points or a quarter
/// of the campaign.
const MEMORY_SECONDS: f64 = 2.0;
const MEMORY_POINTS: f64 = 200.0;
const REVIEW_SECONDS: f64 = 0.1;

/// What a run found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Find {
    /// A new seed.
    Entry,
    /// One that takes a new edge; it also counts as an entry.
    Edge,
    Trigger,
}

impl Find {
    pub(super) fn of_seed(has_new_edge: bool) -> Self {
        if has_new_edge { Self::Edge } else { Self::Entry }
    }

    /// About as each is rare.
    fn points(self) -> f64 {
        match self {
            Self::Entry => 0.25,
            Self::Edge => 1.0,
            Self::Trigger => 10.0,
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct Way {
    points: f64,
    seconds: f64,
    merit: f64,
}

#[derive(Debug)]
pub(super) struct Yields {
    ways: Vec<Way>,
    age: f64,
    next_review: f64,
}

impl Yields {
    pub fn new(count: usize) -> Self {
        let ways = vec![Way { points: 0.0, seconds: 0.0, merit: 1.0 }; count];
        Self { ways, age: 0.0, next_review: REVIEW_SECONDS }
    }

    /// The square of its points in a second, as a multiple of the average's.
    pub fn merit(&self, way: usize) -> f64 {
        self.ways[way].merit
    }

    pub fn spend(&mut self, way: usize, time: Duration) {
        self.ways[way].seconds += time.as_secs_f64();
        self.age += time.as_secs_f64();
        if self.age >= self.next_review {
            self.review();
        }
    }

    pub fn credit(&mut self, way: usize, find: Find) {
        self.ways[way].points += find.points();
    }

    fn review(&mut self) {
        self.next_review = self.age + REVIEW_SECONDS;
        let points: f64 = self.ways.iter().map(|way| way.points).sum();
        let seconds: f64 = self.ways.iter().map(|way| way.seconds).sum();
        let is_full =
            seconds > MEMORY_SECONDS && (points > MEMORY_POINTS || seconds > self.age / 4.0);
        for way in &mut self.ways {
            let expected = points * way.seconds / seconds.max(f64::MIN_POSITIVE);
            way.merit = ((way.points + PRIOR_POINTS) / (expected + PRIOR_POINTS)).powi(2);
            if is_full {
                (way.points, way.seconds) = (way.points / 2.0, way.seconds / 2.0);
            }
        }
    }
}
