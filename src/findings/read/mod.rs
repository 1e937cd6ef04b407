//! Reads findings from files and folders. Each format has a file here, and is told by its content.

mod codeql_csv;
mod compiler_text;
mod cppcheck_xml;
mod gcc_json;
mod infer_json;
mod input;
mod json;
mod list;
mod names;
mod report;
mod rows;
mod sanitizer;
mod sarif;
mod sastfuzz_csv;
mod text;

pub(super) use names::{HEADERS, UNITS, has_extension};
pub(super) use report::Report;

use super::Findings;
use crate::error::{Error, IoContext, Result, notify, printable};
use input::Input;
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};
use walkdir::WalkDir;

/// Where `bayzzer sast` keeps its logs, among the findings.
pub(super) const LOG_FOLDER: &str = ".sast";

/// The error names every file that is at fault.
pub fn read(paths: &[PathBuf]) -> Result<Findings> {
    let mut findings = Findings::default();
    let mut faults = Vec::new();
    for file in paths.iter().flat_map(|path| files_at(path)) {
        match file.and_then(|file| Ok((read_file(&file)?, file))) {
            Ok((report, file)) => {
                for tool in &report.failed {
                    let file = file.display();
                    notify(printable(&format!("{file}: a run of {tool} failed, and is left out")));
                }
                for note in &report.notes {
                    notify(printable(&format!("{}: {note}", file.display())));
                }
                findings.merge(report.findings);
            }
            Err(fault) => faults.push(fault),
        }
    }
    match faults.len() {
        0 => Ok(findings),
        1 => Err(faults.remove(0)),
        _ => Err(all_of(&faults)),
    }
}

pub(super) fn read_file(path: &Path) -> Result<Report> {
    let input = Input::open(path)?;
    let head = input.head();
    if sarif::recognises(head) {
        sarif::read(input)
    } else if infer_json::recognises(head, path) {
        infer_json::read(input)
    } else if gcc_json::recognises(head) {
        gcc_json::read(input)
    } else if cppcheck_xml::recognises(head) {
        cppcheck_xml::read(input)
    } else if compiler_text::recognises(head) || sanitizer::recognises(head) {
        compiler_text::read(input)
    } else if list::recognises(head) {
        list::read(input)
    } else if let Some(separator) = rows::separator(head, codeql_csv::recognises) {
        codeql_csv::read(input, separator)
    } else if let Some(separator) = rows::separator(head, sastfuzz_csv::recognises) {
        sastfuzz_csv::read(input, separator)
    } else {
        // The first warning of a build log may come late.
        compiler_text::read(input)
    }
}

fn files_at(path: &Path) -> Vec<Result<PathBuf>> {
    if !path.is_dir() {
        return vec![Ok(path.to_owned())];
    }
    let is_wanted = |entry: &walkdir::DirEntry| {
        let name = entry.file_name();
        let is_hidden = entry.depth() > 0 && name.as_encoded_bytes().starts_with(b".");
        if is_hidden && name != LOG_FOLDER {
            notify(printable(&format!("{} is hidden, and is not read", entry.path().display())));
        }
        !is_hidden
    };
    let entries = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    let file = |entry: std::result::Result<walkdir::DirEntry, walkdir::Error>| match entry {
        Ok(entry) if entry.file_type().is_dir() => None,
        Ok(entry) if entry.file_type().is_file() => Some(Ok(entry.into_path())),
        // Opening a pipe that nothing writes to would never end.
        Ok(entry) => Some(Err(Error::new(
            format!("{} is not a regular file", entry.path().display()),
            "move it out of the folder",
        ))),
        Err(failure) => {
            let place = failure.path().unwrap_or(path).to_owned();
            Some(Err(failure.into()).cannot("read", &place))
        }
    };
    let files: Vec<_> = entries.filter_entry(is_wanted).filter_map(file).collect();
    if files.is_empty() {
        return vec![Err(Error::new(
            format!("the folder {} holds no files", path.display()),
            "name the folder that `bayzzer sast` or an analyser wrote to",
        ))];
    }
    files
}

/// Each part is printable already, and `Error::new` would escape the line ends between them.
fn all_of(faults: &[Error]) -> Error {
    let causes: Vec<_> = faults.iter().map(|fault| fault.cause.as_str()).collect();
    let fixes: BTreeSet<_> = faults.iter().map(|fault| fault.fix.as_str()).collect();
    Error {
        cause: format!("{} files cannot be read:\n  {}", causes.len(), causes.join("\n  ")),
        fix: Vec::from_iter(fixes).join("\n  fix: "),
    }
}
