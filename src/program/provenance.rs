//! What a program was built from, and how.

use super::{Binary, body::Described};
use crate::{files::base_name, source};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, path::Path};

/// It is empty where an earlier release has not noted these things.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Provenance {
    /// By path: a hash of each source file, as it was compiled.
    pub sources: BTreeMap<String, u64>,
    /// ASan was turned off for all of its code.
    pub lacks_checks: bool,
    /// The name of the file that holds the harness, or else `main`.
    pub entry: Option<String>,
    /// The run-time can call the harness itself.
    pub has_harness_pointer: bool,
}

impl Provenance {
    pub(super) fn of(binary: &Binary, units: &[Described]) -> Self {
        let texts = || units.iter().map(|(_, text)| text);
        let holding = |name: &str| {
            let mut holders =
                texts().filter(|text| text.functions.iter().any(|each| &text[each.name] == name));
            holders.next().map(|text| base_name(&text[text.source]).to_owned())
        };
        let sources = texts().flat_map(|text| {
            text.hashes.iter().map(move |&(file, hash)| (text[file].to_owned(), hash))
        });
        Self {
            sources: sources.collect(),
            lacks_checks: binary.lacks_checks,
            entry: holding(&super::HARNESS).or_else(|| holding("main")),
            has_harness_pointer: binary.has_harness_pointer(),
        }
    }

    /// Whether the text at `now` is known to differ from what was compiled as `file`.
    pub fn has_changed(&self, file: &str, now: &Path) -> bool {
        let built = self.sources.get(file);
        built
            .is_some_and(|&built| source::bytes(now).is_some_and(|now| source::hash(&now) != built))
    }

    /// Whether it is known to be another program, and no other build of the same.
    pub fn is_other_program(&self, entry: Option<&str>) -> bool {
        self.entry.as_deref().zip(entry).is_some_and(|(ours, other)| ours != other)
    }
}
