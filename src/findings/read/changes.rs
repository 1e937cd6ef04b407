//! The lines of C and C++ that changed since a git revision.

use super::{HEADERS, UNITS};
use crate::{
    error::{Error, IoContext, Result},
    findings::{CHANGES_TOOL, Finding, Findings},
    toolchain::helper,
};
use std::{
    ffi::OsStr,
    fs,
    ops::Range,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

/// `diff-index` ignores most of a user's settings, and these options override the rest.
#[rustfmt::skip]
const DIFF: [&str; 13] = [
    "diff-index", "--patch", "--unified=0", "--inter-hunk-context=0", "--find-renames", "--text",
    "--no-color", "--no-ext-diff", "--no-textconv", "--diff-algorithm=myers", "--indent-heuristic",
    "--ignore-cr-at-eol", "--no-prefix",
];

/// Compares `revision` with the working tree of the whole repository that holds `repository`.
pub fn changed_since(revision: &str, repository: &Path) -> Result<Findings> {
    let top = git(repository, &["rev-parse", "--show-toplevel"])?;
    let top = Path::new(OsStr::from_bytes(top.strip_suffix(b"\n").unwrap_or(&top)));
    let commit = resolve(revision, top)?;
    let sources: Vec<_> =
        UNITS.iter().chain(&HEADERS).map(|end| format!(":(icase)*.{end}")).collect();
    let on_sources = |command: &[&str]| {
        let sources = sources.iter().map(String::as_str);
        git(top, &Vec::from_iter(command.iter().copied().chain(["--"]).chain(sources)))
    };

    let mut changes = hunks(&on_sources(&[&DIFF[..], &[&commit]].concat())?);
    let untracked = on_sources(&["ls-files", "--others", "--exclude-standard", "-z"])?;
    for name in untracked.split(|&byte| byte == 0).map(OsStr::from_bytes) {
        let path = top.join(name);
        if path.is_file() {
            let text = fs::read(&path).cannot("read", &path)?;
            let count = text.split_inclusive(|&byte| byte == b'\n').count();
            changes.push((name.into(), 1..u32::try_from(count + 1).unwrap_or(u32::MAX)));
        }
    }

    let mut findings = Findings::default();
    findings.tools.insert(CHANGES_TOOL.to_owned());
    for (name, lines) in changes {
        findings.list.extend(lines.map(|line| Finding {
            file: top.join(&name).to_string_lossy().into_owned(),
            line,
            tool: CHANGES_TOOL.to_owned(),
            rule: "changed".to_owned(),
            message: format!("changed since {revision}"),
        }));
    }
    Ok(findings)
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
                "name one commit, branch or tag; in a shallow clone, fetch it first",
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

fn hunks(patch: &[u8]) -> Vec<(PathBuf, Range<u32>)> {
    let (mut hunks, mut file, mut is_in_header) = (Vec::new(), None, false);
    for line in patch.split(|&byte| byte == b'\n') {
        if line.starts_with(b"diff ") {
            (file, is_in_header) = (None, true);
        } else if line.starts_with(b"@@ ") {
            is_in_header = false;
            hunks.extend(file.clone().zip(new_lines(&String::from_utf8_lossy(line))));
        } else if let Some(name) = line.strip_prefix(b"+++ ").filter(|_| is_in_header) {
            file = (name != b"/dev/null").then(|| unquoted(name));
        }
    }
    hunks
}

/// From `@@ -OLD +START,COUNT @@`. After a pure deletion, START is the line above it.
fn new_lines(header: &str) -> Option<Range<u32>> {
    let range = header.split(' ').nth(2)?.strip_prefix('+')?;
    let (start, count) = range.split_once(',').unwrap_or((range, "1"));
    let (start, count) = (start.parse::<u32>().ok()?.max(1), count.parse::<u32>().ok()?.max(1));
    Some(start..start.saturating_add(count))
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
