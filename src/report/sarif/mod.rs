//! Faults as SARIF 2.1.0, for code scanning.

mod line_hash;
mod rules;

use crate::{
    files::base_name,
    triage::{Checkout, Crashes, Fault, Frame, KnownFaults, Place},
};
use line_hash::line_hash;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rules::rule;
use serde_json::{Value, json};
use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
};

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";
const CRASHED: &str = "Crashed here";
const ESCAPED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn render(program: &Path, crashes: &Crashes, checkout: &Checkout) -> String {
    let program = program.to_string_lossy();
    let mut writer = Writer { checkout, program: &program, texts: HashMap::new() };
    let kinds: BTreeSet<_> = crashes.faults.iter().map(|fault| fault.kind.as_str()).collect();
    let may_write = |kind| crashes.faults.iter().any(|fault| fault.kind == kind && fault.may_write);
    let notification = |level, note: &str| json!({ "level": level, "message": message(note) });
    let mut notes = Vec::from_iter(crashes.notes.iter().map(|note| notification("warning", note)));
    if crashes.in_doubt {
        notes.push(notification(
            "error",
            "Some inputs could not be checked, so faults may be missing.",
        ));
    }
    let log = json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": KnownFaults::TOOL,
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": Vec::from_iter(kinds.into_iter().map(|kind| rule(kind, may_write(kind)))),
            }},
            // So that one program's upload does not close the alerts of another.
            "automationDetails": { "id": format!("bayzzer/{}/", base_name(&program)) },
            "columnKind": "utf16CodeUnits",
            // GitHub refuses a run that says otherwise.
            "invocations": [{ "executionSuccessful": true, "toolExecutionNotifications": notes }],
            "results": Vec::from_iter(crashes.faults.iter().map(|fault| writer.result(fault))),
        }],
    });
    format!("{log:#}\n")
}

/// In a message, brackets would make a link and braces a placeholder.
fn message(text: &str) -> Value {
    let text = text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
    json!({ "text": text.replace('{', "{{").replace('}', "}}") })
}

/// All of the line but its indentation.
fn region(line: u32, text: &str) -> Value {
    let start = 1 + text.chars().take_while(char::is_ascii_whitespace).count();
    let end = (1 + text.trim_end().encode_utf16().count()).max(start + 1);
    json!({ "startLine": line, "startColumn": start, "endLine": line, "endColumn": end })
}

struct Writer<'a> {
    checkout: &'a Checkout,
    /// Stands for the file of a fault that has none, as code scanning requires one.
    program: &'a str,
    /// By file, if it is at hand.
    texts: HashMap<String, Option<String>>,
}

impl Writer<'_> {
    fn result(&mut self, fault: &Fault) -> Value {
        let mut text = fault.kind.clone();
        text.extend(fault.place.function.iter().map(|function| format!(" in {function}")));
        if !fault.detail.is_empty() {
            text += &format!(": {}", fault.detail);
        }
        let stacks = [
            (CRASHED, &fault.frames),
            ("Freed here", &fault.freed_at),
            ("Allocated here", &fault.allocated_at),
        ];
        let stacks: Vec<_> = stacks.into_iter().filter(|(_, frames)| !frames.is_empty()).collect();
        let mut location = self.location(&fault.place, self.program);
        if fault.place.line.is_none() {
            location["physicalLocation"]["region"] = region(1, "");
        }
        let mut result = json!({
            "ruleId": fault.kind,
            "level": "error",
            "message": message(&format!("{text}. To replay it: {}", fault.command)),
            "locations": [location],
            "stacks": Vec::from_iter(stacks.iter().map(|(title, frames)| self.stack(title, frames))),
            "partialFingerprints": fault.fingerprints,
            "occurrenceCount": fault.count,
            "properties": {
                "input": fault.input,
                "command": fault.command,
                "seconds": fault.seconds,
                "replayed": fault.replayed,
            },
        });
        self.add_flow(&stacks, &mut result);
        let text = fault.place.file.as_ref().and_then(|file| self.text(file));
        if let Some(hash) =
            text.zip(fault.place.line).and_then(|(text, line)| line_hash(text, line))
        {
            result["partialFingerprints"]["primaryLocationLineHash"] = hash.into();
        }
        if let Some(known) = fault.known {
            result["baselineState"] = json!(if known { "unchanged" } else { "new" });
        }
        result
    }

    /// GitHub shows no stacks. So they are also one flow, in the order in which things happened.
    fn add_flow(&mut self, stacks: &[(&str, &Vec<Frame>)], result: &mut Value) {
        let (mut steps, mut related) = (Vec::new(), Vec::new());
        for (title, frames) in stacks.iter().rev() {
            let placed: Vec<_> = frames.iter().filter(|frame| frame.place.line.is_some()).collect();
            for (depth, frame) in placed.iter().rev().enumerate() {
                let mut location = self.location(&frame.place, &frame.module);
                let function = frame.place.function.as_deref().unwrap_or("a function");
                let is_last = depth + 1 == placed.len();
                let text =
                    if is_last { title.to_string() } else { format!("A call in {function}") };
                location["message"] = message(&text);
                steps.push(json!({ "location": location, "nestingLevel": depth }));
                if is_last && *title != CRASHED {
                    location["id"] = (related.len() + 1).into();
                    related.push(location);
                }
            }
        }
        result["relatedLocations"] = related.into();
        if !steps.is_empty() {
            result["codeFlows"] = json!([{ "threadFlows": [{ "locations": steps }] }]);
        }
    }

    fn text(&mut self, file: &str) -> Option<&str> {
        let read = || self.checkout.read(file).ok().map(|source| source.text);
        self.texts.entry(file.to_owned()).or_insert_with(read).as_deref()
    }

    fn stack(&mut self, title: &str, frames: &[Frame]) -> Value {
        let frame = |frame: &Frame| {
            let mut location = self.location(&frame.place, &frame.module);
            if frame.place.file.is_none() {
                location["physicalLocation"]["address"] =
                    json!({ "relativeAddress": frame.offset });
            }
            json!({ "location": location })
        };
        json!({ "message": message(title), "frames": Vec::from_iter(frames.iter().map(frame)) })
    }

    fn location(&mut self, place: &Place, module: &str) -> Value {
        let path = self.checkout.relative(place.file.as_deref().unwrap_or(module));
        let uri = utf8_percent_encode(&path, ESCAPED_IN_PATHS).to_string();
        let artifact = if path.starts_with('/') {
            json!({ "uri": format!("file://{uri}") })
        } else {
            json!({ "uri": uri, "uriBaseId": "%SRCROOT%" })
        };
        let mut location = json!({ "physicalLocation": { "artifactLocation": artifact } });
        if let Some(line) = place.line {
            let text = place
                .file
                .as_ref()
                .and_then(|file| self.text(file)?.lines().nth(line.checked_sub(1)? as usize));
            location["physicalLocation"]["region"] = region(line, text.unwrap_or_default());
        }
        if let Some(function) = &place.function {
            location["logicalLocations"] = json!([{ "name": function, "kind": "function" }]);
        }
        location
    }
}
