//! A file of findings as a stream of UTF-8, whose start can be looked at first.

use crate::{
    error::{Error, IoContext, Result},
    files,
};
use std::{
    fmt::Display,
    fs::File,
    io::{self, BufRead, BufReader, Cursor, Read},
    path::Path,
};

const MAX_FILE_BYTES: u64 = 1 << 30;
/// How much of a file decides its format.
const HEAD_BYTES: u64 = 64 << 10;

pub const WRITE_AGAIN: &str = "run the analyser again, and check that its whole output is saved";
pub const KNOWN_FORMATS: &str = "give SARIF 2.1.0, Infer's or gcc's JSON, cppcheck's XML, CodeQL's \
    or SASTFuzz's CSV, a compiler's warnings, a sanitizer's report, or lines of FILE:LINE";

pub type Stream = BufReader<Box<dyn Read>>;

pub struct Input<'a> {
    pub origin: Origin<'a>,
    pub stream: Stream,
    head: String,
}

/// Names the file in errors.
#[derive(Clone, Copy)]
pub struct Origin<'a>(pub &'a Path);

impl Origin<'_> {
    /// `place` is a line, or `line:column`.
    pub fn fault(self, place: impl Display, cause: impl Display, fix: &str) -> Error {
        Error::new(format!("{}:{place}: {cause}", self.0.display()), fix)
    }

    pub fn unexpected(self, line: u64, expected: &str, found: &str, fix: &str) -> Error {
        let start: String = found.chars().take(80).collect();
        self.fault(line, format!("expected {expected}, found \"{start}\""), fix)
    }
}

impl<'a> Input<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        let origin = Origin(path);
        let file = File::open(path).cannot("read", path)?;
        if file.metadata().cannot("read", path)?.len() > MAX_FILE_BYTES {
            return Err(Error::new(
                format!("{} is larger than the limit of 1 GiB", path.display()),
                "have the analyser write one file for each part of the project",
            ));
        }
        let decoded = files::decoded(Limited(file.take(MAX_FILE_BYTES + 1)));
        let mut text = LineFeeds { text: decoded, is_after_cr: false };
        let mut start = Vec::new();
        text.by_ref().take(HEAD_BYTES).read_to_end(&mut start).cannot("read", path)?;
        let head = String::from_utf8_lossy(&start).trim_start().to_owned();
        if head.is_empty() && (start.len() as u64) < HEAD_BYTES {
            let fix = "run the analyser again; if it found nothing, leave the file out";
            return Err(origin.fault(1, "the file is empty", fix));
        }
        if let Some(zero) = start.iter().position(|&byte| byte == 0) {
            let line = 1 + start[..zero].iter().filter(|&&byte| byte == b'\n').count();
            let fix = "unpack it if it is compressed, or save it as UTF-8";
            return Err(origin.fault(line, "the file is not text", fix));
        }
        Ok(Self { origin, stream: BufReader::new(Box::new(Cursor::new(start).chain(text))), head })
    }

    /// Without leading space. It may end within a line.
    pub fn head(&self) -> &str {
        &self.head
    }

    /// Gives `take` each line that is not blank, trimmed, with its number.
    pub fn each_line(self, mut take: impl FnMut(u64, &str) -> Result<()>) -> Result<()> {
        for (number, line) in (1..).zip(self.stream.split(b'\n')) {
            let line = line.cannot("read", self.origin.0)?;
            // Excerpts come in the source's own encoding, and joined files have a mark at each joint.
            let line = files::text(&line);
            let line = line.trim();
            if !line.is_empty() {
                take(number, line)?;
            }
        }
        Ok(())
    }
}

/// A pipe has no size to check beforehand.
struct Limited(io::Take<File>);

impl Read for Limited {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.0.limit() == 0 {
            return Err(io::Error::other("it is larger than the limit of 1 GiB"));
        }
        self.0.read(buffer)
    }
}

/// Turns CRLF and CR into LF, by which the parsers count lines.
struct LineFeeds<R> {
    text: R,
    is_after_cr: bool,
}

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let (count, mut kept) = (self.text.read(buffer)?, 0);
            for position in 0..count {
                let byte = buffer[position];
                buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += usize::from(!(self.is_after_cr && byte == b'\n'));
                self.is_after_cr = byte == b'\r';
            }
            // Returning nothing would mean the end.
            if kept > 0 || count == 0 {
                return Ok(kept);
            }
        }
    }
}
