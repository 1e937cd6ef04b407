//! gcc's `-fdiagnostics-format=json`: an array for each unit.

use super::{
    Report,
    input::{Input, Stream},
    json::{self, Short},
};
use crate::error::Result;
use serde::Deserialize;
use std::io::{self, BufRead, BufReader, Cursor, Read};

const TOOL: &str = "gcc";
/// How the lines start that gcc and make write as text, between the arrays.
const REMARKS: [&str; 7] =
    ["cc1", "collect2", "compilation terminated", "g++:", "gcc:", "make:", "make["];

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
    #[serde(default)]
    line: i64,
}

pub fn recognises(head: &str) -> bool {
    json::array_start(head).is_some()
}

pub fn read(mut input: Input) -> Result<Report> {
    let lines = WithoutRemarks { stream: input.stream, line: Cursor::default() };
    input.stream = BufReader::new(Box::new(lines));
    let mut report = Report::of(TOOL);
    json::each_value(input, "gcc's or Infer's JSON", |unit: Vec<Diagnostic>| {
        for Diagnostic { kind, message, option, locations } in unit {
            // One without a place is about the command line.
            if let ("warning" | "error", Some(Location { caret })) = (&*kind, locations.first()) {
                report.add(
                    TOOL,
                    &caret.file,
                    caret.line.try_into().unwrap_or(0),
                    &option,
                    &message.0,
                );
            }
        }
    })?;
    Ok(report)
}

/// Leaves those lines blank, so that the others keep their numbers.
struct WithoutRemarks {
    stream: Stream,
    line: Cursor<Vec<u8>>,
}

impl Read for WithoutRemarks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.line.fill_buf()?.is_empty() {
            let mut line = Vec::new();
            self.stream.read_until(b'\n', &mut line)?;
            let is_remark = REMARKS.iter().any(|start| line.starts_with(start.as_bytes()));
            self.line = Cursor::new(if is_remark { vec![b'\n'] } else { line });
        }
        self.line.read(buffer)
    }
}
