//! Asks git what has changed.

use crate::{
    error::{Error, IoContext, Result, notify, printable},
    toolchain::helper,
};
use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs,
    ops::Range,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

/// Git's plumbing ignores most of a user's settings, and these options override the rest.
#[rustfmt::skip]
const DIFF_OPTIONS: [&str; 12] = [
    "--patch", "--unified=0", "--inter-hunk-context=0", "--find-renames", "--text", "--no-color",
    "--no-ext-diff", "--no-textconv", "--diff-algorithm=myers", "--indent-heuristic",
    "--ignore-cr-at-eol", "--no-prefix",
];

const COUNT_OPTIONS: [&str; 5] =
    ["--numstat", "-z", "--no-renames", "--ignore-cr-at-eol", "--ignore-submodules=dirty"];

/// Lines that have been replaced. An empty range starts at the line that follows it.
pub(super) struct Hunk {
    old: Range<u32>,
    pub new: Range<u32>,
    pub removed: String,
}

/// By the file's path from the top of the repository.
pub(super) type Hunks = BTreeMap<PathBuf, Vec<Hunk>>;

#[derive(Default)]
pub(super) struct Changes {
    pub hunks: Hunks,
    /// Of all tracked files that have changed or gone, whatever they hold.
    pub names: Vec<PathBuf>,
}

impl Hunk {
    /// The same, in another text. None unless that has its first and its last line.
    pub fn moved(&self, place_of: impl Fn(u32) -> Option<u32>) -> Option<Self> {
        let lines = self.flagged_lines();
        let end = place_of(lines.end - 1)? + 1;
        let new = if self.new.is_empty() { end..end } else { place_of(lines.start)?..end };
        Some(Self { old: self.old.clone(), new, removed: self.removed.clone() })
    }

    /// For a deletion, the line above it.
    pub fn flagged_lines(&self) -> Range<u32> {
        let above = self.new.start.max(2) - 1;
        if self.new.is_empty() { above..above + 1 } else { self.new.clone() }
    }
}

pub(super) struct Repository {
    pub top: PathBuf,
    /// Those that are checked out, each with its path from the top.
    submodules: Vec<(PathBuf, Repository)>,
}

impl Repository {
    pub fn around(folder: &Path) -> Result<Self> {
        let top = git(folder, &["rev-parse", "--show-toplevel"])?;
        Self::at(OsStr::from_bytes(top.strip_suffix(b"\n").unwrap_or(&top)).into())
    }

    fn at(top: PathBuf) -> Result<Self> {
        let listed = git(&top, &["ls-files", "--stage", "-z"])?;
        let links = listed.split(|&byte| byte == 0).filter(|entry| entry.starts_with(b"160000 "));
        let paths = links.filter_map(|entry| entry.splitn(2, |&byte| byte == b'\t').nth(1));
        let paths = paths.map(path_of).filter(|path| top.join(path).join(".git").exists());
        let submodules = paths.map(|path| Ok((path.clone(), Self::at(top.join(path))?)));
        Ok(Self { submodules: submodules.collect::<Result<_>>()?, top })
    }

    /// The hunks are of the files that fit any of the patterns, and their lines are numbered as in
    /// the working tree.
    pub fn changes(&self, revision: &str, patterns: &[String]) -> Result<Changes> {
        let Some((start, end)) = revision.split_once("...") else {
            return self.changes_between(&self.base_of(revision, "HEAD")?, None, patterns);
        };
        let [start, end] = [start, end].map(|name| if name.is_empty() { "HEAD" } else { name });
        self.changes_between(&self.base_of(start, end)?, Some(&resolve(end, &self.top)?), patterns)
    }

    /// Without an `end`, up to the working tree.
    fn changes_between(
        &self,
        base: &str,
        end: Option<&str>,
        patterns: &[String],
    ) -> Result<Changes> {
        let diff = |command: &[&str], options: &[&str], patterns: &[String]| {
            self.on_files(&[&command[..1], options, &command[1..]].concat(), patterns)
        };
        let command =
            end.map_or(vec!["diff-index", base], |end| vec!["diff-tree", "-r", base, end]);
        let mut hunks = hunks(&diff(&command, &DIFF_OPTIONS, patterns)?);
        match end {
            None => hunks.extend(self.new_files(patterns)?),
            Some(end) => follow(&mut hunks, &diff(&["diff-index", end], &DIFF_OPTIONS, patterns)?),
        }
        // Each has the counts of its added and its removed lines before it.
        let counted = diff(&command, &COUNT_OPTIONS, &[])?;
        let entries =
            counted.split(|&byte| byte == 0).filter(|entry| !entry.starts_with(b"0\t0\t"));
        let names = entries.filter_map(|entry| entry.splitn(3, |&byte| byte == b'\t').nth(2));
        let mut changes = Changes { hunks, names: names.map(path_of).collect() };

        for (path, submodule) in &self.submodules {
            let commit_in =
                |commit: &str| hash_of(&self.top, &format!("{commit}:{}", path.display()));
            let nothing = || hash_by(&submodule.top, &["hash-object", "-t", "tree", "/dev/null"]);
            let (base, end) = (commit_in(base).or_else(nothing), end.map(commit_in));
            // If a shallow copy lacks a commit, all that is known is that the submodule has changed.
            let (Some(base), None | Some(Some(_))) = (base, &end) else { continue };
            let Ok(inner) = submodule.changes_between(&base, end.flatten().as_deref(), patterns)
            else {
                continue;
            };
            changes.names.retain(|name| name != path);
            changes.names.extend(inner.names.iter().map(|name| path.join(name)));
            changes.hunks.extend(inner.hunks.into_iter().map(|(name, it)| (path.join(name), it)));
        }
        Ok(changes)
    }

    /// Those that are neither tracked nor ignored.
    fn new_files(&self, patterns: &[String]) -> Result<Hunks> {
        let mut all = Hunks::new();
        for name in self.own_files(&["--others", "--exclude-standard"], patterns)? {
            let path = self.top.join(&name);
            let text = fs::read(&path).cannot("read", &path)?;
            let count = text.split_inclusive(|&byte| byte == b'\n').count();
            let new = 1..u32::try_from(count + 1).unwrap_or(u32::MAX);
            let whole = Hunk { old: 1..1, new, removed: String::new() };
            all.extend((count > 0).then_some((name, vec![whole])));
        }
        Ok(all)
    }

    /// The regular files that `git ls-files` lists with these options, in submodules too.
    pub fn files(&self, options: &[&str], patterns: &[String]) -> Result<Vec<PathBuf>> {
        let mut all = self.own_files(options, patterns)?;
        for (path, submodule) in &self.submodules {
            all.extend(submodule.files(options, patterns)?.iter().map(|name| path.join(name)));
        }
        Ok(all)
    }

    fn own_files(&self, options: &[&str], patterns: &[String]) -> Result<Vec<PathBuf>> {
        let listed = self.on_files(&[&["ls-files", "-z"], options].concat(), patterns)?;
        let names = listed.split(|&byte| byte == 0).map(path_of);
        Ok(names.filter(|name| self.top.join(name).is_file()).collect())
    }

    /// Where the two parted, so that what `start` has gained since then is no change.
    fn base_of(&self, start: &str, end: &str) -> Result<String> {
        let commits = [resolve(start, &self.top)?, resolve(end, &self.top)?];
        if let Ok(base) = git(&self.top, &["merge-base", &commits[0], &commits[1]]) {
            return Ok(String::from_utf8_lossy(&base).trim().to_owned());
        }
        notify(printable(&format!(
            "{start} and {end} share no commit here, so all that differs counts as changed; in a shallow clone, fetch more history"
        )));
        let [start, _] = commits;
        Ok(start)
    }

    fn on_files(&self, command: &[&str], patterns: &[String]) -> Result<Vec<u8>> {
        let words =
            command.iter().copied().chain(["--"]).chain(patterns.iter().map(String::as_str));
        git(&self.top, &Vec::from_iter(words))
    }
}

fn path_of(name: &[u8]) -> PathBuf {
    OsStr::from_bytes(name).into()
}

/// Numbers the changes' lines as they are after a later patch.
fn follow(changes: &mut Hunks, patch: &[u8]) {
    for (name, later) in hunks(patch) {
        for Hunk { new, .. } in changes.get_mut(&name).into_iter().flatten() {
            let last = new.clone().last().map(|last| moved(last, &later) + 1);
            *new = moved(new.start, &later)..last.unwrap_or(moved(new.start, &later));
        }
    }
}

/// Where a line is after later edits.
fn moved(line: u32, later: &[Hunk]) -> u32 {
    match later.iter().rfind(|hunk| hunk.old.start <= line) {
        None => line,
        Some(Hunk { old, new, .. }) if line >= old.end => new.end + (line - old.end),
        Some(Hunk { old, new, .. }) => (new.start + (line - old.start)).min(new.end.max(2) - 1),
    }
}

/// What git prints, if that is a hash, which no later command can take for an option.
fn hash_by(top: &Path, arguments: &[&str]) -> Option<String> {
    let hash = String::from_utf8_lossy(&git(top, arguments).ok()?).trim().to_owned();
    hash.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some(hash)
}

fn hash_of(top: &Path, name: &str) -> Option<String> {
    hash_by(top, &["rev-parse", "--verify", "--end-of-options", name])
}

/// A checkout of one branch, as in CI, has the others only as a remote's.
fn resolve(revision: &str, top: &Path) -> Result<String> {
    let remotes = String::from_utf8_lossy(&git(top, &["remote"])?).into_owned();
    let starts = ["", "origin/"].map(String::from).into_iter();
    let mut starts = starts.chain(remotes.lines().map(|remote| format!("{remote}/")));
    starts.find_map(|start| hash_of(top, &format!("{start}{revision}^{{commit}}"))).ok_or_else(
        || {
            Error::new(
                format!("\"{revision}\" is not a commit of the repository in {}", top.display()),
                "name a commit, branch or tag, or two as A...B; in a shallow clone, fetch it first",
            )
        },
    )
}

fn git(folder: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    let output = helper("git")
        .arg("-C")
        .arg(folder)
        .args(arguments)
        .env_remove("GIT_DIFF_OPTS")
        .env_remove("GIT_LITERAL_PATHSPECS")
        .env_remove("GIT_GLOB_PATHSPECS")
        .env_remove("GIT_NOGLOB_PATHSPECS")
        .output()
        .map_err(|failure| Error::new(format!("cannot run git: {failure}"), "install git"))?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(Error::new(
            format!("git failed in {}: {}", folder.display(), complaint.trim()),
            "run the command inside the program's git checkout",
        ));
    }
    Ok(output.stdout)
}

fn hunks(patch: &[u8]) -> Hunks {
    let (mut files, mut is_in_header) = (Vec::<(PathBuf, Vec<Hunk>)>::new(), false);
    let mut is_deleted = false;
    for line in patch.split(|&byte| byte == b'\n') {
        let hunks = files.last_mut().filter(|_| !is_deleted).map(|(_, hunks)| hunks);
        if line.starts_with(b"diff ") {
            is_in_header = true;
        } else if line.starts_with(b"@@ ") {
            is_in_header = false;
            hunks
                .into_iter()
                .for_each(|hunks| hunks.extend(hunk_of(&String::from_utf8_lossy(line))));
        } else if let Some(name) = line.strip_prefix(b"+++ ").filter(|_| is_in_header) {
            is_deleted = name == b"/dev/null";
            files.extend((!is_deleted).then(|| (unquoted(name), Vec::new())));
        } else if let Some(removed) = line.strip_prefix(b"-").filter(|_| !is_in_header)
            && let Some(hunk) = hunks.and_then(|hunks| hunks.last_mut())
        {
            hunk.removed.extend([&*String::from_utf8_lossy(removed), "\n"]);
        }
    }
    files.into_iter().collect()
}

/// From `@@ -START,COUNT +START,COUNT @@`. Where the count is 0, START is the line above.
fn hunk_of(header: &str) -> Option<Hunk> {
    let range = |field: usize| {
        let range = header.split(' ').nth(field)?.get(1..)?;
        let (start, count) = range.split_once(',').unwrap_or((range, "1"));
        let (start, count) = (start.parse::<u32>().ok()?, count.parse::<u32>().ok()?);
        let start = start.saturating_add(u32::from(count == 0));
        Some(start..start.saturating_add(count))
    };
    Some(Hunk { old: range(1)?, new: range(2)?, removed: String::new() })
}

/// git puts a tab after a name with a space, and writes an unusual name as a C string.
fn unquoted(name: &[u8]) -> PathBuf {
    let name = name.strip_suffix(b"\t").unwrap_or(name);
    let Some(mut rest) = name.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")) else {
        return OsStr::from_bytes(name).into();
    };
    let mut bytes = Vec::new();
    loop {
        let (byte, length) = match *rest {
            [] => return OsStr::from_bytes(&bytes).into(),
            [b'\\', high @ b'0'..=b'3', middle, low, ..] => {
                ((high & 3) << 6 | (middle & 7) << 3 | low & 7, 4)
            }
            [b'\\', letter, ..] => {
                // These letters stand for the codes from 7 on.
                let control = (7..).zip(b"abtnvfr").find(|&(_, &known)| known == letter);
                (control.map_or(letter, |(code, _)| code), 2)
            }
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}
