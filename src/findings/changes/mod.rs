//! The lines that have changed since a git revision, and those that the change bears on.

mod effects;
mod git;
mod origins;

pub(super) use origins::not_rebuilt;

use super::{
    CHANGES_TOOL, Finding, Findings, UNKNOWN_RULE,
    read::{HEADERS, UNITS, has_extension},
};
use crate::{
    error::{Result, notify, printable},
    files,
    program::{Binary, link},
    source::{self, Outline},
};
use effects::{ChangedNames, Source};
use git::{Changes, Hunks, Repository};
use once_cell::sync::Lazy;
use origins::Origins;
use regex::Regex;
use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

/// The names of files that no build reads.
static DOCUMENT: Lazy<Regex> = Lazy::new(|| {
    Regex::new(concat!(
        r"(?i)\.(md|markdown|rst|adoc|html|pdf|png|jpe?g|gif|svg|[1-9])$|",
        r"^(readme|licen[cs]e|copying|authors|news|changelog|changes|todo|codeowners)(\.txt)?$|",
        r"^\.(gitignore|mailmap|editorconfig|clang-format|clang-tidy)$"
    ))
    .expect("the pattern is valid")
});

/// The changed lines of C and C++, in the whole repository that holds the folder. `revision` is
/// compared from its merge base with the working tree, or is `A...B`.
/// With them come those of any other file that the program has lines from, the lines that the
/// change bears on, and the files of which it cannot be told what they bear on.
pub fn affected_since(revision: &str, repository: &Path, binary: &Binary) -> Result<Findings> {
    let (repository, program) = (Repository::around(repository)?, link(binary)?.program);
    let mut patterns = patterns_for(UNITS.iter().chain(&HEADERS));
    let names = origins::files_of(&program).into_iter().map(files::base_name);
    let others = BTreeSet::from_iter(names.filter(|name| !is_c(name.as_ref())));
    let escaped = |name: &str| name.replace('\\', "\\\\").replace('[', "\\[");
    patterns.extend(others.into_iter().map(|name| format!(":(glob)**/{}", escaped(name))));
    let Changes { mut hunks, names } = repository.changes(revision, &patterns)?;
    let mut origins = Origins::of(&repository, &patterns, &program)?;
    let is_document = |name: &PathBuf| DOCUMENT.is_match(files::base_name(&name.to_string_lossy()));
    let mut unknown: BTreeSet<_> =
        names.into_iter().filter(|name| !hunks.contains_key(name) && !is_document(name)).collect();
    origins.follow_into_generated(&repository, &mut hunks);

    // Such a unit may be a generator's, or that of a library which has not been named.
    let has_hidden_parts = !origins.generated.is_empty() || binary.may_open_libraries();
    let is_foreign =
        |name: &&PathBuf| !origins.own.contains(*name) && !has_extension(name, &HEADERS);
    unknown.extend(hunks.keys().filter(is_foreign).filter(|_| has_hidden_parts).cloned());
    hunks.retain(|name, _| !is_namesake(name, &origins.own));

    let change = Change { revision, repository: &repository, hunks: &hunks, own: &origins.own };
    let mut findings = change.changed_lines();
    let texts = change.texts()?;
    let sources = sources_of(&texts, &hunks);
    let indirect = change.indirect_lines(&texts, &sources);
    let may_be_included =
        |name: &PathBuf| origins.own.contains(name) || has_extension(name, &HEADERS);
    let edited =
        texts.keys().zip(&sources).filter(|(name, it)| may_be_included(name) && it.is_edited());
    let edited: Vec<_> = edited.collect();
    // No hash tells of a header that has only macros and types.
    let is_unbuilt = |name: &PathBuf| {
        let written = repository.top.join(name).metadata().and_then(|file| file.modified());
        let has_hash = origins.own.contains(name) && !program.provenance.sources.is_empty();
        let counts = origins.own.contains(name) || !indirect.is_empty();
        counts && !has_hash && written.is_ok_and(|time| time > binary.written)
    };
    if let Some((name, _)) = edited.iter().find(|(name, _)| is_unbuilt(name)) {
        return Err(not_rebuilt(name));
    }
    // A macro that only an #if tests, or an #include, bears on no line by name.
    let is_in_code =
        |(name, it): &(&PathBuf, &Source)| origins.own.contains(*name) && it.edits_a_function();
    if indirect.is_empty() && !edited.iter().any(is_in_code) {
        unknown.extend(edited.into_iter().map(|(name, _)| name.clone()));
    }
    let why = format!("changed since {revision}, and may bear on any line");
    findings
        .list
        .extend(unknown.iter().map(|name| change.finding(name, 0, UNKNOWN_RULE, why.clone())));
    findings.list.extend(indirect);
    Ok(findings)
}

struct Change<'a> {
    revision: &'a str,
    repository: &'a Repository,
    hunks: &'a Hunks,
    /// The program's files.
    own: &'a BTreeSet<PathBuf>,
}

impl Change<'_> {
    fn changed_lines(&self) -> Findings {
        let mut findings = Findings::default();
        findings.tools.insert(CHANGES_TOOL.to_owned());
        for (name, hunks) in self.hunks {
            let why = format!("changed since {}", self.revision);
            let changed = |line| self.finding(name, line, "changed", why.clone());
            findings.list.extend(hunks.iter().flat_map(|hunk| hunk.flagged_lines()).map(changed));
        }
        findings
    }

    /// Of the changed files, and of all that may use what those define.
    fn texts(&self) -> Result<BTreeMap<PathBuf, String>> {
        let read =
            |name: &PathBuf| Some((name.clone(), source::text(&self.repository.top.join(name))?));
        let mut texts: BTreeMap<_, _> = self.hunks.keys().filter_map(read).collect();
        if sources_of(&texts, self.hunks).iter().any(Source::changes_a_definition) {
            let headers = self.repository.files(&[], &patterns_for(HEADERS.iter()))?;
            let all = BTreeSet::from_iter(self.own.iter().chain(&headers));
            texts.extend(all.into_iter().filter_map(read));
        }
        Ok(texts)
    }

    fn indirect_lines(
        &self,
        texts: &BTreeMap<PathBuf, String>,
        sources: &[Source],
    ) -> Vec<Finding> {
        let (names, revision) = (ChangedNames::in_all(sources), self.revision);
        let mut found = Vec::new();
        for (number, (name, source)) in texts.keys().zip(sources).enumerate() {
            if !self.own.contains(name) {
                continue;
            }
            let mut reasons = BTreeMap::new();
            for (line, cause) in names.uses_in(number, source) {
                let why = format!("rests on {cause}, which changed since {revision}");
                reasons.insert(line, ("uses", why));
            }
            let guarded = source.hunks.iter().flat_map(|hunk| source.guarded_by(hunk));
            for line in BTreeSet::from_iter(guarded) {
                let why = format!("follows a check that changed since {revision}");
                reasons.insert(line, ("guarded", why));
            }
            for line in source.hunks.iter().flat_map(|hunk| hunk.flagged_lines()) {
                reasons.remove(&line);
            }
            found.extend(
                reasons.into_iter().map(|(line, (rule, why))| self.finding(name, line, rule, why)),
            );
        }
        found
    }

    fn finding(&self, name: &Path, line: u32, rule: &str, message: String) -> Finding {
        let file = self.repository.top.join(name).to_string_lossy().into_owned();
        Finding { file, line, tool: CHANGES_TOOL.to_owned(), rule: rule.to_owned(), message }
    }
}

fn is_c(path: &Path) -> bool {
    has_extension(path, &UNITS) || has_extension(path, &HEADERS)
}

fn patterns_for<'a>(extensions: impl Iterator<Item = &'a &'a str>) -> Vec<String> {
    extensions.map(|end| format!(":(icase)*.{end}")).collect()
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
