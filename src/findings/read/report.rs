//! What one file says. Every format adds its findings here, so that they are spelt alike.

use super::{names, text::shortened};
use crate::findings::{Finding, Findings};
use std::collections::BTreeSet;

/// cppcheck reports these as it does faults, but they say that it could not parse a file.
const CPPCHECK_GAVE_UP: [&str; 6] = [
    "cppcheckError",
    "internalAstError",
    "internalError",
    "preprocessorErrorDirective",
    "syntaxError",
    "unknownMacro",
];

#[derive(Default)]
pub struct Report {
    pub findings: Findings,
    /// The tools of runs that did not reach their end.
    pub failed: BTreeSet<String>,
    /// The sources that a tool could not parse.
    pub unparsed: BTreeSet<String>,
    /// What else is left out, for the user to see.
    pub notes: Vec<String>,
}

impl Report {
    pub(super) fn of(tool: &str) -> Self {
        let mut report = Self::default();
        report.ran(tool);
        report
    }

    pub(super) fn ran(&mut self, tool: &str) {
        if !self.findings.tools.contains(tool) {
            self.findings.tools.insert(tool.to_owned());
        }
    }

    /// `tool` is a canonical name.
    pub(super) fn add(&mut self, tool: &str, file: &str, line: u32, rule: &str, message: &str) {
        self.ran(tool);
        let file = names::path(file);
        if tool == "cppcheck" && CPPCHECK_GAVE_UP.contains(&rule) {
            self.unparsed.insert(file);
        } else {
            let (tool, rule, message) = (tool.to_owned(), shortened(rule), shortened(message));
            self.findings.list.insert(Finding { file, line, tool, rule, message });
        }
    }
}
