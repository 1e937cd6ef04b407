//! Each instance's evidence is a file of its own. Every field in it only grows, so files merge in
//! any order and any number of times.

use crate::{analysis::Analysis, sealed::Format, shared::SiteProgress};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};

pub(super) const FORMAT: Format = Format {
    name: "evidence",
    magic: *b"BAYZEVID",
    version: 1,
    fix: "resume that instance, which writes it again",
};

/// What one instance has learnt about one site.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub reached: bool,
    pub triggered: bool,
    pub attempts: u32,
    /// So many of the attempts are no negative evidence, or no longer.
    pub cleared: u32,
    pub mutants: u64,
    pub executions: u64,
}

impl Record {
    fn merge(&mut self, other: Self) {
        self.reached |= other.reached;
        self.triggered |= other.triggered;
        self.attempts = self.attempts.max(other.attempts);
        self.cleared = self.cleared.max(other.cleared);
        self.mutants = self.mutants.max(other.mutants);
        self.executions = self.executions.max(other.executions);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EvidenceFile {
    /// Drawn at an instance's first start, and kept when it resumes.
    pub origin: u64,
    /// The fingerprint of the program that it ran.
    pub binary: u64,
    /// The name of the board that it shared.
    pub board: String,
    /// In milliseconds since the epoch.
    pub written: u64,
    /// Under the keys of [`crate::analysis::Analysis::keys`].
    pub records: Vec<(u64, Record)>,
}

impl EvidenceFile {
    /// Moves what is under a flagged block's earlier key to its present one.
    pub(crate) fn with_keys_of(mut self, analysis: &Analysis) -> Self {
        let renamed: Vec<_> =
            analysis.flag_keys().filter(|(key, earlier)| key != earlier).collect();
        let is_earlier = |key: u64| renamed.iter().any(|&(_, earlier)| earlier == key);
        let moved: HashMap<_, _> =
            self.records.extract_if(.., |(key, _)| is_earlier(*key)).collect();
        self.records.extend(renamed.iter().filter_map(|(key, old)| Some((*key, *moved.get(old)?))));
        self
    }

    /// A fault in another build may have been fixed since, and a flagged line may have been edited.
    /// They count only if that build was still being fuzzed after `since`, as one with cmplog is beside the plain one.
    pub fn for_build(mut self, binary: u64, since: u64) -> Self {
        if self.binary != binary && self.written < since {
            self.records.iter_mut().for_each(|(_, record)| record.triggered = false);
            self.records.retain(|(key, _)| Analysis::is_key_of_site(*key));
        }
        self
    }
}

/// The evidence of any number of files.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ledger {
    origins: BTreeMap<u64, HashMap<u64, Record>>,
}

impl Ledger {
    pub fn merge(&mut self, file: &EvidenceFile) {
        let records = self.origins.entry(file.origin).or_default();
        for &(key, record) in &file.records {
            records.entry(key).or_default().merge(record);
        }
    }

    /// Effort adds up over the instances.
    pub fn total(&self, key: u64) -> SiteProgress {
        let mut total = SiteProgress::default();
        for record in self.origins.values().filter_map(|records| records.get(&key)) {
            total.reached |= record.reached;
            total.triggered |= record.triggered;
            total.failed |= record.attempts > record.cleared;
            total.attempts = total.attempts.saturating_add(record.attempts);
            total.mutants = total.mutants.saturating_add(record.mutants);
            total.executions = total.executions.saturating_add(record.executions);
        }
        total
    }
}
