//! Faults as text for a terminal.

use super::status::duration;
use crate::{
    error::{Error, printable},
    triage::{Crashes, Fault, GROUPING_FRAMES, Minimized, Place, Reason, Triage},
};
use std::fmt;

/// The JSON and the HTML list the rest.
const MOST_SET_ASIDE: usize = 10;

/// Such as `parse.c:12: SEGV in parse`.
pub(super) fn headline(kind: &str, place: &Place) -> String {
    let line = place.line.map(|line| format!(":{line}")).unwrap_or_default();
    let file = place.file.as_ref().map(|file| format!("{file}{line}: ")).unwrap_or_default();
    let function = place.function.as_ref().map(|name| format!(" in {name}")).unwrap_or_default();
    printable(&format!("{file}{kind}{function}"))
}

pub(super) fn counted(count: usize, noun: &str) -> String {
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

impl fmt::Display for Minimized {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (before, after) = (counted(self.original_bytes, "byte"), self.bytes);
        writeln!(
            out,
            "Shrank {before} to {after} in {}. The fault is the same:",
            counted(self.runs, "run")
        )?;
        writeln!(out, "\n{}\nwrote {}", self.fault, printable(&self.fault.input))?;
        if self.is_complete {
            Ok(())
        } else {
            writeln!(out, "It was stopped early, and may shrink further.")
        }
    }
}

impl fmt::Display for Crashes {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.write(out, &[], None)
    }
}

impl fmt::Display for Triage {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let others = [
            ("hang", &self.hangs[..]),
            ("leak", &self.leaks),
            ("oversized allocation", &self.memory),
        ];
        self.crashes.write(out, &others, self.unchecked.first())?;
        if !self.checked_memory {
            writeln!(out, "\nThe queue was not searched for leaks or oversized allocations.")?;
        }
        Ok(())
    }
}

impl Crashes {
    /// `others` are the faults that are no crashes, by their noun.
    fn write(
        &self,
        out: &mut fmt::Formatter,
        others: &[(&str, &[Fault])],
        unchecked: Option<&Error>,
    ) -> fmt::Result {
        let crashes = ("fault", &self.faults[..]);
        let lists: Vec<_> =
            [&crashes].into_iter().chain(others).filter(|(_, all)| !all.is_empty()).collect();
        for (noun, faults) in &lists {
            let inputs = faults.iter().map(|fault| fault.count).sum();
            writeln!(out, "{} from {}.", counted(faults.len(), noun), counted(inputs, "input"))?;
        }
        match unchecked {
            _ if !lists.is_empty() => {}
            Some(error) => writeln!(out, "Could not check: {}.", error.cause)?,
            None if self.in_doubt => writeln!(out, "Could not check: some inputs are in doubt.")?,
            None => writeln!(out, "No faults.")?,
        }
        lists
            .iter()
            .flat_map(|(_, faults)| *faults)
            .try_for_each(|fault| write!(out, "\n{fault}"))?;
        for (reason, title) in [
            (Reason::NoCrash, "Crashed under the fuzzer, but not now:"),
            (Reason::TimedOut, "Ran out of time; --timeout allows more:"),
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
