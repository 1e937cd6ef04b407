use crate::{aims::ReachGate, write_up::WriteUp};
use bayzzer::{
    campaign::CampaignView,
    error::Result,
    report::{Verdicts, html::Page},
    triage::{Checkout, Crashes, Inputs},
};
use std::path::PathBuf;

/// Replay and group campaigns' faults, and write them up as HTML or SARIF
///
/// With neither --html nor --sarif, the page goes to report.html in the first OUT.
#[derive(clap::Args)]
pub struct Options {
    /// The folder given to afl-fuzz -o; of several, the page has the first one's ranking
    #[arg(value_name = "OUT", required = true)]
    campaigns: Vec<PathBuf>,
    #[command(flatten)]
    write_up: WriteUp,
    #[command(flatten)]
    reach_gate: ReachGate,
}

impl Options {
    pub fn run(self) -> Result<()> {
        let Self { campaigns, mut write_up, reach_gate } = self;
        let known = write_up.gate.read_known()?;
        let views =
            campaigns.iter().map(|out| CampaignView::open(out)).collect::<Result<Vec<_>>>()?;
        let inputs = Inputs::of_campaigns(&views)?;
        let checkout = Checkout::of(&views[0], write_up.source.as_deref())?.for_replays(&inputs);
        if write_up.sarif.is_none() {
            write_up.html.get_or_insert(campaigns[0].join("report.html"));
        }
        let triage = write_up.triage(&inputs, &checkout, known.as_ref())?;
        let verdicts =
            Verdicts::of(&views[0]).brought_up_to_date(&views[0], &checkout, Some(&triage.crashes));
        let page = |crashes: &Crashes| {
            let mut page = Page::of(&views[0], crashes, &checkout);
            if views.len() > 1 {
                let count = views.len();
                page.crashes.notes.push(format!(
                    "The faults are those of {count} campaigns. All else is of the first."
                ));
            }
            page.render_with(&views[0], &verdicts, &checkout)
        };
        write_up.finish((&triage, &verdicts), (&views[0].program_path(), &checkout), page)?;
        reach_gate.judge(verdicts.unreached_count());
        Ok(())
    }
}
