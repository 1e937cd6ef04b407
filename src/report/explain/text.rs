//! An explanation in words.

use super::{ExplainedSite, Explanation, NearestSeed, Step};
use crate::error::printable;
use std::fmt;

impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let source = self.source.as_deref().unwrap_or_default();
        writeln!(
            out,
            "{}",
            printable(format!("{}:{}  {source}", self.file, self.line).trim_end())
        )?;
        self.write_summary(out)?;
        if !out.alternate() {
            return writeln!(out, "\n--details shows the path from the input, and each site.");
        }
        self.sites.iter().try_for_each(|site| site.write(out, self.site_count))
    }
}

impl fmt::Display for NearestSeed {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let how = match (self.reaches, self.distance) {
            (true, _) => "the fastest that reaches it".to_owned(),
            (false, 0) => "runs its function".to_owned(),
            (false, distance) => format!("{distance} branches from its function"),
        };
        write!(out, "{} ({how})", printable(&self.path))
    }
}

impl ExplainedSite {
    /// The strongest so many, each with what it multiplies the odds by.
    pub(super) fn traits_text(&self, most: usize) -> String {
        let traits = self.traits.iter().take(most);
        Vec::from_iter(traits.map(|each| format!("{} x{:.1}", each.name, each.factor))).join(", ")
    }

    fn write(&self, out: &mut fmt::Formatter, site_count: usize) -> fmt::Result {
        let Self { site, operation, function, rank, probability, prior, attempts, mutants, .. } =
            self;
        writeln!(out, "\n{}", printable(&format!("{operation} in {function} (site {site})")))?;
        writeln!(
            out,
            "  rank     {rank} of {site_count}, with probability {probability:.6} ({prior:.6} before findings and fuzzing)"
        )?;
        if !self.traits.is_empty() {
            writeln!(out, "  traits   {}", self.traits_text(usize::MAX))?;
        }
        let state = match (self.evidence, self.reached) {
            (Some(true), _) => "triggered",
            (_, true) => "reached",
            (_, false) => "never reached",
        };
        writeln!(out, "  effort   {state}; budgets spent: {attempts}, on {mutants} mutants")?;
        match &self.nearest_seed {
            Some(seed) => writeln!(out, "  seed     {seed}")?,
            None => writeln!(out, "  seed     none runs a function that leads to it")?,
        }
        match self.path_starts_at_input {
            true => writeln!(out, "  flow     from the input:")?,
            false => {
                writeln!(out, "  flow     none is known from the input; its operand comes from:")?
            }
        }
        for Step { file, line, source } in &self.path {
            let name = crate::files::base_name(file);
            let step = format!(
                "{:<24} {}",
                format!("{name}:{line}"),
                source.as_deref().unwrap_or_default()
            );
            writeln!(out, "    {}", printable(step.replace('\t', " ").trim_end()))?;
        }
        writeln!(
            out,
            "  moved by {}",
            if self.influences.is_empty() { "nothing so far" } else { "these:" }
        )?;
        for influence in &self.influences {
            writeln!(out, "    {:+.6}  {}", influence.change, printable(&influence.description))?;
        }
        Ok(())
    }
}
