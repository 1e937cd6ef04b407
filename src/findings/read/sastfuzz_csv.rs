//! SASTFuzz's CSV: `tool,file,line,vuln`. With a header, the columns may come in any order.

use super::{Report, input::Input, names, rows};
use crate::{error::Result, findings::LIST_TOOL};

const COLUMNS: &str = "tool,file,line,vuln";

struct Columns {
    tool: Option<usize>,
    file: usize,
    line: usize,
    rule: Option<usize>,
}

impl Columns {
    const USUAL: Self = Self { tool: Some(0), file: 1, line: 2, rule: Some(3) };

    fn named_by(header: &[String]) -> Option<Self> {
        let column = |names: &[&str]| {
            names.iter().find_map(|name| {
                let letters = |cell: &String| cell.replace([' ', '_', '-'], "");
                header.iter().position(|cell| letters(cell).eq_ignore_ascii_case(name))
            })
        };
        Some(Self {
            tool: column(&["tool", "toolname", "analyser", "analyzer"]),
            file: column(&["file", "filename", "path"])?,
            line: column(&["line", "linenumber"])?,
            rule: column(&["vuln", "vulnerability", "rule", "ruleid"]),
        })
    }

    /// The tool, file, line and rule.
    fn pick<'a>(&self, cells: &'a [String]) -> Option<(&'a str, &'a str, u32, &'a str)> {
        let cell = |column: usize| cells.get(column).map(String::as_str);
        let filled = |column| cell(column).filter(|text| !text.is_empty());
        Some((
            self.tool.map_or(Some(LIST_TOOL), filled)?,
            filled(self.file)?,
            rows::line_number(cell(self.line)?)?,
            self.rule.map_or(Some(""), cell)?,
        ))
    }
}

pub fn recognises(cells: &[String]) -> bool {
    let names_a_file = |(_, file, ..): (&str, &str, u32, &str)| {
        file.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic))
    };
    Columns::named_by(cells).is_some() || Columns::USUAL.pick(cells).is_some_and(names_a_file)
}

pub fn read(input: Input, separator: u8) -> Result<Report> {
    let mut report = Report::default();
    let mut columns = Columns::USUAL;
    rows::each_row(input, separator, |row| {
        match columns.pick(&row.cells) {
            Some((tool, file, line, rule)) => report.add(&names::tool(tool), file, line, rule, ""),
            None => {
                columns = Columns::named_by(&row.cells).ok_or_else(|| row.unexpected(COLUMNS))?
            }
        }
        Ok(())
    })?;
    Ok(report)
}
