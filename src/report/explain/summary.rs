//! The short answer: how a line stands, why, and which input comes nearest.

use super::{ExplainedSite, Explanation};
use crate::error::printable;
use std::fmt;

const MOST_REASONS: usize = 3;

impl Explanation {
    pub(super) fn write_summary(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Some(best) = self.sites.first() else { return Ok(()) };
        // Inlining gives a line several sites, and it has run if any of them has.
        let mutants = self.sites.iter().map(|site| site.mutants).max().unwrap_or(0);
        let state = match self.sites.iter().any(|site| site.reached) {
            _ if self.sites.iter().any(|site| site.evidence == Some(true)) => {
                "has been triggered".into()
            }
            true if mutants > 0 => {
                format!("has been reached, and has survived {mutants} mutants aimed at it")
            }
            true => "has been reached, and not yet worked on".to_owned(),
            false => "was never reached".into(),
        };
        writeln!(out, "\nThis line {state}.")?;
        if let Some(miss) = &self.near_miss {
            writeln!(out, "It has come {}, with {}", miss.description, printable(&miss.input))?;
        }
        let ExplainedSite { operation, rank, probability, .. } = best;
        let which = match self.sites.len() {
            1 => format!("Its {operation}"),
            count => format!("The likeliest of its {count} sites, a {operation},"),
        };
        let (which, all) = (printable(&which), self.site_count);
        writeln!(out, "{which} ranks {rank} of {all}, with probability {probability:.3}.")?;
        let source =
            if best.path_starts_at_input { "comes from" } else { "is not known to come from" };
        writeln!(out, "What it accesses {source} the input.")?;
        if !best.traits.is_empty() {
            writeln!(out, "Its strongest traits: {}.", best.traits_text(MOST_REASONS))?;
        }
        for influence in best.influences.iter().take(MOST_REASONS) {
            let way = if influence.change > 0.0 { "Raised" } else { "Lowered" };
            writeln!(
                out,
                "{way} by {:.3}: {}.",
                influence.change.abs(),
                printable(&influence.description)
            )?;
        }
        let seeds = self.sites.iter().filter_map(|site| site.nearest_seed.as_ref());
        match seeds.min_by_key(|seed| (!seed.reaches, seed.distance)) {
            Some(seed) => writeln!(out, "Nearest seed: {seed}"),
            None => writeln!(out, "No seed runs a function that leads to it."),
        }
    }
}
