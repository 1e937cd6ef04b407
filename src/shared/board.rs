//! The live ranking: a mapped file that the inference thread writes, and that the scheduler and
//! `bayzzer rank` read without waiting.
//!
//! After the header come the sites' progress and two copies of the ranking. The writer fills the
//! copy that is not current and then counts up, so a writer that dies leaves a whole ranking.

use super::words::{WORD, Words};
use crate::{
    analysis::{Evidence, Ranking},
    error::{Error, IoContext, Result},
    files,
};
use std::{
    fs::File,
    path::Path,
    sync::atomic::{
        AtomicU64,
        Ordering::{Acquire, Relaxed, Release},
        fence,
    },
};

const MAGIC: u64 = u64::from_ne_bytes(*b"BAYZRANK");
const VERSION: u64 = 1;

const MAGIC_AT: usize = 0;
const VERSION_AT: usize = 1;
const FINGERPRINT_AT: usize = 2;
const SITE_COUNT_AT: usize = 3;
const PUBLISHED_AT: usize = 4;
const HEADER_WORDS: usize = 5;

/// A copy of the ranking is its convergence flag, the probabilities, then the evidence.
const fn copy_words(site_count: usize) -> usize {
    1 + 2 * site_count
}

const fn total_words(site_count: usize) -> usize {
    HEADER_WORDS + site_count + 2 * copy_words(site_count)
}

const EVIDENCE_CODES: [Evidence; 3] = [None, Some(false), Some(true)];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SiteProgress {
    pub reached: bool,
    /// How often the site's budget was spent.
    pub attempts: u32,
}

pub struct Board {
    words: Words,
    site_count: usize,
}

impl Board {
    /// `fingerprint` is that of the analysis whose sites these are.
    pub fn create(path: &Path, fingerprint: u64, site_count: usize) -> Result<Self> {
        // Written out in full, as a store into a hole would be fatal on a full disk.
        let mut content = vec![0; total_words(site_count)];
        content[MAGIC_AT] = MAGIC;
        content[VERSION_AT] = VERSION;
        content[FINGERPRINT_AT] = fingerprint;
        content[SITE_COUNT_AT] = site_count as u64;
        let file = files::replace(path, bytemuck::cast_slice(&content)).cannot("write", path)?;
        Ok(Self { words: Words::writable(&file).cannot("map", path)?, site_count })
    }

    /// Opens a board for reading only.
    pub fn open(path: &Path) -> Result<Self> {
        let words =
            File::open(path).and_then(|file| Words::read_only(&file)).cannot("read", path)?;
        let word = |index: usize| words.get(index).map(|word| word.load(Relaxed));
        let site_count = word(SITE_COUNT_AT).unwrap_or(0).min((usize::MAX / WORD) as u64) as usize;
        if word(MAGIC_AT) != Some(MAGIC)
            || word(VERSION_AT) != Some(VERSION)
            || words.len() != total_words(site_count)
        {
            return Err(Error::new(
                format!("the ranking {} is damaged, or from a newer Bayzzer", path.display()),
                "resume the campaign, which writes it again",
            ));
        }
        Ok(Self { words, site_count })
    }

    pub fn fingerprint(&self) -> u64 {
        self.words[FINGERPRINT_AT].load(Relaxed)
    }

    /// Only one thread may publish.
    pub fn publish(&self, ranking: &Ranking) {
        let published = self.words[PUBLISHED_AT].load(Relaxed) + 1;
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
    }

    /// None until the first ranking is published.
    pub fn ranking(&self) -> Option<Ranking> {
        loop {
            let published = self.words[PUBLISHED_AT].load(Relaxed);
            fence(Acquire);
            if published == 0 {
                return None;
            }
            let mut values = self.copy(published).iter().map(|word| word.load(Relaxed));
            let ranking = Ranking {
                converged: values.next() == Some(1),
                probabilities: values.by_ref().take(self.site_count).map(f64::from_bits).collect(),
                evidence: values
                    .map(|code| EVIDENCE_CODES.get(code as usize).copied().flatten())
                    .collect(),
            };
            fence(Acquire);
            if self.words[PUBLISHED_AT].load(Relaxed) == published {
                return Some(ranking);
            }
        }
    }

    pub fn set_progress(&self, sites: impl Iterator<Item = SiteProgress>) {
        for (word, site) in self.progress_words().iter().zip(sites) {
            let value = u64::from(site.attempts) << 1 | u64::from(site.reached);
            // An unchanged page need not go back to the disk.
            if word.load(Relaxed) != value {
                word.store(value, Relaxed);
            }
        }
    }

    pub fn progress(&self) -> impl Iterator<Item = SiteProgress> {
        let values = self.progress_words().iter().map(|word| word.load(Relaxed));
        values.map(|value| SiteProgress { reached: value & 1 == 1, attempts: (value >> 1) as u32 })
    }

    fn progress_words(&self) -> &[AtomicU64] {
        &self.words[HEADER_WORDS..][..self.site_count]
    }

    fn copy(&self, published: u64) -> &[AtomicU64] {
        let size = copy_words(self.site_count);
        &self.words[HEADER_WORDS + self.site_count + (published % 2) as usize * size..][..size]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reader_never_sees_parts_of_two_rankings() {
        const SITES: usize = 500;
        const RANKINGS: u32 = 20_000;
        let ranking = |number: u32| Ranking {
            probabilities: vec![f64::from(number); SITES],
            evidence: vec![EVIDENCE_CODES[number as usize % 3]; SITES],
            converged: number.is_multiple_of(2),
        };
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("ranking");
        let writer = Board::create(&path, 7, SITES).unwrap();
        let reader = Board::open(&path).unwrap();
        assert_eq!(reader.ranking(), None);
        std::thread::scope(|scope| {
            scope.spawn(|| (1..=RANKINGS).for_each(|number| writer.publish(&ranking(number))));
            let mut number = 0;
            while number < RANKINGS {
                if let Some(seen) = reader.ranking() {
                    number = seen.probabilities[0] as u32;
                    assert_eq!(seen, ranking(number));
                }
            }
        });
    }
}
