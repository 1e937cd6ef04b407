//! The lines that have changed since a git revision, and those that the change bears on.

mod effects;
mod git;
mod outline;

use super::{
    CHANGES_TOOL, Finding, Findings,
    read::{HEADERS, UNITS, has_extension},
    source_text,
};
use crate::{
    error::{Result, notify, printable},
    files,
    program::LineTable,
};
use effects::{ChangedNames, Source};
use git::{Hunks, Repository};
use outline::Outline;
use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

/// The changed lines of C and C++, in the whole repository that holds the folder. `revision` is
/// compared from its merge base with the working tree, or is `A...B`.
/// With them come those of any other file that the program has lines from, and the lines that the
/// change bears on.
pub fn affected_since(revision: &str, repository: &Path, lines: &LineTable) -> Result<Findings> {
    let repository = Repository::around(repository)?;
    let mut patterns = patterns_for(UNITS.iter().chain(&HEADERS));
    let is_c =
        |path: &str| [&UNITS[..], &HEADERS].iter().any(|ends| has_extension(path.as_ref(), ends));
    let others = lines.files().map(|(_, path)| files::base_name(path)).filter(|name| !is_c(name));
    let escaped = |name: &str| name.replace('\\', "\\\\").replace('[', "\\[");
    patterns.extend(
        BTreeSet::from_iter(others).into_iter().map(|name| format!(":(glob)**/{}", escaped(name))),
    );
    let mut changes = repository.changes(revision, &patterns)?;
    let own = program_files(&repository, &patterns, lines)?;
    changes.retain(|name, _| !is_namesake(name, &own));

    let mut findings = changed_lines(revision, &repository, &changes);
    let read = |name: &PathBuf| Some((name.clone(), source_text(&repository.top.join(name))?));
    let mut texts: BTreeMap<_, _> = changes.keys().filter_map(read).collect();
    if sources_of(&texts, &changes).iter().any(Source::changes_a_definition) {
        let headers = repository.files(&[], &patterns_for(HEADERS.iter()))?;
        texts.extend(BTreeSet::from_iter(own.iter().chain(&headers)).into_iter().filter_map(read));
    }
    let sources = sources_of(&texts, &changes);
    let names = ChangedNames::in_all(&sources);
    for (number, (name, source)) in texts.keys().zip(&sources).enumerate() {
        if !own.contains(name) {
            continue;
        }
        let mut reasons = BTreeMap::new();
        for (line, cause) in names.uses_in(number, source) {
            reasons.insert(
                line,
                ("uses", format!("rests on {cause}, which changed since {revision}")),
            );
        }
        for line in source.hunks.iter().flat_map(|hunk| source.guarded_by(hunk)) {
            reasons.insert(
                line,
                ("guarded", format!("follows a check that changed since {revision}")),
            );
        }
        for line in source.hunks.iter().flat_map(|hunk| hunk.flagged_lines()) {
            reasons.remove(&line);
        }
        let more = reasons.into_iter();
        findings
            .list
            .extend(more.map(|(line, (rule, why))| finding(&repository, name, line, rule, why)));
    }
    Ok(findings)
}

fn patterns_for<'a>(extensions: impl Iterator<Item = &'a &'a str>) -> Vec<String> {
    extensions.map(|end| format!(":(icase)*.{end}")).collect()
}

fn changed_lines(revision: &str, repository: &Repository, changes: &Hunks) -> Findings {
    let mut findings = Findings::default();
    findings.tools.insert(CHANGES_TOOL.to_owned());
    for (name, hunks) in changes {
        let changed =
            |line| finding(repository, name, line, "changed", format!("changed since {revision}"));
        findings.list.extend(hunks.iter().flat_map(|hunk| hunk.flagged_lines()).map(changed));
    }
    findings
}

fn finding(
    repository: &Repository,
    name: &Path,
    line: u32,
    rule: &str,
    message: String,
) -> Finding {
    let file = repository.top.join(name).to_string_lossy().into_owned();
    Finding { file, line, tool: CHANGES_TOOL.to_owned(), rule: rule.to_owned(), message }
}

/// The repository's files that the program has lines from. It may have been built elsewhere, so for
/// each of its files that is the one whose path ends most alike.
fn program_files(
    repository: &Repository,
    patterns: &[String],
    lines: &LineTable,
) -> Result<BTreeSet<PathBuf>> {
    let mut namesakes = BTreeMap::<_, Vec<_>>::new();
    for (file, built) in lines.files() {
        namesakes.entry(files::base_name(built)).or_default().push(file);
    }
    let mut best = BTreeMap::<_, (usize, Vec<PathBuf>)>::new();
    for name in repository.files(&["--cached", "--others", "--exclude-standard"], patterns)? {
        let path = repository.top.join(&name);
        let written = path.to_string_lossy();
        for &file in namesakes.get(files::base_name(&written)).into_iter().flatten() {
            let built = Path::new(lines.path(file));
            let alike =
                path.iter().rev().zip(built.iter().rev()).take_while(|(ours, its)| ours == its);
            let likeness =
                if files::is_same_file(&path, built) { usize::MAX } else { alike.count() };
            let (most, names) = best.entry(file).or_default();
            if likeness > *most {
                (*most, *names) = (likeness, Vec::new());
            }
            names.extend((likeness == *most).then(|| name.clone()));
        }
    }
    Ok(best.into_values().flat_map(|(_, names)| names).collect())
}

/// As `tests/util.c` is of `src/util.c`. Its lines would be placed in the wrong file.
fn is_namesake(name: &Path, own: &BTreeSet<PathBuf>) -> bool {
    let is_it =
        !own.contains(name) && own.iter().any(|other| other.file_name() == name.file_name());
    if is_it {
        notify(printable(&format!(
            "{} has changed, but is not the program's file of that name",
            name.display()
        )));
    }
    is_it
}

fn sources_of<'a>(texts: &'a BTreeMap<PathBuf, String>, changes: &'a Hunks) -> Vec<Source<'a>> {
    let source = |(name, text): (&PathBuf, &'a String)| Source {
        outline: Outline::of(text),
        hunks: changes.get(name).map_or(&[], Vec::as_slice),
        is_header: has_extension(name, &HEADERS),
    };
    texts.iter().map(source).collect()
}
