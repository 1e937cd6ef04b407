//! SARIF 2.1.0. A run's tool, rules and artifacts may follow its results, so each result is cut
//! down as it is read, and resolved at the run's end.

use super::{
    Report,
    input::Input,
    json::{self, Short},
    names,
};
use crate::error::Result;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use std::collections::{BTreeSet, HashMap};

/// Bases may name other bases, or themselves.
const MAX_BASE_DEPTH: usize = 16;

#[derive(Deserialize)]
struct Log {
    #[serde(rename = "version")]
    _version: Option<Version>,
    /// Null if the tool failed before it began any. It may not be left out.
    #[serde(deserialize_with = "Option::deserialize")]
    runs: Option<Vec<Run>>,
}

#[derive(Deserialize)]
enum Version {
    #[serde(rename = "2.1.0")]
    Current,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Run {
    tool: Tool,
    /// None if the tool did not get as far as analysing.
    results: Option<BTreeSet<Outcome>>,
    invocations: Option<Vec<Invocation>>,
    artifacts: Option<Vec<Artifact>>,
    original_uri_base_ids: Option<HashMap<String, ArtifactLocation>>,
}

#[derive(Deserialize)]
struct Tool {
    driver: Component,
    extensions: Option<Vec<Component>>,
}

#[derive(Deserialize)]
struct Component {
    name: String,
    rules: Option<Vec<Rule>>,
}

#[derive(Deserialize)]
struct Rule {
    id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Invocation {
    execution_successful: Option<bool>,
}

#[derive(Deserialize)]
struct Artifact {
    location: Option<ArtifactLocation>,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ArtifactLocation {
    uri: Option<Box<str>>,
    uri_base_id: Option<Box<str>>,
    index: Option<i32>,
}

/// A result, as the file has it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WrittenResult {
    rule_id: Option<Short>,
    rule_index: Option<i32>,
    rule: Option<Reference>,
    kind: Option<String>,
    baseline_state: Option<String>,
    message: Option<Message>,
    locations: Option<Vec<Location>>,
    analysis_target: Option<ArtifactLocation>,
    suppressions: Option<Vec<Suppression>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reference {
    id: Option<Short>,
    index: Option<i32>,
    tool_component: Option<Box<Reference>>,
}

#[derive(Deserialize)]
struct Message {
    text: Option<Short>,
}

#[derive(Deserialize)]
struct Suppression {
    status: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Location {
    physical_location: Option<Place>,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Place {
    artifact_location: Option<ArtifactLocation>,
    region: Option<Region>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Region {
    start_line: Option<i64>,
}

/// What is kept of a result: nothing, unless it is a warning that still stands.
#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(from = "WrittenResult")]
struct Outcome(Option<Box<Warning>>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Warning {
    first: Place,
    /// Only if there are several.
    last: Option<Box<Place>>,
    rule_id: Option<Short>,
    rule_index: Option<i32>,
    extension: Option<i32>,
    message: Short,
}

impl WrittenResult {
    fn stands(&self) -> bool {
        let suppresses =
            |each: &Suppression| matches!(each.status.as_deref(), None | Some("accepted"));
        !matches!(self.kind.as_deref(), Some("pass" | "notApplicable" | "informational"))
            && self.baseline_state.as_deref() != Some("absent")
            && !self.suppressions.iter().flatten().any(suppresses)
    }
}

impl From<WrittenResult> for Outcome {
    fn from(result: WrittenResult) -> Self {
        if !result.stands() {
            return Self(None);
        }
        let rule = result.rule.unwrap_or_default();
        let mut places =
            result.locations.into_iter().flatten().filter_map(|each| each.physical_location);
        let whole_file = Place { artifact_location: result.analysis_target, region: None };
        Self(Some(Box::new(Warning {
            first: places.next().unwrap_or(whole_file),
            last: places.next_back().map(Box::new),
            rule_id: result.rule_id.or(rule.id),
            rule_index: rule.index.or(result.rule_index),
            extension: rule.tool_component.and_then(|component| component.index),
            message: result.message.and_then(|message| message.text).unwrap_or_default(),
        })))
    }
}

pub fn recognises(head: &str) -> bool {
    head.starts_with('{')
}

pub fn read(input: Input) -> Result<Report> {
    let mut report = Report::default();
    json::each_value(input, "SARIF 2.1.0", |log: Log| {
        report.failed.extend(log.runs.is_none().then(|| "its tool".to_owned()));
        log.runs.into_iter().flatten().for_each(|run| run.add_to(&mut report));
    })?;
    Ok(report)
}

impl Run {
    fn add_to(mut self, report: &mut Report) {
        let tool = names::tool(&self.tool.driver.name);
        // gcc says so too when -Werror has made an error of what it found.
        let is_gccs_error =
            tool == "gcc" && self.results.as_ref().is_some_and(|all| !all.is_empty());
        let has_failed = !is_gccs_error
            && self
                .invocations
                .iter()
                .flatten()
                .any(|each| each.execution_successful == Some(false));
        let Some(results) = self.results.take().filter(|_| !has_failed) else {
            report.failed.insert(tool);
            return;
        };
        report.ran(&tool);
        for warning in results.into_iter().filter_map(|outcome| outcome.0) {
            // cppcheck lists the steps that lead to a fault, and then the fault.
            let place =
                warning.last.as_deref().filter(|_| tool == "cppcheck").unwrap_or(&warning.first);
            let file = place.artifact_location.as_ref().and_then(|location| self.path(location));
            let line =
                place.region.and_then(|region| region.start_line?.try_into().ok()).unwrap_or(0);
            let rule = self.rule(&warning).unwrap_or_default();
            report.add(&tool, &file.unwrap_or_default(), line, rule, &warning.message.0);
        }
    }

    fn rule<'a>(&'a self, warning: &'a Warning) -> Option<&'a str> {
        if let Some(id) = &warning.rule_id {
            return Some(&id.0);
        }
        let component = item(&self.tool.extensions, warning.extension).unwrap_or(&self.tool.driver);
        item(&component.rules, warning.rule_index)?.id.as_deref()
    }

    fn path(&self, location: &ArtifactLocation) -> Option<String> {
        let mut location = match location.uri {
            Some(_) => location,
            None => item(&self.artifacts, location.index)?.location.as_ref()?,
        };
        let mut path = decoded(location.uri.as_deref()?);
        for _ in 0..MAX_BASE_DEPTH {
            // Some tools name a base that they never define, or name one for an absolute path.
            let Some(base) = self.base_of(location).filter(|_| !is_absolute(&path)) else { break };
            if let Some(uri) = base.uri.as_deref().filter(|uri| !uri.is_empty()) {
                path = format!("{}/{path}", decoded(uri));
            }
            location = base;
        }
        Some(path)
    }

    fn base_of(&self, location: &ArtifactLocation) -> Option<&ArtifactLocation> {
        self.original_uri_base_ids.as_ref()?.get(location.uri_base_id.as_deref()?)
    }
}

/// An index of -1 means that there is none.
fn item<T>(list: &Option<Vec<T>>, index: Option<i32>) -> Option<&T> {
    list.as_ref()?.get(usize::try_from(index?).ok()?)
}

/// The path in a URI. Some tools write a plain path there, which a space gives away.
fn decoded(uri: &str) -> String {
    let path = match uri.strip_prefix("file://") {
        // What precedes the next slash is a host, unless it is a drive.
        Some(rest) if !has_drive(rest) => rest.find('/').map_or(rest, |start| &rest[start..]),
        Some(rest) => rest,
        None => uri.strip_prefix("file:").unwrap_or(uri),
    };
    let unescaped = percent_decode_str(path).decode_utf8().ok().filter(|_| !path.contains(' '));
    let path = unescaped.as_deref().unwrap_or(path);
    path.strip_prefix('/').filter(|rest| has_drive(rest)).unwrap_or(path).to_owned()
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic())
}

fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '\\']) || has_drive(path)
}
