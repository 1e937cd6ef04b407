//! `FILE:LINE:COLUMN: warning: MESSAGE [RULE]`, among the other lines of a log.

use super::{
    Report,
    input::{Input, KNOWN_FORMATS},
    text::shortened,
};
use crate::error::Result;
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
/// A source excerpt has a bar before it, or quotes round anything that looks like a warning.
static WARNING: Lazy<Regex> = Lazy::new(|| {
    pattern(concat!(
        r#"^((?:[A-Za-z]:)?[^:|"]+):([0-9]+):(?:[0-9]+:)?\s*"#,
        r"(warning:|error:|style:|performance:|portability:|\[[0-5]\])\s*(.*)$"
    ))
});
static RULE: Lazy<Regex> = Lazy::new(|| pattern(r"^(.*) \[([-A-Za-z][^\] ,]*)(?:,[^\]]*)?\]$"));
static CLANG_SIGN: Lazy<Regex> = Lazy::new(|| pattern(r"^[0-9]+ (warning|error).* generated\.$"));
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
    input.each_line(|number, line| {
        let line = ESCAPE.replace_all(line, "");
        first_line.get_or_insert_with(|| (number, shortened(&line)));
        if let Some(warning) = parse(&line) {
            warnings.insert(warning);
        } else if CLANG_SIGN.is_match(&line) {
            compiler = Some("clang");
        } else if GCC_SIGN.is_match(&line) {
            compiler = Some("gcc");
        }
        Ok(())
    })?;
    if warnings.is_empty() {
        let (number, line) = first_line.unwrap_or((1, String::new()));
        return Err(origin.unexpected(number, "findings in a known format", &line, KNOWN_FORMATS));
    }
    let mut report = Report::default();
    for Warning { file, line, tool, rule, message } in warnings {
        report.add(tool.or(compiler).unwrap_or(UNKNOWN_TOOL), &file, line, &rule, &message);
    }
    Ok(report)
}

fn parse(line: &str) -> Option<Warning> {
    let (_, [file, line, level, text]) = WARNING.captures(line)?.extract();
    let [message, rule] = RULE.captures(text).map_or([text, ""], |found| found.extract().1);
    let (tool, rule) =
        if level.starts_with('[') { (Some("flawfinder"), "") } else { attribute(rule) };
    let (file, rule, message) = (file.to_owned(), rule.to_owned(), shortened(message));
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
