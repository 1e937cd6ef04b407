//! Which of a repository's files a program was built from, and whether as they are now.

use super::git::{Hunk, Hunks, Repository};
use crate::{
    error::{Error, Result},
    files,
    program::Program,
    source::{self, LineHashes},
};
use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    path::{Path, PathBuf},
};

/// A generator may drop or rewrite one line in so many of a file that it takes in.
const LOST_IN_A_PART: usize = 2;

#[derive(Default)]
pub(super) struct Origins {
    /// By the path from the top of the repository.
    pub own: BTreeSet<PathBuf>,
    /// The program's other files, which its build has made; by their whole paths.
    pub generated: Vec<PathBuf>,
}

impl Origins {
    /// The program may have been built elsewhere, so for each of its files it takes the one whose
    /// path ends most alike. Fails if that is not as it was compiled.
    pub fn of(repository: &Repository, patterns: &[String], program: &Program) -> Result<Self> {
        let mut namesakes = BTreeMap::<_, Vec<_>>::new();
        for name in repository.files(&["--cached", "--others", "--exclude-standard"], patterns)? {
            let base = files::base_name(&name.to_string_lossy()).to_owned();
            namesakes.entry(base).or_default().push(name);
        }
        let (mut origins, provenance) = (Self::default(), &program.provenance);
        for built in files_of(program) {
            let likeness = |name: &PathBuf| {
                let (path, built) = (repository.top.join(name), files::real_name(built.as_ref()));
                let alike = path.iter().rev().zip(built.iter().rev()).take_while(|(a, b)| a == b);
                if files::is_same_file(&path, &built) { usize::MAX } else { alike.count() }
            };
            let mut best = namesakes.get(files::base_name(built)).cloned().unwrap_or_default();
            let most = best.iter().map(likeness).max();
            best.retain(|name| Some(likeness(name)) == most);
            let differs =
                |name: &PathBuf| provenance.has_changed(built, &repository.top.join(name));
            let is_there = files::real_name(built.as_ref()).is_file();
            if !best.iter().all(differs) {
                origins.own.extend(best.into_iter().filter(|name| !differs(name)));
            } else if provenance.has_changed(built, built.as_ref())
                || !(best.is_empty() || is_there)
            {
                return Err(not_rebuilt(built));
            } else if is_there {
                origins.generated.push(built.into());
            }
        }
        Ok(origins)
    }

    /// Moves the changes of files whose text is part of a generated one, as of an amalgamation, to there.
    pub fn follow_into_generated(&mut self, repository: &Repository, changes: &mut Hunks) {
        let read = |path: &Path| Some(LineHashes::of(&source::text(&repository.top.join(path))?));
        let mut parts =
            Vec::from_iter(changes.keys().filter(|name| !self.own.contains(*name)).cloned());
        for path in &self.generated {
            let Some(whole) = read(path).filter(|_| !parts.is_empty()) else { continue };
            let present: HashSet<_> = whole.0.iter().collect();
            parts.retain(|name| {
                let is_mostly_there = |part: &LineHashes| {
                    part.0.iter().filter(|line| !present.contains(line)).count() * LOST_IN_A_PART
                        < part.0.len()
                };
                let Some(part) = read(name).filter(is_mostly_there) else { return true };
                let moves = part.moves_to(&whole);
                let moved = |hunk: &Hunk| hunk.moved(|line| moves.of(line).ok());
                let hunks: Option<Vec<_>> = changes[name].iter().map(moved).collect();
                let Some(hunks) =
                    hunks.filter(|_| moves.lost_count() * LOST_IN_A_PART < part.0.len())
                else {
                    return true;
                };
                changes.remove(name);
                let all = changes.entry(path.clone()).or_default();
                all.extend(hunks);
                all.sort_by_key(|hunk| hunk.new.start);
                self.own.insert(path.clone());
                false
            });
        }
    }
}

/// Those with lines, and those of data alone; but not the system's headers.
pub(super) fn files_of(program: &Program) -> BTreeSet<&str> {
    let with_lines = program.lines.files().map(|(_, path)| path);
    let all = with_lines.chain(program.provenance.sources.keys().map(String::as_str));
    let is_systems = |path: &&str| {
        path.starts_with("/usr/include/")
            || path.contains("/lib/clang/")
            || source::is_of_a_runtime(path)
    };
    all.filter(|path| !is_systems(path)).collect()
}

pub(in crate::findings) fn not_rebuilt(file: impl AsRef<Path>) -> Error {
    Error::new(
        format!("{} has changed since the program was built", file.as_ref().display()),
        "rebuild the program, so that the verdicts are about this source",
    )
}
