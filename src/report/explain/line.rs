//! From a typed place to its sites, and from places to the text of their lines.

use crate::{
    error::{Error, Result},
    findings::closest_files,
    program::{LineTable, Program, SiteId},
    triage::Checkout,
};
use serde::Serialize;
use std::collections::{BTreeSet, HashMap};

/// Of a source line, so much is shown.
const LONGEST_LINE: usize = 160;

/// Never empty.
pub(super) fn sites_at(program: &Program, place: &str) -> Result<Vec<SiteId>> {
    if let Some((id, _)) = program.sites().find(|(_, site)| site.name.to_string() == place) {
        return Ok(vec![id]);
    }
    let (path, line) = split(place).ok_or_else(|| {
        Error::new(
            format!("{place} is neither FILE:LINE nor a site"),
            "write it as in src/parse.c:120",
        )
    })?;
    let paths: Vec<_> = closest_files(path, &program.lines)
        .into_iter()
        .map(|file| program.lines.path(file))
        .collect();
    let file = match paths[..] {
        [file] => file,
        [] => {
            let cause = format!("the program has no code from a file {path}");
            return Err(Error::new(cause, "use a file that `bayzzer rank` shows"));
        }
        _ => {
            let cause = format!("{path} may be any of {}", paths.join(", "));
            return Err(Error::new(cause, "give more of its path"));
        }
    };
    let in_file: Vec<_> = program.sites().filter(|(_, site)| site.file == file).collect();
    let found: Vec<_> =
        in_file.iter().filter(|(_, site)| site.line == line).map(|&(id, _)| id).collect();
    if !found.is_empty() {
        return Ok(found);
    }
    let others: BTreeSet<_> =
        in_file.iter().map(|(_, site)| (site.line.abs_diff(line), site.line)).collect();
    let nearest: Vec<_> = others.iter().take(3).map(|(_, line)| line.to_string()).collect();
    Err(Error::new(
        format!("{file}:{line} has no site: AddressSanitizer checks nothing there"),
        match nearest[..] {
            [] => "choose another file; this one has no sites".to_owned(),
            _ => format!("choose a line with one; the nearest are {}", nearest.join(", ")),
        },
    ))
}

/// A column after the line, as compilers print it, is ignored.
fn split(place: &str) -> Option<(&str, u32)> {
    let number_off = |text| {
        let (rest, number) = str::rsplit_once(text, ':')?;
        Some((rest, number.trim().parse().ok()?))
    };
    let (rest, last) = number_off(place.trim_end_matches(':'))?;
    number_off(rest).or(Some((rest, last)))
}

pub(super) struct Sources<'a> {
    table: &'a LineTable,
    checkout: Checkout,
    texts: HashMap<String, Option<String>>,
}

impl<'a> Sources<'a> {
    pub fn new(table: &'a LineTable, checkout: Checkout) -> Self {
        Self { table, checkout, texts: HashMap::new() }
    }

    /// A variable's origin has only its file's base name. Where that fits several, none is shown.
    pub fn step(&mut self, origin: &str) -> Option<Step> {
        let (name, line) = origin.rsplit_once(':')?;
        let line = line.parse().ok()?;
        let mut files = closest_files(name, self.table);
        if files.len() > 1 {
            files.retain(|&file| !self.table.code_at(file, line).is_empty());
        }
        Some(match files[..] {
            [file] => self.at(self.table.path(file), line),
            _ => Step { file: name.to_owned(), line, source: None },
        })
    }

    pub fn at(&mut self, file: &str, line: u32) -> Step {
        let text = self
            .texts
            .entry(file.to_owned())
            .or_insert_with(|| self.checkout.read(file).ok().map(|source| source.text));
        let source = text
            .as_ref()
            .and_then(|text| crate::files::lines(text).nth(line.checked_sub(1)? as usize));
        let shortened = |source: &str| source.trim().chars().take(LONGEST_LINE).collect();
        Step { file: file.to_owned(), line, source: source.map(shortened) }
    }
}

#[derive(Serialize, PartialEq)]
pub(super) struct Step {
    pub file: String,
    pub line: u32,
    pub source: Option<String>,
}
