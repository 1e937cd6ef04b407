use crate::output::Output;
use bayzzer::{
    campaign::{CampaignView, Campaigns},
    corpus::{Keeper, Kept},
    error::{Result, notify},
};
use serde::Serialize;
use std::{fmt, path::PathBuf};

/// Leave in DIR/NAME a small set of each harness's inputs that keeps all its coverage
///
/// It adds no input that crashes or hangs, and deletes only files that it wrote.
#[derive(clap::Args)]
pub struct Options {
    /// The folder given to -o when fuzzing
    #[arg(value_name = "OUT", required = true)]
    campaigns: Vec<PathBuf>,
    /// Where they go
    #[arg(short = 'o', value_name = "DIR")]
    folder: PathBuf,
    /// Add no input that this folder has
    #[arg(long, value_name = "DIR")]
    without: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Summary(Vec<Kept>);

impl Options {
    pub fn run(self) -> Result<()> {
        let keeper = Keeper::new(&self.folder, self.without.as_deref());
        keep(&Campaigns::at(&self.campaigns)?, &keeper, &self.output)
    }
}

/// One harness that cannot run does not keep the others' corpora from being kept.
pub fn keep(campaigns: &Campaigns, keeper: &Keeper, output: &Output) -> Result<()> {
    let (mut kept, mut errors) = (Vec::new(), Vec::new());
    campaigns.visit(CampaignView::unranked, |view| {
        keeper.keep(&view).map_or_else(|error| errors.push(error), |each| kept.push(each));
        Ok(())
    })?;
    output.print(&Summary(kept))?;
    let last = errors.pop();
    errors.into_iter().for_each(notify);
    last.map_or(Ok(()), Err)
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|kept| write!(out, "Corpus of {kept}"))
    }
}
