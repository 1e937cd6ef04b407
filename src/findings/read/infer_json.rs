//! Infer's `report.json`.

use super::{
    Report,
    input::Input,
    json::{self, Short},
};
use crate::error::Result;
use serde::{Deserialize, de::IgnoredAny};
use std::path::Path;

const TOOL: &str = "infer";

#[derive(Deserialize)]
struct Issue {
    bug_type: String,
    #[serde(default)]
    qualifier: Short,
    file: String,
    /// Negative if it is unknown.
    line: i64,
    /// Infer keeps in its report what the user has told it to ignore.
    suppressed: Option<bool>,
    censored_reason: Option<IgnoredAny>,
}

/// With nothing found, Infer and gcc both write `[]`, and only the file's name can tell.
pub fn recognises(head: &str, path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    json::array_start(head).is_some_and(|rest| match rest.trim_end() {
        "]" => name == "report.json" || name.contains(TOOL),
        _ => rest.contains("\"bug_type\""),
    })
}

pub fn read(input: Input) -> Result<Report> {
    let (mut report, mut ignored) = (Report::of(TOOL), 0);
    json::each_value(input, "Infer's report", |issues: Vec<Issue>| {
        for Issue { bug_type, qualifier, file, line, suppressed, censored_reason } in issues {
            if suppressed == Some(true) || censored_reason.is_some() {
                ignored += 1;
            } else {
                report.add(TOOL, &file, line.try_into().unwrap_or(0), &bug_type, &qualifier.0);
            }
        }
    })?;
    report
        .notes
        .extend((ignored > 0).then(|| format!("{ignored} suppressed issue(s) are left out")));
    Ok(report)
}
