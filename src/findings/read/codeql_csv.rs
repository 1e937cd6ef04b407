//! CodeQL's `--format=csv`.

use super::{Report, input::Input, rows};
use crate::error::Result;

const TOOL: &str = "codeql";
const COLUMNS: &str = "name,description,severity,message,path,line,column,end line,end column";

pub fn recognises(cells: &[String]) -> bool {
    matches!(cells, [_, _, severity, _, _, line, ..]
        if ["error", "warning", "recommendation"].contains(&severity.to_lowercase().as_str())
            && rows::line_number(line).is_some())
}

pub fn read(input: Input, separator: u8) -> Result<Report> {
    let mut report = Report::of(TOOL);
    rows::each_row(input, separator, |row| {
        // A row that ends at its line may have lost some of the digits.
        let [name, _, severity, message, path, line, _, ..] = &row.cells[..] else {
            return Err(row.unexpected(COLUMNS));
        };
        // CodeQL writes no header, but people add one.
        if !severity.eq_ignore_ascii_case("severity") {
            let line = rows::line_number(line).filter(|_| !path.is_empty());
            let line = line.ok_or_else(|| row.unexpected(COLUMNS))?;
            // Despite its slash, the path starts at the source root.
            report.add(TOOL, path.trim_start_matches(['/', '\\']), line, name, message);
        }
        Ok(())
    })?;
    Ok(report)
}
