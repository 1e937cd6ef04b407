//! What the scheduler and the plugin's threads share: the machine's board, and the part of it that
//! this instance found out itself.

use crate::{
    analysis::Evidence,
    program::SiteId,
    schedule::{Knowledge, Lesson, Team},
    shared::{Board, Membership},
    store::Record,
};
use parking_lot::Mutex;
use rustix::time::{ClockId, clock_gettime};
use std::{
    sync::{Arc, atomic::AtomicU64},
    thread::Thread,
    time::{Duration, Instant},
};

/// If inference takes longer, as when its process is suspended, the last ranking is used.
const PATIENCE: Duration = Duration::from_secs(20);

pub(super) struct Commons {
    pub membership: Membership,
    /// By slot of the board.
    pub own: Mutex<Vec<Record>>,
    /// How many rankings this instance has made, in all its runs.
    pub inferences: AtomicU64,
}

impl Commons {
    pub fn board(&self) -> &Board {
        &self.membership.board
    }
}

pub(super) struct SharedKnowledge {
    commons: Arc<Commons>,
    inference: Thread,
    has_news: bool,
    /// This instance's latest request for inference.
    request: (u64, Instant),
    seen_clearings: u64,
}

impl SharedKnowledge {
    pub fn new(commons: Arc<Commons>, inference: Thread) -> Self {
        let seen_clearings = commons.board().clearings();
        Self { commons, inference, has_news: false, request: (0, Instant::now()), seen_clearings }
    }
}

fn machine_time() -> Duration {
    clock_gettime(ClockId::Monotonic).try_into().unwrap_or_default()
}

impl Knowledge for SharedKnowledge {
    fn evidence(&self, site: SiteId) -> Evidence {
        self.commons.board().progress_of(site.index()).evidence()
    }

    fn attempts(&self, site: SiteId) -> u32 {
        self.commons.board().progress_of(site.index()).attempts
    }

    fn learn(&mut self, site: SiteId, lesson: Lesson) {
        let mut own = self.commons.own.lock();
        let record = &mut own[site.index()];
        let (mut attempts, mut has_failed) = (0, false);
        record.reached = true;
        record.triggered |= lesson == Lesson::Triggered;
        if let Lesson::Tried { mutants, failed } = lesson {
            (attempts, has_failed) = (1, failed);
            record.attempts += 1;
            record.cleared += u32::from(!failed);
            record.mutants += u64::from(mutants);
            self.commons.board().add_mutants(site.index(), mutants.into());
        }
        if let Lesson::Ran { executions } = lesson {
            record.executions += executions;
            self.commons.board().add_executions(site.index(), executions);
            self.has_news = true;
        }
        self.has_news |= self.commons.board().change(site.index(), |mut progress| {
            progress.reached = true;
            progress.triggered |= lesson == Lesson::Triggered;
            progress.failed |= has_failed;
            progress.attempts = progress.attempts.saturating_add(attempts);
            progress
        });
    }

    /// Once in each cycle is enough: if every instance cleared, the top targets would be all that
    /// a large team ever tried.
    fn clear_failures(&mut self) {
        let board = self.commons.board();
        if board.begin_clearing(self.seen_clearings) {
            for slot in 0..board.progress().count() {
                self.has_news |= board.change(slot, |mut progress| {
                    progress.failed = false;
                    progress
                });
            }
        }
        self.seen_clearings = board.clearings();
    }

    fn update(&mut self) {
        if std::mem::take(&mut self.has_news) {
            self.request = (self.commons.board().ask(), Instant::now());
            self.inference.unpark();
        }
    }

    fn probabilities(&mut self) -> Option<Vec<f64>> {
        let (request, asked) = self.request;
        if !self.commons.board().has_answered(request) && asked.elapsed() < PATIENCE {
            return None;
        }
        Some(self.commons.board().ranking()?.probabilities)
    }

    fn team(&self) -> Team {
        self.commons.board().team()
    }

    fn is_claimed(&self, site: SiteId) -> bool {
        self.commons.board().is_claimed(site.index(), machine_time())
    }

    fn claim(&mut self, site: SiteId, lease: Duration) -> bool {
        self.commons.board().claim(site.index(), machine_time(), lease)
    }

    fn release(&mut self, site: SiteId) {
        self.commons.board().release(site.index());
    }
}
