//! What the CSV formats share.

use super::input::{Input, Origin, WRITE_AGAIN};
use crate::error::{Error, Result};
use csv::{ByteRecord, Reader, ReaderBuilder};
use std::io::Read;

const SEPARATORS: [u8; 4] = *b",;\t|";
/// A format is looked for in this many rows, so that a fault in the first is named as one.
const SAMPLED_ROWS: usize = 10;

pub struct Row<'a> {
    pub cells: Vec<String>,
    origin: Origin<'a>,
    line: u64,
}

impl Row<'_> {
    pub fn unexpected(&self, columns: &str) -> Error {
        let fix = format!("write each row as {columns}, or run the analyser again");
        self.origin.unexpected(self.line, columns, &self.cells.join(","), &fix)
    }
}

/// The separator with which some early row is one that `recognises` accepts.
pub fn separator(head: &str, recognises: fn(&[String]) -> bool) -> Option<u8> {
    SEPARATORS.into_iter().find(|&separator| {
        let records = reader(head.as_bytes(), separator).into_byte_records().flatten();
        let rows = records.map(|record| cells(&record)).filter(|cells| has_content(cells));
        rows.take(SAMPLED_ROWS).any(|cells| recognises(&cells))
    })
}

/// Gives `take` each row but blank ones, comments, and titles above the table.
pub fn each_row(
    input: Input,
    separator: u8,
    mut take: impl FnMut(Row) -> Result<()>,
) -> Result<()> {
    let origin = input.origin;
    let mut reader = reader(input.stream.chain(&b"\n"[..]), separator);
    let (mut record, mut has_begun) = (ByteRecord::new(), false);
    while reader
        .read_byte_record(&mut record)
        .map_err(|failure| origin.fault(reader.position().line(), failure, WRITE_AGAIN))?
    {
        let cells = cells(&record);
        let is_title = !has_begun && cells.iter().skip(1).all(String::is_empty);
        if has_content(&cells) && !is_title {
            has_begun = true;
            // A record's own position is before the blank lines that precede it.
            let inner_ends = record.as_slice().iter().filter(|&&byte| byte == b'\n').count();
            let line = (reader.position().line() - inner_ends as u64 - 1).max(1);
            take(Row { cells, origin, line })?;
        }
    }
    Ok(())
}

/// Spreadsheets and data frames may write 12 as 12.0.
pub fn line_number(cell: &str) -> Option<u32> {
    cell.strip_suffix(".0").unwrap_or(cell).parse().ok()
}

fn reader<R: Read>(text: R, separator: u8) -> Reader<R> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text)
}

fn cells(record: &ByteRecord) -> Vec<String> {
    record.iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned()).collect()
}

fn has_content(cells: &[String]) -> bool {
    cells.iter().any(|cell| !cell.is_empty()) && !cells[0].starts_with('#')
}
