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

/// Lines that have been replaced. An empty range starts at the line that follows it.
pub(super) struct Hunk {
    old: Range<u32>,
    pub new: Range<u32>,
    pub removed: String,
}

/// By the file's path from the top of the repository.
pub(super) type Hunks = BTreeMap<PathBuf, Vec<Hunk>>;

impl Hunk {
    /// For a deletion, the line above it.
    pub fn flagged_lines(&self) -> Range<u32> {
        let above = self.new.start.max(2) - 1;
        if self.new.is_empty() { above..above + 1 } else { self.new.clone() }
    }
}

pub(super) struct Repository {
    pub top: PathBuf,
}

impl Repository {
    pub fn around(folder: &Path) -> Result<Self> {
        let top = git(folder, &["rev-parse", "--show-toplevel"])?;
        Ok(Self { top: OsStr::from_bytes(top.strip_suffix(b"\n").unwrap_or(&top)).into() })
    }

    /// In the files that fit any of the patterns. Lines are numbered as in the working tree.
    pub fn changes(&self, revision: &str, patterns: &[String]) -> Result<Hunks> {
        let diff = |command: &[&str]| {
            let words = [&command[..1], &DIFF_OPTIONS, &command[1..]].concat();
            self.on_files(&words, patterns).map(|patch| hunks(&patch))
        };
        let Some((start, end)) = revision.split_once("...") else {
            let mut changes = diff(&["diff-index", &self.base_of(revision, "HEAD")?])?;
            for name in self.files(&["--others", "--exclude-standard"], patterns)? {
                let path = self.top.join(&name);
                let text = fs::read(&path).cannot("read", &path)?;
                let count = text.split_inclusive(|&byte| byte == b'\n').count();
                let new = 1..u32::try_from(count + 1).unwrap_or(u32::MAX);
                let whole = Hunk { old: 1..1, new, removed: String::new() };
                changes.extend((count > 0).then_some((name, vec![whole])));
            }
            return Ok(changes);
        };
        let [start, end] = [start, end].map(|name| if name.is_empty() { "HEAD" } else { name });
        let (base, end) = (self.base_of(start, end)?, resolve(end, &self.top)?);
        let mut changes = diff(&["diff-tree", "-r", &base, &end])?;
        for (name, later) in diff(&["diff-index", &end])? {
            for Hunk { new, .. } in changes.get_mut(&name).into_iter().flatten() {
                let last = new.clone().last().map(|last| moved(last, &later) + 1);
                *new = moved(new.start, &later)..last.unwrap_or(moved(new.start, &later));
            }
        }
        Ok(changes)
    }

    /// The regular files that `git ls-files` lists with these options.
    pub fn files(&self, options: &[&str], patterns: &[String]) -> Result<Vec<PathBuf>> {
        let listed = self.on_files(&[&["ls-files", "-z"], options].concat(), patterns)?;
        let names =
            listed.split(|&byte| byte == 0).map(|name| PathBuf::from(OsStr::from_bytes(name)));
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

/// Where a line is after later edits.
fn moved(line: u32, later: &[Hunk]) -> u32 {
    match later.iter().rfind(|hunk| hunk.old.start <= line) {
        None => line,
        Some(Hunk { old, new, .. }) if line >= old.end => new.end + (line - old.end),
        Some(Hunk { old, new, .. }) => (new.start + (line - old.start)).min(new.end.max(2) - 1),
    }
}

/// The commit's hash, which no later command can take for an option.
fn resolve(revision: &str, top: &Path) -> Result<String> {
    let commit = format!("{revision}^{{commit}}");
    git(top, &["rev-parse", "--verify", "--end-of-options", &commit])
        .ok()
        .map(|hash| String::from_utf8_lossy(&hash).trim().to_owned())
        .filter(|hash| hash.bytes().all(|byte| byte.is_ascii_hexdigit()))
        .ok_or_else(|| {
            Error::new(
                format!("\"{revision}\" is not a commit of the repository in {}", top.display()),
                "name a commit, branch or tag, or two as A...B; in a shallow clone, fetch it first",
            )
        })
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
