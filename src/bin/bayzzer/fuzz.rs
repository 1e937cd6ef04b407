use crate::{gate::Gate, output::Output};
use bayzzer::{
    campaign::CampaignView,
    error::{Result, notify},
    launch::Campaign,
    report::Overview,
    triage::{Checkout, Inputs, KnownFaults, Triage},
};
use std::{ffi::OsString, path::PathBuf};

/// Run afl-fuzz with the plugin; resume if OUT holds a campaign
#[derive(clap::Args)]
pub struct Options {
    /// The folder of seed inputs; those in BINARY_seed_corpus.zip are added
    #[arg(short = 'i', value_name = "IN")]
    seeds: Option<PathBuf>,
    /// The campaign's folder
    #[arg(short = 'o', value_name = "OUT")]
    out: PathBuf,
    /// How many instances to run
    #[arg(short = 'j', value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1024))]
    instances: u32,
    /// Stop after this long
    #[arg(short = 'V', value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..))]
    seconds: Option<u64>,
    /// One more argument for afl-fuzz, such as --afl=-t500; may be repeated
    #[arg(long = "afl", value_name = "ARG", allow_hyphen_values = true)]
    afl_options: Vec<OsString>,
    #[command(flatten)]
    gate: Gate,
    /// The program and its arguments; @@ stands for the input file
    #[arg(value_name = "BINARY [ARGS]", required = true, last = true)]
    target: Vec<OsString>,
}

impl Options {
    pub fn run(self) -> Result<()> {
        let Self { seeds, out, instances, seconds, afl_options, gate, target: mut arguments } =
            self;
        // A mistake in this file must not cost a campaign.
        let known = gate.read_known()?;
        let target = arguments.remove(0);
        let campaign = Campaign { seeds, out, instances, seconds, afl_options, target, arguments };
        let outcome = campaign.run();
        if !campaign.speaks_for_all() {
            return outcome;
        }
        if let Err(error) = outcome {
            // AFL++ gives up if every seed crashes, and that is a fault before it is an error.
            if gate.is_on()
                && let Ok(triage) = triage(&campaign, &gate, known.as_ref())
                && triage.crashes.new_faults().next().is_some()
            {
                notify(&error);
                Output::default().print(&format!("\n{triage}"))?;
                gate.judge(&triage)?;
            }
            return Err(error);
        }
        Output::default().print(&Overview::of(&campaign.out)?)?;
        if !gate.is_on() && known.is_none() {
            return Ok(());
        }
        let triage = triage(&campaign, &gate, known.as_ref())?;
        Output::default().print(&format!("\n{triage}"))?;
        gate.judge(&triage)
    }
}

fn triage(campaign: &Campaign, gate: &Gate, known: Option<&KnownFaults>) -> Result<Triage> {
    let view = CampaignView::open(&campaign.out)?;
    let checkout = Checkout::of(&view, None)?;
    let request = gate.request(&checkout, known);
    Triage::of(&Inputs::of_campaigns([&view])?, &request)
}
