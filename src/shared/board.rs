//! One machine's evidence, claims and ranking: a mapped file that all its instances share.
//!
//! Every change is one atomic step on one word, so a process may die between any two. The ranking
//! has two copies: the writer fills the one that is not current, and then counts up.

use super::{
    SiteProgress,
    words::{WORD, Words},
};
use crate::{
    analysis::{Evidence, Ranking},
    error::{Error, IoContext, Result},
    steer::Team,
};
use parking_lot::Mutex;
use std::{
    collections::HashMap,
    fs::File,
    io::Write,
    path::Path,
    sync::atomic::{
        AtomicU64,
        Ordering::{AcqRel, Acquire, Relaxed, Release},
        fence,
    },
    time::Duration,
};

const MAGIC: u64 = u64::from_ne_bytes(*b"BAYZRANK");
const VERSION: u64 = 1;

const MAGIC_AT: usize = 0;
const VERSION_AT: usize = 1;
const SITE_COUNT_AT: usize = 2;
const FLAG_COUNT_AT: usize = 3;
const CREATED_AT: usize = 4;
const PUBLISHED_AT: usize = 5;
/// The number of the latest request for inference, and of the latest that has been met.
const ASKED_AT: usize = 6;
const ANSWERED_AT: usize = 7;
const CLEARINGS_AT: usize = 8;
const TEAM_AT: usize = 9;
const HEADER_WORDS: usize = 10;

/// The arrays after the header, each with a word for every site and flagged block.
const STATES: usize = 0;
const MUTANTS: usize = 1;
const CLAIMS: usize = 2;
const EXECUTIONS: usize = 3;
const ARRAYS: usize = 4;

const EVIDENCE_CODES: [Evidence; 3] = [None, Some(false), Some(true)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub sites: usize,
    pub flags: usize,
}

impl Shape {
    fn slots(self) -> usize {
        self.sites + self.flags
    }

    /// A copy of the ranking is its convergence flag, the probabilities, then the evidence.
    fn copy_words(self) -> usize {
        1 + 2 * self.sites
    }

    fn total_words(self) -> usize {
        HEADER_WORDS + ARRAYS * self.slots() + 2 * self.copy_words()
    }
}

pub struct Board {
    words: Words,
    shape: Shape,
    /// By slot: when each of this process's claims ends. No later claim can have the same end.
    claims: Mutex<HashMap<usize, u64>>,
}

impl Board {
    /// Fills an empty file. `created` is in milliseconds since the epoch.
    pub(super) fn format(mut file: &File, shape: Shape, created: u64) -> std::io::Result<()> {
        // Written out in full, as a store into a hole would be fatal on a full disk.
        let mut content = vec![0; shape.total_words()];
        content[MAGIC_AT] = MAGIC;
        content[VERSION_AT] = VERSION;
        content[SITE_COUNT_AT] = shape.sites as u64;
        content[FLAG_COUNT_AT] = shape.flags as u64;
        content[CREATED_AT] = created;
        file.write_all(bytemuck::cast_slice(&content))
    }

    /// Opens a board for reading only.
    pub fn open(path: &Path) -> Result<Self> {
        let words = File::open(path).and_then(|file| Words::read_only(&file));
        Self::check(words.cannot("read", path)?, path)
    }

    pub(super) fn check(words: Words, path: &Path) -> Result<Self> {
        let word = |index: usize| words.get(index).map(|word| word.load(Relaxed));
        let count = |index| word(index).unwrap_or(0).min((usize::MAX / WORD / 8) as u64) as usize;
        let shape = Shape { sites: count(SITE_COUNT_AT), flags: count(FLAG_COUNT_AT) };
        if word(MAGIC_AT) != Some(MAGIC)
            || word(VERSION_AT) != Some(VERSION)
            || words.len() != shape.total_words()
        {
            return Err(Error::new(
                format!("the ranking {} is damaged, or from another Bayzzer", path.display()),
                "stop all instances on this machine, and resume the campaign",
            ));
        }
        Ok(Self { words, shape, claims: Mutex::default() })
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    pub fn created(&self) -> u64 {
        self.words[CREATED_AT].load(Relaxed)
    }

    /// A slot is a site's number, or a flagged block's after those.
    pub fn progress_of(&self, slot: usize) -> SiteProgress {
        let word = |array| self.array(array)[slot].load(Relaxed);
        SiteProgress::from_words(word(STATES), word(MUTANTS), word(EXECUTIONS))
    }

    pub fn progress(&self) -> impl Iterator<Item = SiteProgress> {
        (0..self.shape.slots()).map(|slot| self.progress_of(slot))
    }

    /// Changes all of a slot but its mutants and executions. Says whether that changed its evidence.
    pub fn change(&self, slot: usize, change: impl Fn(SiteProgress) -> SiteProgress) -> bool {
        let decode = |word| SiteProgress::from_words(word, 0, 0);
        // An unchanged page need not go back to the disk.
        let changed = |word| Some(change(decode(word)).to_word()).filter(|&new| new != word);
        let before = self.array(STATES)[slot].fetch_update(Relaxed, Relaxed, changed).map(decode);
        before.is_ok_and(|before| before.evidence() != change(before).evidence())
    }

    pub fn add_mutants(&self, slot: usize, mutants: u64) {
        self.array(MUTANTS)[slot].fetch_add(mutants, Relaxed);
    }

    pub fn add_executions(&self, slot: usize, executions: u64) {
        self.array(EXECUTIONS)[slot].fetch_add(executions, Relaxed);
    }

    /// Takes in what files say of each slot, and asks for inference if that changes the evidence.
    pub fn absorb(&self, stored: impl Iterator<Item = SiteProgress>) {
        let mut has_changed = false;
        for (slot, stored) in stored.enumerate() {
            for (array, count) in [(MUTANTS, stored.mutants), (EXECUTIONS, stored.executions)] {
                if self.array(array)[slot].load(Relaxed) < count {
                    self.array(array)[slot].fetch_max(count, Relaxed);
                    has_changed = true;
                }
            }
            has_changed |= self.change(slot, |own| own.absorb(stored));
        }
        if has_changed {
            self.ask();
        }
    }

    /// `now` is any clock that the machine's processes share.
    pub fn is_claimed(&self, slot: usize, now: Duration) -> bool {
        self.array(CLAIMS)[slot].load(Relaxed) > now.as_millis() as u64
    }

    pub fn claim(&self, slot: usize, now: Duration, lease: Duration) -> bool {
        let (now, end) = (now.as_millis() as u64, (now + lease).as_millis() as u64);
        let take = |old| (old <= now).then_some(end);
        let is_taken = self.array(CLAIMS)[slot].fetch_update(Relaxed, Relaxed, take).is_ok();
        if is_taken {
            self.claims.lock().insert(slot, end);
        }
        is_taken
    }

    /// Only a claim of one's own: once that has lapsed, another instance may hold the slot.
    pub fn release(&self, slot: usize) {
        if let Some(end) = self.claims.lock().remove(&slot) {
            let _ = self.array(CLAIMS)[slot].compare_exchange(end, 0, Relaxed, Relaxed);
        }
    }

    /// Says, once, whether its file was cut short. It has been empty and private since.
    pub(crate) fn take_loss(&self) -> bool {
        self.words.take_loss()
    }

    pub fn clearings(&self) -> u64 {
        self.words[CLEARINGS_AT].load(Relaxed)
    }

    /// Counts one more clearing of negative evidence, unless another has come since `seen`.
    pub fn begin_clearing(&self, seen: u64) -> bool {
        self.words[CLEARINGS_AT].compare_exchange(seen, seen + 1, Relaxed, Relaxed).is_ok()
    }

    pub fn team(&self) -> Team {
        let word = self.words[TEAM_AT].load(Relaxed);
        Team { size: ((word >> 1) as u32).max(1), is_spread: word & 1 == 1 }
    }

    pub fn set_team(&self, team: Team) {
        self.words[TEAM_AT].store(u64::from(team.size) << 1 | u64::from(team.is_spread), Relaxed);
    }

    /// Asks for inference on the evidence so far, and returns the request's number.
    pub fn ask(&self) -> u64 {
        self.words[ASKED_AT].fetch_add(1, AcqRel) + 1
    }

    /// The latest request, if it has not been met.
    pub fn open_request(&self) -> Option<u64> {
        Some(self.words[ASKED_AT].load(Acquire)).filter(|&request| !self.has_answered(request))
    }

    pub fn has_answered(&self, request: u64) -> bool {
        self.words[ANSWERED_AT].load(Acquire) >= request
    }

    /// How many rankings have been published.
    pub fn published(&self) -> u64 {
        self.words[PUBLISHED_AT].load(Relaxed)
    }

    /// Only the holder of [`super::Duty::Inference`] may publish.
    pub fn publish(&self, ranking: &Ranking, request: u64) {
        let published = self.published() + 1;
        // Whoever sees any of the stores below must also see the count that retired this copy.
        fence(Release);
        let code = |evidence: &Evidence| evidence.map_or(0, |triggered| 1 + u64::from(triggered));
        let values = [u64::from(ranking.converged)]
            .into_iter()
            .chain(ranking.probabilities.iter().map(|probability| probability.to_bits()))
            .chain(ranking.evidence.iter().map(code));
        for (word, value) in self.copy(published).iter().zip(values) {
            word.store(value, Relaxed);
        }
        self.words[PUBLISHED_AT].store(published, Release);
        self.words[ANSWERED_AT].store(request, Release);
    }

    /// None until the first ranking is published.
    pub fn ranking(&self) -> Option<Ranking> {
        loop {
            let published = self.published();
            fence(Acquire);
            if published == 0 {
                return None;
            }
            let mut values = self.copy(published).iter().map(|word| word.load(Relaxed));
            let ranking = Ranking {
                converged: values.next() == Some(1),
                probabilities: values.by_ref().take(self.shape.sites).map(f64::from_bits).collect(),
                evidence: values
                    .map(|code| EVIDENCE_CODES.get(code as usize).copied().flatten())
                    .collect(),
            };
            fence(Acquire);
            if self.published() == published {
                return Some(ranking);
            }
        }
    }

    fn array(&self, number: usize) -> &[AtomicU64] {
        &self.words[HEADER_WORDS + number * self.shape.slots()..][..self.shape.slots()]
    }

    fn copy(&self, published: u64) -> &[AtomicU64] {
        let size = self.shape.copy_words();
        let start = HEADER_WORDS + ARRAYS * self.shape.slots() + (published % 2) as usize * size;
        &self.words[start..][..size]
    }
}
