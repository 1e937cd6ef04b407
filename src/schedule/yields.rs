//! Divides time between several ways to spend it, by what each has found lately.

use std::time::Duration;

/// A way that has had no time yet is taken to be as good as the average, over this many finds.
const PRIOR_FINDS: f64 = 4.0;
/// The past is halved whenever it holds this much time, and also this many finds or a quarter
/// of the campaign.
const MEMORY_SECONDS: f64 = 10.0;
const MEMORY_FINDS: f64 = 200.0;
const REVIEW_SECONDS: f64 = 0.25;

/// What an execution found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Find {
    /// A queue entry.
    Entry,
    /// One that reaches a site for the first time; it also counts as an entry.
    Site,
    Trigger,
}

impl Find {
    /// About as each is rare.
    fn worth(self) -> f64 {
        match self {
            Self::Entry => 0.25,
            Self::Site => 1.0,
            Self::Trigger => 10.0,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Yields<const WAYS: usize> {
    finds: [f64; WAYS],
    seconds: [f64; WAYS],
    age: f64,
    next_review: f64,
}

impl<const WAYS: usize> Default for Yields<WAYS> {
    fn default() -> Self {
        Self { finds: [0.0; WAYS], seconds: [0.0; WAYS], age: 0.0, next_review: REVIEW_SECONDS }
    }
}

impl<const WAYS: usize> Yields<WAYS> {
    /// Now and then, it returns each way's finds in a second, as a multiple of the average.
    pub fn spend(&mut self, way: usize, time: Duration) -> Option<[f64; WAYS]> {
        self.seconds[way] += time.as_secs_f64();
        self.age += time.as_secs_f64();
        (self.age >= self.next_review).then(|| self.review())
    }

    pub fn credit(&mut self, way: usize, find: Find) {
        self.finds[way] += find.worth();
    }

    fn review(&mut self) -> [f64; WAYS] {
        self.next_review = self.age + REVIEW_SECONDS;
        let (finds, seconds) = (self.finds.iter().sum::<f64>(), self.seconds.iter().sum::<f64>());
        let merits = std::array::from_fn(|way| {
            let expected = finds * self.seconds[way] / seconds.max(f64::MIN_POSITIVE);
            (self.finds[way] + PRIOR_FINDS) / (expected + PRIOR_FINDS)
        });
        if seconds > MEMORY_SECONDS && (finds > MEMORY_FINDS || seconds > self.age / 4.0) {
            self.finds.iter_mut().chain(&mut self.seconds).for_each(|past| *past /= 2.0);
        }
        merits
    }
}
