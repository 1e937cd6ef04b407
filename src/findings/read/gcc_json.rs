//! gcc's `-fdiagnostics-format=json`: an array for each unit.

use super::{
    Report,
    input::Input,
    json::{self, Short},
};
use crate::error::Result;
use serde::Deserialize;

const TOOL: &str = "gcc";

#[derive(Deserialize)]
struct Diagnostic {
    kind: String,
    message: Short,
    #[serde(default)]
    option: String,
    locations: Vec<Location>,
}

#[derive(Deserialize)]
struct Location {
    caret: Caret,
}

#[derive(Deserialize)]
struct Caret {
    #[serde(default)]
    file: String,
    line: u32,
}

pub fn recognises(head: &str) -> bool {
    json::array_start(head).is_some()
}

pub fn read(input: Input) -> Result<Report> {
    let mut report = Report::of(TOOL);
    json::each_value(input, "gcc's or Infer's JSON", |unit: Vec<Diagnostic>| {
        for Diagnostic { kind, message, option, locations } in unit {
            // One without a place is about the command line.
            if let ("warning" | "error", Some(Location { caret })) = (&*kind, locations.first()) {
                report.add(TOOL, &caret.file, caret.line, &option, &message.0);
            }
        }
    })?;
    Ok(report)
}
