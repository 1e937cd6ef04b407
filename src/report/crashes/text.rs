//! Faults as text for a terminal.

use super::{Crashes, Fault, GROUPING_FRAMES, Place, Reason};
use crate::{error::printable, report::status::duration};
use std::fmt;

/// The JSON and the HTML list the rest.
const MOST_SET_ASIDE: usize = 10;

/// Such as `parse.c:12: SEGV in parse`.
fn headline(kind: &str, place: &Place) -> String {
    let line = place.line.map(|line| format!(":{line}")).unwrap_or_default();
    let file = place.file.as_ref().map(|file| format!("{file}{line}: ")).unwrap_or_default();
    let function = place.function.as_ref().map(|name| format!(" in {name}")).unwrap_or_default();
    printable(&format!("{file}{kind}{function}"))
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Fault {
    pub fn headline(&self) -> String {
        headline(&self.kind, &self.place)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut facts = vec![counted(self.count, "input")];
        facts.extend(self.seconds.map(|seconds| format!("first after {}", duration(seconds))));
        facts.extend(self.known.map(|known| if known { "known" } else { "new" }.to_owned()));
        facts.extend((!self.replayed).then(|| "as recorded".to_owned()));
        writeln!(out, "{} ({})", self.headline(), facts.join(", "))?;
        if !self.detail.is_empty() {
            writeln!(out, "  {}", printable(&self.detail))?;
        }
        for (depth, frame) in self.frames.iter().take(GROUPING_FRAMES).enumerate() {
            writeln!(out, "    #{depth} {}", printable(&frame.to_string()))?;
        }
        writeln!(out, "  {}", printable(&self.command))
    }
}

impl fmt::Display for Crashes {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let inputs = self.faults.iter().map(|fault| fault.count).sum();
        match self.faults.len() {
            0 => writeln!(out, "No faults.")?,
            faults => {
                writeln!(out, "{} from {}.", counted(faults, "fault"), counted(inputs, "input"))?
            }
        }
        self.faults.iter().try_for_each(|fault| write!(out, "\n{fault}"))?;
        for (reason, title) in [
            (Reason::NoCrash, "Crashed under the fuzzer, but not now:"),
            (Reason::TimedOut, "Ran out of time; `bayzzer report --timeout` allows more:"),
            (Reason::NotReplayed, "Could not be replayed:"),
        ] {
            let inputs: Vec<_> = self.set_aside_for(reason).collect();
            if !inputs.is_empty() {
                writeln!(out, "\n{title}")?;
            }
            for input in inputs.iter().take(MOST_SET_ASIDE) {
                writeln!(out, "  {}", printable(&input.input))?;
                if let Some(kind) = &input.kind {
                    writeln!(out, "    was {}", headline(kind, &input.place))?;
                }
            }
            if inputs.len() > MOST_SET_ASIDE {
                writeln!(out, "  and {} more", inputs.len() - MOST_SET_ASIDE)?;
            }
        }
        self.notes.iter().try_for_each(|note| writeln!(out, "\n{}", printable(note)))
    }
}
