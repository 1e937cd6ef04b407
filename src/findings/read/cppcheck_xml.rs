//! cppcheck's `--xml`, version 2.

use super::{
    Report,
    input::{Input, KNOWN_FORMATS, Stream, WRITE_AGAIN},
};
use crate::error::Result;
use quick_xml::{
    Reader, XmlVersion,
    events::{BytesStart, Event},
};
use std::{
    error::Error,
    io::{self, BufRead, Read},
};

const TOOL: &str = "cppcheck";

type Parsed<T> = std::result::Result<T, Box<dyn Error>>;

pub fn recognises(head: &str) -> bool {
    head.starts_with('<') && !head.starts_with("<stdin>") && !head.starts_with("<command")
}

pub fn read(input: Input) -> Result<Report> {
    let mut reader = Reader::from_reader(CountedLines { stream: input.stream, line: 1 });
    let mut document = Document { report: Report::of(TOOL), unplaced: None };
    let (mut buffer, mut depth, mut has_root) = (Vec::new(), 0_usize, false);
    loop {
        buffer.clear();
        let event = reader.read_event_into(&mut buffer);
        let fault = |cause: String, fix| input.origin.fault(reader.get_ref().line, cause, fix);
        let damaged =
            |failure: Box<dyn Error>| fault(format!("the XML is damaged: {failure}"), WRITE_AGAIN);
        match &event.map_err(|failure| damaged(failure.into()))? {
            event @ (Event::Start(element) | Event::Empty(element)) => {
                let name = element.name().into_inner();
                if depth == 0 && name != "results" {
                    let cause = format!("this is not cppcheck's XML: it starts with <{name}>");
                    return Err(fault(cause, KNOWN_FORMATS));
                }
                has_root = true;
                depth += usize::from(matches!(event, Event::Start(_)));
                document.take(element).map_err(damaged)?;
            }
            Event::End(_) => depth = depth.saturating_sub(1),
            Event::Eof if has_root && depth == 0 => return Ok(document.report),
            Event::Eof => return Err(fault("the XML is cut short".into(), WRITE_AGAIN)),
            _ => {}
        }
    }
}

struct Document {
    report: Report,
    /// The rule and message of an `<error>`, until its first `<location>`, which is the fault's.
    unplaced: Option<(String, String)>,
}

impl Document {
    fn take(&mut self, element: &BytesStart) -> Parsed<()> {
        match element.name().into_inner() {
            "error" => {
                let is_about_the_run = attribute(element, "severity")? == "information";
                let described = (attribute(element, "id")?, attribute(element, "msg")?);
                self.unplaced = (!is_about_the_run).then_some(described);
                // Version 1 has the place here.
                if element.try_get_attribute("file")?.is_some() {
                    self.place(element)?;
                }
            }
            "location" => self.place(element)?,
            _ => {}
        }
        Ok(())
    }

    fn place(&mut self, element: &BytesStart) -> Parsed<()> {
        if let Some((rule, message)) = self.unplaced.take() {
            let line = attribute(element, "line")?;
            let line = line.parse().map_err(|_| format!("\"{line}\" is not a line number"))?;
            self.report.add(TOOL, &attribute(element, "file")?, line, &rule, &message);
        }
        Ok(())
    }
}

fn attribute(element: &BytesStart, name: &str) -> Parsed<String> {
    let missing = || format!("<{}> has no {name}", element.name().into_inner());
    let found = element.try_get_attribute(name)?.ok_or_else(missing)?;
    Ok(found.normalized_value(XmlVersion::Implicit1_0)?.into_owned())
}

/// The parser knows only its offset, and users look for a line.
struct CountedLines {
    stream: Stream,
    line: usize,
}

impl Read for CountedLines {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

impl BufRead for CountedLines {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.stream.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.line += self.stream.buffer().iter().take(count).filter(|&&byte| byte == b'\n').count();
        self.stream.consume(count);
    }
}
