//! Faults as SARIF 2.1.0, for code scanning.

use crate::{
    campaign::CampaignView,
    triage::{Checkout, Crashes, Fault, Frame, KnownFaults, Place, Reason},
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use std::{collections::BTreeSet, path::Path};

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";
const ESCAPED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Code scanning shows these scores as high and medium.
const CORRUPTS: &str = "8.0";
const STOPS: &str = "5.0";

/// How a kind ends, what it means, its CWE and its score.
const RULES: [(&str, &str, u32, &str); 22] = [
    ("-buffer-overflow", "The program accesses memory outside a buffer.", 119, CORRUPTS),
    ("-buffer-underflow", "The program accesses memory before a buffer.", 119, CORRUPTS),
    ("container-overflow", "The program accesses a container past its size.", 119, CORRUPTS),
    ("negative-size-param", "The program passes a negative size.", 119, CORRUPTS),
    ("use-after-free", "The program accesses memory that it has freed.", 416, CORRUPTS),
    ("use-after-return", "The program accesses a local of a call that is over.", 825, CORRUPTS),
    ("use-after-scope", "The program accesses a local that is out of scope.", 825, CORRUPTS),
    ("double-free", "The program frees the same memory twice.", 415, CORRUPTS),
    ("bad-free", "The program frees memory that was not allocated.", 763, CORRUPTS),
    ("SEGV", "The program follows a null or wild pointer.", 119, STOPS),
    ("stack-overflow", "The program runs out of stack.", 674, STOPS),
    ("FPE", "A division is by zero, or overflows.", 369, STOPS),
    ("assertion-failure", "An input makes an assertion fail.", 617, STOPS),
    ("uncaught-exception", "An input raises an exception that nothing catches.", 248, STOPS),
    ("hang", "An input makes the program outlast its time limit.", 835, STOPS),
    ("memory-leak", "The program never frees memory that it has allocated.", 401, STOPS),
    ("allocation-size-too-big", "The program asks for far too much memory.", 789, STOPS),
    ("out-of-memory", "The program asks for more memory than there is.", 789, STOPS),
    ("signed-integer-overflow", "A signed calculation overflows.", 190, STOPS),
    ("invalid-shift", "A shift is too far, negative, or overflows.", 1335, STOPS),
    ("invalid-division", "A division is by zero, or overflows.", 369, STOPS),
    ("out-of-bounds-index", "An index is outside its array.", 129, CORRUPTS),
];

pub fn render(view: &CampaignView, crashes: &Crashes, checkout: &Checkout) -> String {
    render_for(view.program_path(), crashes, checkout)
}

pub fn render_for(program: &Path, crashes: &Crashes, checkout: &Checkout) -> String {
    let writer = Writer { checkout, program: &program.to_string_lossy() };
    let kinds: BTreeSet<_> = crashes.faults.iter().map(|fault| fault.kind.as_str()).collect();
    let notification = |note: &String| json!({ "level": "warning", "message": message(note) });
    let log = json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": KnownFaults::TOOL,
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": Vec::from_iter(kinds.into_iter().map(rule)),
            }},
            "invocations": [{
                "executionSuccessful": crashes.set_aside_for(Reason::NotReplayed).count() == 0,
                "toolExecutionNotifications": Vec::from_iter(crashes.notes.iter().map(notification)),
            }],
            "results": Vec::from_iter(crashes.faults.iter().map(|fault| writer.result(fault))),
        }],
    });
    format!("{log:#}\n")
}

fn rule(kind: &str) -> Value {
    let known = RULES.iter().find(|(end, ..)| kind.ends_with(end));
    let mut tags = vec!["security".to_owned()];
    tags.extend(known.map(|(_, _, weakness, _)| format!("external/cwe/cwe-{weakness}")));
    let (meaning, score) =
        known.map_or(("An input crashes the program.", STOPS), |rule| (rule.1, rule.3));
    json!({
        "id": kind,
        "shortDescription": { "text": kind },
        "fullDescription": { "text": meaning },
        "help": { "text": "Run the result's command to see the crash and ASan's full report." },
        "defaultConfiguration": { "level": "error" },
        "properties": { "tags": tags, "precision": "very-high", "security-severity": score },
    })
}

/// In a message, brackets would make a link and braces a placeholder.
fn message(text: &str) -> Value {
    let text = text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
    json!({ "text": text.replace('{', "{{").replace('}', "}}") })
}

struct Writer<'a> {
    checkout: &'a Checkout,
    /// Stands for the file of a fault that has none, as code scanning requires one.
    program: &'a str,
}

impl Writer<'_> {
    fn result(&self, fault: &Fault) -> Value {
        let mut text = fault.kind.clone();
        text.extend(fault.place.function.iter().map(|function| format!(" in {function}")));
        if !fault.detail.is_empty() {
            text += &format!(": {}", fault.detail);
        }
        let stacks = [
            ("Crashed here", &fault.frames),
            ("Freed here", &fault.freed_at),
            ("Allocated here", &fault.allocated_at),
        ];
        let stacks = stacks.iter().filter(|(_, frames)| !frames.is_empty());
        let mut result = json!({
            "ruleId": fault.kind,
            "level": "error",
            "message": message(&format!("{text}. To replay it: {}", fault.command)),
            "locations": [self.location(&fault.place, self.program)],
            "stacks": Vec::from_iter(stacks.map(|(title, frames)| self.stack(title, frames))),
            "partialFingerprints": fault.fingerprints,
            "occurrenceCount": fault.count,
            "properties": {
                "input": fault.input,
                "command": fault.command,
                "seconds": fault.seconds,
                "replayed": fault.replayed,
            },
        });
        if let Some(known) = fault.known {
            result["baselineState"] = json!(if known { "unchanged" } else { "new" });
        }
        result
    }

    fn stack(&self, title: &str, frames: &[Frame]) -> Value {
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

    fn location(&self, place: &Place, module: &str) -> Value {
        let path = self.checkout.relative(place.file.as_deref().unwrap_or(module));
        let uri = utf8_percent_encode(&path, ESCAPED_IN_PATHS).to_string();
        let artifact = if path.starts_with('/') {
            json!({ "uri": format!("file://{uri}") })
        } else {
            json!({ "uri": uri, "uriBaseId": "%SRCROOT%" })
        };
        let mut location = json!({ "physicalLocation": { "artifactLocation": artifact } });
        if let Some(line) = place.line {
            location["physicalLocation"]["region"] = json!({ "startLine": line });
        }
        if let Some(function) = &place.function {
            location["logicalLocations"] = json!([{ "name": function, "kind": "function" }]);
        }
        location
    }
}
