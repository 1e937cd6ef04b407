use crate::output::Output;
use bayzzer::{
    analysis::Model,
    bayes::MAX_SWEEPS,
    error::{Result, notify},
    plugin::Settings,
    report::{RankedSites, Subject},
};
use std::path::PathBuf;

/// List the source lines with sites, the likeliest to be triggered first
#[derive(clap::Args)]
pub struct Options {
    /// A program, or a campaign's output folder for its live ranking
    #[arg(value_name = "BINARY|OUT", required_unless_present = "facts", conflicts_with = "facts")]
    subject: Option<PathBuf>,
    /// Rank the sites of Input.facts, Flow.facts and Memory.facts in this folder
    #[arg(long, value_name = "DIR")]
    facts: Option<PathBuf>,
    /// Which rules are used
    #[arg(long, default_value = "full")]
    model: Model,
    /// A file with a site, a tab, and true or false on each line
    #[arg(long, value_name = "FILE")]
    evidence: Option<PathBuf>,
    /// Show only the first so many rows
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Show a row for each site, as --json does, and not only the best of each line
    #[arg(long)]
    sites: bool,
    #[command(flatten)]
    output: Output,
}

impl Options {
    pub fn run(self) -> Result<()> {
        let settings = Settings::from_environment()?;
        let path = self.subject.unwrap_or_default();
        let subject = match &self.facts {
            Some(folder) => Subject::Facts(folder, &settings.analysis.rules),
            None if path.is_dir() => Subject::Campaign(&path),
            None => Subject::Binary(&path, &settings.analysis),
        };
        let mut ranked = RankedSites::of(subject, self.model, self.evidence.as_deref())?;
        if !ranked.converged {
            notify(format!(
                "inference did not converge in {MAX_SWEEPS} sweeps; these probabilities are averages"
            ));
        }
        if !self.sites && !self.output.is_json() {
            ranked.keep_one_for_each_line();
        }
        ranked.keep_top(self.top.unwrap_or(usize::MAX));
        self.output.print(&ranked)
    }
}
