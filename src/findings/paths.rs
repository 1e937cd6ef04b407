//! Finds the program's file that a finding means, although it was made in another checkout.

use super::{Finding, Outcome};
use crate::program::{FileId, LineTable};
use std::collections::HashMap;

/// A path's names, the last first.
fn names(path: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => _ = names.pop(),
            _ => names.push(name),
        }
    }
    names.reverse();
    names
}

fn common_suffix(left: &[&str], right: &[&str]) -> usize {
    left.iter().zip(right).take_while(|(left, right)| left == right).count()
}

/// The files that share the longest suffix with a path.
pub fn closest_files(path: &str, table: &LineTable) -> Vec<FileId> {
    let wanted = names(path);
    let lengths: Vec<_> =
        table.files().map(|(file, path)| (common_suffix(&names(path), &wanted), file)).collect();
    let longest = lengths.iter().map(|&(length, _)| length).max().unwrap_or(0).max(1);
    lengths.into_iter().filter(|&(length, _)| length == longest).map(|(_, file)| file).collect()
}

/// By tool and path: the file, or why there is none.
pub(super) fn match_files<'a>(
    findings: impl Iterator<Item = &'a Finding>,
    table: &LineTable,
) -> HashMap<(&'a str, &'a str), Result<FileId, Outcome>> {
    let mut namesakes: HashMap<&str, Vec<_>> = HashMap::new();
    for (file, path) in table.files() {
        let names = names(path);
        namesakes.entry(names.first().unwrap_or(&"")).or_default().push((file, names));
    }
    let mut matches = HashMap::new();
    let mut claims: HashMap<_, Vec<_>> = HashMap::new();
    for Finding { tool, file: path, .. } in findings {
        matches.entry((tool.as_str(), path.as_str())).or_insert_with(|| {
            let wanted = names(path);
            let candidates = wanted.first().and_then(|name| namesakes.get(name));
            let lengths = candidates.into_iter().flatten();
            let lengths = lengths.map(|(file, names)| (common_suffix(names, &wanted), *file));
            let (longest, file) = lengths.clone().max().ok_or(Outcome::Unmatched)?;
            if lengths.filter(|&(length, _)| length == longest).count() > 1 {
                return Err(Outcome::Ambiguous);
            }
            claims.entry((tool.as_str(), file)).or_default().push((longest, path.as_str(), wanted));
            Ok(file)
        });
    }
    // A tool may have seen two files of one name, of which the program holds only one.
    for ((tool, _), claims) in &claims {
        for (length, path, wanted) in claims.iter().filter(|claim| claim.0 < claim.2.len()) {
            let is_another_file =
                |other: &[&str]| common_suffix(other, wanted) < other.len().min(wanted.len());
            let rivals = claims.iter().filter(|(_, _, other)| is_another_file(other));
            let outcome = match rivals.map(|(length, ..)| length).max() {
                Some(rival) if rival > length => Outcome::Unmatched,
                Some(rival) if rival == length => Outcome::Ambiguous,
                _ => continue,
            };
            matches.insert((tool, path), Err(outcome));
        }
    }
    matches
}
