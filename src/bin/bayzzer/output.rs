//! Prints a result as text or as JSON.

use bayzzer::error::{IoContext, Result};
use serde::Serialize;
use std::{
    fmt::Display,
    io::{self, BufWriter, ErrorKind, Write},
    path::Path,
};

#[derive(Default, clap::Args)]
pub struct Output {
    /// Print one JSON value instead of text
    #[arg(long)]
    json: bool,
}

impl Output {
    pub fn is_json(&self) -> bool {
        self.json
    }

    pub fn print(&self, result: &(impl Serialize + Display)) -> Result<()> {
        self.print_with(result, false)
    }

    /// `details` asks for the longer text. The JSON always has everything.
    pub fn print_with(&self, result: &(impl Serialize + Display), details: bool) -> Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        let written = if self.json {
            serde_json::to_writer_pretty(&mut out, result)
                .map_err(io::Error::from)
                .and_then(|()| writeln!(out))
        } else if details {
            write!(out, "{result:#}")
        } else {
            write!(out, "{result}")
        };
        match written.and_then(|()| out.flush()) {
            // The reader, such as `head`, has seen enough.
            Err(failure) if failure.kind() == ErrorKind::BrokenPipe => Ok(()),
            outcome => outcome.cannot("write to", Path::new("stdout")),
        }
    }
}
