//! Says what AFL++'s hook calls mean. No hook tells why an input runs, but the order does.
//!
//! AFL++ announces its initial entries and runs each a few times: the dry run. Then it offers one
//! entry after another. For each that it takes come its own stages, such as trimming, and then
//! havoc, where every mutant starts with calls for operators. After havoc it may import.

use std::path::Path;

/// Why an input is about to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reason {
    /// The first run of an initial entry.
    DryRun,
    /// The first run of the entry that has just been announced.
    NewEntry,
    /// A later run of an entry.
    Calibration,
    Mutant,
    /// An input that is in no queue runs again: it has timed out, or is for another sanitizer.
    SecondRun,
    /// An entry of another instance.
    Import,
    /// Trimming, the deterministic stages, cmplog, or a chained mutator.
    OwnStage,
}

/// Where an announced entry comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Arrival {
    Initial,
    /// It is the last input, which this instance made.
    Found,
    Imported,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Phase {
    #[default]
    DryRun,
    OwnStages,
    Havoc,
}

/// What has been seen since the last run.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Since {
    #[default]
    Nothing,
    Announcement,
    Operators,
}

#[derive(Debug, Default)]
pub(super) struct Classifier {
    phase: Phase,
    since: Since,
    /// The first run of the input that ran last, unless AFL++ has moved on.
    last: Option<Reason>,
}

impl Classifier {
    pub fn is_in_dry_run(&self) -> bool {
        self.phase == Phase::DryRun
    }

    /// `queue_new_entry`
    pub fn announced(&mut self, file: &Path) -> Arrival {
        let is_named_import =
            || file.file_name().is_some_and(|name| name.to_string_lossy().contains(",sync:"));
        let arrival = match (self.phase, self.last) {
            (Phase::DryRun, None) => return Arrival::Initial,
            // Only importing can come between the dry run and the first offer.
            (Phase::DryRun, _) | (_, Some(Reason::Import)) => Arrival::Imported,
            // After an entry that it gave up before havoc, the order cannot tell.
            (_, Some(Reason::OwnStage)) if is_named_import() => Arrival::Imported,
            _ => Arrival::Found,
        };
        self.since = Since::Announcement;
        arrival
    }

    /// `queue_get`
    pub fn offered(&mut self) {
        *self = Self { phase: Phase::OwnStages, ..Self::default() };
    }

    /// `havoc_mutation_probability`
    pub fn began_havoc(&mut self) {
        *self = Self { phase: Phase::Havoc, ..Self::default() };
    }

    /// `havoc_mutation`, or `fuzz` in our own stage. Says whether it is a mutant's first operator.
    pub fn operator(&mut self) -> bool {
        std::mem::replace(&mut self.since, Since::Operators) != Since::Operators
    }

    /// The last input has not run after all, so no later one is a repeat.
    pub fn dropped(&mut self) {
        self.last = None;
    }

    /// `post_process`. `is_same_input` if its bytes are the last that ran.
    pub fn run(&mut self, is_same_input: bool) -> Reason {
        let run = match (std::mem::take(&mut self.since), self.last, self.phase) {
            (Since::Operators, ..) => Reason::Mutant,
            (Since::Announcement, ..) => Reason::NewEntry,
            (_, Some(last), _) if is_same_input => {
                return match last {
                    // Older releases calibrate an import without announcing it.
                    Reason::DryRun | Reason::NewEntry | Reason::Import => Reason::Calibration,
                    _ => Reason::SecondRun,
                };
            }
            (.., Phase::DryRun) => Reason::DryRun,
            (.., Phase::OwnStages) => Reason::OwnStage,
            (.., Phase::Havoc) => Reason::Import,
        };
        self.last = Some(run);
        run
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeMap;

    /// See `tests/data/calls/README.md`. Each run and announcement there has the truth beside it,
    /// as read from AFL++'s own state.
    fn check(recording: &str, wanted: &[&str]) {
        let (mut classifier, mut counts) = (Classifier::default(), BTreeMap::new());
        for (number, line) in (1..).zip(recording.lines()) {
            let words: Vec<_> = line.split(' ').collect();
            let mut said = None;
            match words[0] {
                "offer" => classifier.offered(),
                "havoc" => classifier.began_havoc(),
                "operators" => assert!(classifier.operator() && !classifier.operator()),
                "entry" => said = Some(format!("{:?}", classifier.announced(words[2].as_ref()))),
                _ => said = Some(format!("{:?}", classifier.run(words[2] == "same"))),
            }
            if let Some(said) = said {
                assert_eq!(said, words[1], "line {number}");
                *counts.entry(said).or_insert(0) += 1;
            }
        }
        assert!(wanted.iter().all(|&kind| counts.contains_key(kind)), "{counts:?}");
    }

    const COMMON: [&str; 8] =
        ["Initial", "Found", "DryRun", "NewEntry", "Calibration", "Mutant", "SecondRun", "Import"];

    #[test]
    fn the_calls_of_4_40c_are_understood() {
        check(
            include_str!("../../tests/data/calls/4.40c.txt"),
            &[&COMMON[..], &["Imported", "OwnStage"]].concat(),
        );
    }

    /// It does not announce what it imports, and by default has no deterministic stage.
    #[test]
    fn the_calls_of_4_04c_are_understood() {
        check(include_str!("../../tests/data/calls/4.04c.txt"), &COMMON);
    }
}
