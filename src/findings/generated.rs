//! Follows `#line` directives. A tool that reads a generated file as text names that file's lines,
//! while the program has them under the grammar or template that they came from.

use super::closest_files;
use crate::{
    program::{FileId, LineTable},
    source,
};
use once_cell::sync::Lazy;
use regex::Regex;
use std::collections::HashMap;

static DIRECTIVE: Lazy<Regex> = Lazy::new(|| {
    Regex::new(r#"^[ \t]*#[ \t]*(?:line)?[ \t]+([0-9]+)(?:[ \t]+"(.*)")?"#)
        .expect("the pattern is valid")
});

struct Directive {
    /// Of the line after it: the place in the text, and the number that it is given.
    start: u32,
    number: u32,
    /// None if the program has no lines of that file.
    file: Option<FileId>,
}

#[derive(Default)]
pub(super) struct Origins(HashMap<FileId, Vec<Directive>>);

impl Origins {
    /// Where the program has that line of the file's text. None if it has nothing from there.
    pub fn of(&mut self, file: FileId, line: u32, table: &LineTable) -> Option<(FileId, u32)> {
        let directives = self.0.entry(file).or_insert_with(|| directives_in(file, table));
        match directives[..directives.partition_point(|each| each.start <= line)].last() {
            // A compiler has followed the directives already, and its line then has code.
            Some(last) if last.file != Some(file) && table.code_at(file, line).is_empty() => {
                Some((last.file?, last.number.saturating_add(line - last.start)))
            }
            _ => Some((file, line)),
        }
    }
}

fn directives_in(own: FileId, table: &LineTable) -> Vec<Directive> {
    let text = source::text(table.path(own).as_ref()).unwrap_or_default();
    let (mut found, mut file, mut files) = (Vec::new(), Some(own), HashMap::new());
    for (start, line) in
        (2..).zip(text.lines()).filter(|(_, line)| line.trim_start().starts_with('#'))
    {
        let Some(parts) = DIRECTIVE.captures(line) else { continue };
        if let Some(name) = parts.get(2).map(|name| name.as_str()) {
            file = *files.entry(name).or_insert_with(|| match closest_files(name, table)[..] {
                [only] => Some(only),
                ref several => several.contains(&own).then_some(own),
            });
        }
        found.push(Directive { start, number: parts[1].parse().unwrap_or(0), file });
    }
    found
}
