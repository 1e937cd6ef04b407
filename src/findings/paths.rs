//! Finds the program's file that a finding means, although it was made in another checkout.

use super::{Finding, Outcome};
use crate::program::{FileId, LineTable};
use std::{cmp::Reverse, collections::HashMap};
use unicode_normalization::UnicodeNormalization;

const MOST_PREFIX_WORDS: usize = 16;

/// A path's names, the last first. Their accents are composed, as macOS's often are not.
fn names(path: &str) -> Vec<String> {
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => _ = names.pop(),
            _ if name.is_ascii() => names.push(name.to_owned()),
            _ => names.push(name.nfc().collect()),
        }
    }
    names.reverse();
    names
}

fn common_suffix(left: &[String], right: &[String]) -> usize {
    left.iter().zip(right).take_while(|(left, right)| left == right).count()
}

/// The path, and then the same without more and more words at its start, which a log may have put there.
fn readings(path: &str) -> impl Iterator<Item = Vec<String>> {
    let first_name = path.split('/').next().unwrap_or_default();
    let starts = first_name.match_indices(' ').map(|(at, _)| at + 1).take(MOST_PREFIX_WORDS);
    [0].into_iter().chain(starts).map(|start| names(&path[start..]))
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
    let mut namesakes: HashMap<String, Vec<_>> = HashMap::new();
    for (file, path) in table.files() {
        let names = names(path);
        namesakes
            .entry(names.first().cloned().unwrap_or_default())
            .or_default()
            .push((file, names));
    }
    let lengths = |wanted: &[String]| -> Vec<_> {
        let candidates = wanted.first().and_then(|name| namesakes.get(name)).into_iter().flatten();
        candidates.map(|(file, names)| (common_suffix(names, wanted), *file)).collect()
    };
    let mut matches = HashMap::new();
    let mut claims: HashMap<_, Vec<_>> = HashMap::new();
    for Finding { tool, file: path, .. } in findings {
        matches.entry((tool.as_str(), path.as_str())).or_insert_with(|| {
            let fits = readings(path).map(|wanted| (lengths(&wanted), wanted));
            let best =
                fits.min_by_key(|(lengths, _)| Reverse(lengths.iter().max().map(|fit| fit.0)));
            let (lengths, wanted) = best.unwrap_or_default();
            let &(longest, file) = lengths.iter().max().ok_or(Outcome::Unmatched)?;
            if lengths.iter().filter(|&&(length, _)| length == longest).count() > 1 {
                return Err(Outcome::Ambiguous);
            }
            claims.entry((tool.as_str(), file)).or_default().push((longest, path.as_str(), wanted));
            Ok(file)
        });
    }
    // A tool may have seen two files of one name, of which the program holds only one.
    for ((tool, _), claims) in &mut claims {
        claims.sort_by_key(|&(length, ..)| Reverse(length));
        for (length, path, wanted) in claims.iter().filter(|claim| claim.0 < claim.2.len()) {
            let is_another_file =
                |other: &[String]| common_suffix(other, wanted) < other.len().min(wanted.len());
            let rival = claims.iter().find(|(_, _, other)| is_another_file(other));
            let outcome = match rival.map(|(length, ..)| length) {
                Some(rival) if rival > length => Outcome::Unmatched,
                Some(rival) if rival == length => Outcome::Ambiguous,
                _ => continue,
            };
            matches.insert((tool, path), Err(outcome));
        }
    }
    matches
}
