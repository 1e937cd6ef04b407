use bayzzer::{campaign::CampaignView, error::Result, triage::Inputs};
use std::path::PathBuf;

/// Copy campaigns' queues to a folder that is fit to share, with hashes as names
#[derive(clap::Args)]
pub struct Options {
    /// The folder given to afl-fuzz -o
    #[arg(value_name = "OUT", required = true)]
    campaigns: Vec<PathBuf>,
    /// Where they go
    #[arg(short = 'o', value_name = "DIR")]
    folder: PathBuf,
    /// Leave out the inputs that this folder has
    #[arg(long, value_name = "DIR")]
    without: Option<PathBuf>,
}

impl Options {
    pub fn run(self) -> Result<()> {
        let views = self.campaigns.iter().map(|out| CampaignView::unranked(out));
        let inputs = Inputs::of_campaigns(&views.collect::<Result<Vec<_>>>()?)?;
        inputs.copy_queue(&self.folder, self.without.as_deref())
    }
}
