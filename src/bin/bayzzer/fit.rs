use bayzzer::{
    analysis::Weights,
    campaign::Fit,
    error::{IoContext, Result, notify},
    files,
    plugin::Settings,
};
use std::path::PathBuf;

/// Fit the model's weights to campaigns, for use with BAYZZER_WEIGHTS
#[derive(clap::Args)]
pub struct Options {
    /// The campaigns' output folders
    #[arg(value_name = "OUT", required = true)]
    campaigns: Vec<PathBuf>,
    /// Where the weights go
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Start from no knowledge, and not from the weights in use
    #[arg(long)]
    fresh: bool,
}

impl Options {
    pub fn run(self) -> Result<()> {
        let in_use = Settings::from_environment()?.analysis.rules.weights;
        let start = in_use.filter(|_| !self.fresh).unwrap_or_else(Weights::neutral);
        let Fit { weights, reached, triggered } = Fit::of(&self.campaigns, &start)?;
        files::replace(&self.output, weights.to_string().as_bytes())
            .cannot("write", &self.output)?;
        notify(format!("fitted to {reached} reached sites, of which {triggered} were triggered"));
        Ok(())
    }
}
