//! Findings stay with a program from build to build, so they must follow their lines through edits.

use super::Finding;
use crate::source::{self, LineHashes};
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

/// A finding whose line has given way to more than this is dropped.
const MOST_NEW_LINES: usize = 8;

/// By a finding's path: the file that it meant, and its text when the finding was placed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Snapshots(BTreeMap<String, (String, LineHashes)>);

impl Snapshots {
    pub(super) fn take(&mut self, finding: &Finding, file: &str) {
        if !self.0.contains_key(&finding.file) {
            let lines = LineHashes::of(&source::text(Path::new(file)).unwrap_or_default());
            self.0.insert(finding.file.clone(), (file.to_owned(), lines));
        }
    }

    /// The findings on the lines where they now are.
    pub(super) fn follow<'a>(
        &self,
        findings: impl Iterator<Item = &'a Finding>,
    ) -> BTreeSet<Finding> {
        let moves = self.0.iter().filter_map(|(path, (file, then))| {
            let now = LineHashes::of(&source::text(file.as_ref())?);
            (then.0.len() > 1).then(|| (path, then.moves_to(&now)))
        });
        let moves: BTreeMap<_, _> = moves.collect();
        let followed = findings.flat_map(|finding| {
            let lines =
                match moves.get(&finding.file).map_or(Ok(finding.line), |it| it.of(finding.line)) {
                    Ok(line) => line..line.saturating_add(1),
                    Err(new) if new.len() <= MOST_NEW_LINES => new,
                    Err(_) => 0..0,
                };
            lines.map(|line| Finding { line, ..finding.clone() })
        });
        followed.collect()
    }
}
