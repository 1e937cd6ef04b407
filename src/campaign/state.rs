//! What the engine and the plugin's threads share: the machine's board, and the part of it that
//! this instance found out itself.

use super::Cores;
use crate::{
    analysis::{Analysis, BackEnd, Evidence, SiteNetwork, Trait},
    error::Error,
    program::SiteId,
    shared::{Board, Membership},
    steer::{Knowledge, SiteEvent, Team},
    store::Record,
};
use parking_lot::Mutex;
use rustix::time::{ClockId, clock_gettime};
use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicU64},
    },
    thread::Thread,
    time::{Duration, Instant},
};

/// If inference takes longer, as when its process is suspended, the last ranking is used.
const PATIENCE: Duration = Duration::from_secs(20);
/// What a site's probability counts for, beside a site that the user has put first.
const AFTER_THE_FIRST: f64 = 0.001;

pub(crate) struct SharedState {
    pub membership: Membership,
    /// By slot of the board.
    pub own: Mutex<Vec<Record>>,
    /// How many rankings this instance has made, in all its runs.
    pub inferences: AtomicU64,
    /// The checksum of the instance's copy of the analysis.
    pub analysis: AtomicU64,
    /// From SVF, until the inference thread takes it.
    pub better_network: Mutex<Option<SiteNetwork>>,
    pub stale_sites: OnceLock<Vec<SiteId>>,
    /// Until then AFL++ changes the environment, so our threads must not read it. It is false in a
    /// pause too.
    pub is_fuzzing: AtomicBool,
    /// A thread's latest failure, until it is reported. The thread tries again.
    pub problem: Mutex<Option<Error>>,
    /// Set if AFL++ has bound itself to one.
    pub cores: Option<Cores>,
}

impl SharedState {
    pub fn board(&self) -> &Board {
        &self.membership.board
    }

    /// Only SVF tells them.
    pub(super) fn note_stale_sites(&self, analysis: &Analysis) {
        if analysis.back_end == BackEnd::Svf {
            let sites = (0..).map(SiteId).zip(&analysis.derivations.traits);
            let stale = sites.filter(|(_, traits)| traits.has(Trait::Stale));
            let _ = self.stale_sites.set(stale.map(|(site, _)| site).collect());
        }
    }
}

pub(crate) struct SharedKnowledge {
    state: Arc<SharedState>,
    inference: Thread,
    has_news: bool,
    /// This instance's latest request for inference.
    request: (u64, Instant),
    seen_clearings: u64,
    first_sites: Vec<SiteId>,
}

impl SharedKnowledge {
    pub fn new(state: Arc<SharedState>, inference: Thread, first_sites: Vec<SiteId>) -> Self {
        let seen_clearings = state.board().clearings();
        Self {
            state,
            inference,
            has_news: false,
            request: (0, Instant::now()),
            seen_clearings,
            first_sites,
        }
    }
}

fn machine_time() -> Duration {
    clock_gettime(ClockId::Monotonic).try_into().unwrap_or_default()
}

impl Knowledge for SharedKnowledge {
    fn evidence(&self, site: SiteId) -> Evidence {
        self.state.board().progress_of(site.index()).evidence()
    }

    fn attempts(&self, site: SiteId) -> u32 {
        self.state.board().progress_of(site.index()).attempts
    }

    fn learn(&mut self, site: SiteId, event: SiteEvent) {
        let mut own = self.state.own.lock();
        let record = &mut own[site.index()];
        let (mut attempts, mut has_failed) = (0, false);
        record.reached = true;
        record.triggered |= event == SiteEvent::Triggered;
        if let SiteEvent::Tried { mutants, failed } = event {
            (attempts, has_failed) = (1, failed);
            record.attempts += 1;
            record.cleared += u32::from(!failed);
            record.mutants += u64::from(mutants);
            self.state.board().add_mutants(site.index(), mutants.into());
        }
        if let SiteEvent::Ran { executions } = event {
            record.executions += executions;
            self.state.board().add_executions(site.index(), executions);
            self.has_news = true;
        }
        self.has_news |= self.state.board().change(site.index(), |mut progress| {
            progress.reached = true;
            progress.triggered |= event == SiteEvent::Triggered;
            progress.failed |= has_failed;
            progress.attempts = progress.attempts.saturating_add(attempts);
            progress
        });
    }

    /// Once in each cycle is enough: if every instance cleared, the top targets would be all that
    /// a large team ever tried.
    fn clear_failures(&mut self) {
        let board = self.state.board();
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
            self.request = (self.state.board().ask(), Instant::now());
            self.inference.unpark();
        }
    }

    fn probabilities(&mut self) -> Option<Vec<f64>> {
        let (request, asked) = self.request;
        if !self.state.board().has_answered(request) && asked.elapsed() < PATIENCE {
            return None;
        }
        let mut probabilities = self.state.board().ranking()?.probabilities;
        if !self.first_sites.is_empty() {
            probabilities.iter_mut().for_each(|probability| *probability *= AFTER_THE_FIRST);
            self.first_sites.iter().for_each(|site| probabilities[site.index()] = 1.0);
        }
        Some(probabilities)
    }

    fn stale_sites(&self) -> &[SiteId] {
        self.state.stale_sites.get().map_or(&[], Vec::as_slice)
    }

    fn puts_findings_first(&self) -> bool {
        !self.first_sites.is_empty()
    }

    fn team(&self) -> Team {
        self.state.board().team()
    }

    fn is_claimed(&self, site: SiteId) -> bool {
        self.state.board().is_claimed(site.index(), machine_time())
    }

    fn claim(&mut self, site: SiteId, lease: Duration) -> bool {
        self.state.board().claim(site.index(), machine_time(), lease)
    }

    fn release(&mut self, site: SiteId) {
        self.state.board().release(site.index());
    }
}
