//! `FILE:LINE:COLUMN: warning: MESSAGE [RULE]`, among the other lines of a log, which may hold a
//! sanitizer's report too. Each line may have a prefix, such as the time.

use super::{
    Report,
    input::{Input, KNOWN_FORMATS},
    sanitizer::Stacks,
    text::shortened,
};
use crate::{error::Result, findings::SANITIZER_TOOL};
use once_cell::sync::Lazy;
use regex::Regex;
use std::collections::BTreeSet;

/// The tool of warnings that nothing in their file attributes.
const UNKNOWN_TOOL: &str = "compiler";

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// Colours, and the links that gcc puts round a rule.
static ESCAPE: Lazy<Regex> =
    Lazy::new(|| pattern(r"\x1b\[[0-9;]*[A-Za-z]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)"));
/// The prefix, the file, the line, the level and the text.
static WARNING: Lazy<Regex> = Lazy::new(|| {
    pattern(concat!(
        r#"^([^"]*?)((?:[A-Za-z]:[\\/])?[^:|"\t]+):([0-9]+):(?:[0-9]+:)?\s*"#,
        r"(warning:|(?:runtime )?error:|style:|performance:|portability:|\[[0-5]\])\s*(.*)$"
    ))
});
/// A source excerpt has a bar before it, or quotes round anything that looks like a warning.
static EXCERPT: Lazy<Regex> = Lazy::new(|| pattern(r#"(?:^|\s)[0-9]+ +\||^\||""#));
/// What is left of a prefix before the path: times, counts, and anything in brackets.
static LEFTOVER: Lazy<Regex> =
    Lazy::new(|| pattern(r"^(?:\s+|[^\s/\\]*[\]>]|\[[^\]]*\]|[#0-9][-+.,0-9TZ]*\s)*"));
static TIME_OF_DAY: Lazy<Regex> = Lazy::new(|| pattern(r"(?:^|[T \[])[0-9]{1,2}$"));
/// Up to the word, in a form that is not read.
static OTHER_WARNING: Lazy<Regex> =
    Lazy::new(|| pattern(r"^(.*?\.[A-Za-z+]+[:(][0-9]+).{0,24}\b(?i:warning)\b"));
static RULE: Lazy<Regex> = Lazy::new(|| pattern(r"^(.*) \[([-A-Za-z][^\] ,]*)(?:,[^\]]*)?\]$"));
static CLANG_SIGN: Lazy<Regex> =
    Lazy::new(|| pattern(r"(^|\s)[0-9]+ (warning|error).* generated\.$"));
static GCC_SIGN: Lazy<Regex> =
    Lazy::new(|| pattern(r"(^|: )(In (\w+ )*(function|constructor|destructor) |At top level:)"));

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Warning {
    file: String,
    line: u32,
    /// None if gcc and clang could both have written it.
    tool: Option<&'static str>,
    rule: String,
    message: String,
}

pub fn recognises(head: &str) -> bool {
    ESCAPE.replace_all(head, "").lines().any(|line| parse(line.trim()).is_some())
}

pub fn read(input: Input) -> Result<Report> {
    let origin = input.origin;
    let (mut warnings, mut compiler, mut first_line) = (BTreeSet::new(), None, None);
    let (mut report, mut stacks, mut unread) = (Report::default(), Stacks::default(), Vec::new());
    input.each_line(|number, line| {
        let line = ESCAPE.replace_all(line, "");
        first_line.get_or_insert_with(|| (number, shortened(&line)));
        if let Some(warning) = parse(&line) {
            if warning.tool == Some(SANITIZER_TOOL) {
                stacks.begin_at(&warning.file, warning.line, &warning.message, &mut report);
            } else {
                warnings.insert(warning);
            }
        } else if stacks.read(&line, &mut report) {
            return Ok(());
        } else if OTHER_WARNING.captures(&line).is_some_and(|found| !EXCERPT.is_match(&found[1])) {
            unread.push(number);
        } else if CLANG_SIGN.is_match(&line) {
            compiler = Some("clang");
        } else if GCC_SIGN.is_match(&line) {
            compiler = Some("gcc");
        }
        Ok(())
    })?;
    stacks.finish(&mut report);
    if warnings.is_empty() && report.findings.list.is_empty() {
        let (number, line) = first_line.unwrap_or((1, String::new()));
        if stacks.is_seen {
            let fix =
                "get the report from a build with -g, with llvm-symbolizer on PATH and symbolize=1";
            return Err(origin.fault(number, "the crash's report names no source line", fix));
        }
        return Err(origin.unexpected(number, "findings in a known format", &line, KNOWN_FORMATS));
    }
    if let Some(first) = unread.first() {
        let count = unread.len();
        report.notes.push(format!(
            "{count} warning(s) are in no known form and are left out, the first on line {first}"
        ));
    }
    for Warning { file, line, tool, rule, message } in warnings {
        report.add(tool.or(compiler).unwrap_or(UNKNOWN_TOOL), &file, line, &rule, &message);
    }
    Ok(report)
}

fn parse(line: &str) -> Option<Warning> {
    let (_, [prefix, file, line, level, text]) = WARNING.captures(line)?.extract();
    if EXCERPT.is_match(prefix) || TIME_OF_DAY.is_match(file) {
        return None;
    }
    let file = file.split_once(" /").map_or(file, |(before, _)| &file[before.len()..]);
    let file = LEFTOVER.replace(file, "");
    let [message, rule] = RULE.captures(text).map_or([text, ""], |found| found.extract().1);
    let (tool, rule) = match level {
        "runtime error:" => (Some(SANITIZER_TOOL), ""),
        _ if level.starts_with('[') => (Some("flawfinder"), ""),
        _ => attribute(rule),
    };
    let (file, rule, message) = (file.into_owned(), rule.to_owned(), shortened(message));
    Some(Warning { file, line: line.parse().ok()?, tool, rule, message })
}

/// Each tool spells its rules in a way of its own.
fn attribute(rule: &str) -> (Option<&'static str>, &str) {
    // clang-tidy passes these on, and one engine must not get two votes.
    let passed_on = ["clang-analyzer-", "clang-diagnostic-"];
    if let Some(own) = passed_on.iter().find_map(|start| rule.strip_prefix(start)) {
        return (Some("clang"), own);
    }
    let tool = match rule {
        _ if rule.starts_with("-Wanalyzer-") => Some("gcc"),
        _ if rule.is_empty() || rule.starts_with('-') => None,
        _ if rule.contains('-') => Some("clang-tidy"),
        _ if rule.contains('.') => Some("clang"),
        _ => Some("cppcheck"),
    };
    (tool, rule)
}
