//! Typed lists of `FILE:LINE`, as AFLGo takes them.

use super::{Report, input::Input};
use crate::{error::Result, findings::LIST_TOOL};
use once_cell::sync::Lazy;
use regex::Regex;

/// A column may follow the line.
static ENTRY: Lazy<Regex> = Lazy::new(|| {
    Regex::new(r#"^"?((?:[A-Za-z]:)?[^:"]+)"?\s*:\s*([0-9]+)(?::[0-9]+)?"?[:,;]?$"#)
        .expect("the pattern is valid")
});

/// Half of the lines are enough, so that a slip in one of them is named as such.
pub fn recognises(head: &str) -> bool {
    let entries = head.lines().map(|line| split_comment(line).0);
    let (good, bad): (Vec<_>, Vec<_>) =
        entries.filter(|entry| !entry.is_empty()).partition(|entry| ENTRY.is_match(entry));
    good.len() >= bad.len()
}

pub fn read(input: Input) -> Result<Report> {
    const FIX: &str =
        "write one FILE:LINE on each line, such as src/parse.c:120; # starts a comment";

    let origin = input.origin;
    let mut report = Report::default();
    input.each_line(|number, line| {
        let (entry, comment) = split_comment(line);
        let is_header = entry.eq_ignore_ascii_case("file:line");
        if !entry.is_empty() && !is_header {
            let (file, line) =
                place(entry).ok_or_else(|| origin.unexpected(number, "FILE:LINE", entry, FIX))?;
            report.add(LIST_TOOL, file, line, "", comment);
        }
        Ok(())
    })?;
    if report.findings.list.is_empty() {
        return Err(origin.fault(1, "the list is empty", FIX));
    }
    Ok(report)
}

fn split_comment(line: &str) -> (&str, &str) {
    let (entry, comment) = line.split_once('#').unwrap_or((line, ""));
    (entry.trim(), comment)
}

fn place(entry: &str) -> Option<(&str, u32)> {
    let (_, [file, line]) = ENTRY.captures(entry)?.extract();
    Some((file, line.parse().ok().filter(|&line| line > 0)?))
}
