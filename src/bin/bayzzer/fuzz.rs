use crate::{
    aims::{Aims, ReachGate},
    gate::Gate,
    output::Output,
};
use bayzzer::{
    analysis::{Request, aim},
    campaign::CampaignView,
    error::{Error, Result, notify, printable},
    launch::Campaign,
    plugin::Settings,
    report::{Overview, TriggerWatch},
    toolchain::find_program,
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
    aims: Aims,
    /// Stop as soon as a flagged line is triggered
    #[arg(long)]
    until_triggered: bool,
    #[command(flatten)]
    gate: Gate,
    #[command(flatten)]
    reach_gate: ReachGate,
    /// The program and its arguments; @@ stands for the input file
    #[arg(value_name = "BINARY [ARGS]", required = true, last = true)]
    target: Vec<OsString>,
}

impl Options {
    pub fn run(self) -> Result<()> {
        // A mistake in this file must not cost a campaign.
        let known = self.gate.read_known()?;
        let (gate, target) = (&self.gate, self.target[0].clone());
        let campaign = Campaign {
            seeds: self.seeds.clone(),
            out: self.out.clone(),
            instances: self.instances,
            seconds: self.seconds,
            afl_options: self.afl_options.clone(),
            target,
            arguments: self.target[1..].to_vec(),
        };
        campaign.check()?;
        let request = Settings::from_environment()?.analysis;
        if !self.take_aim(&campaign, request)? {
            return Ok(());
        }
        let mut watch = self.until_triggered.then(|| TriggerWatch::new(&campaign.out));
        let outcome = campaign.run_until(watch.as_mut().map(|watch| || watch.is_triggered()));
        if !campaign.speaks_for_all() {
            return outcome;
        }
        if let Err(error) = outcome {
            // AFL++ gives up if every seed crashes, and that is a fault before it is an error.
            if gate.is_on()
                && let Ok(triage) = triage(&campaign, gate, known.as_ref())
                && triage.crashes.new_faults().next().is_some()
            {
                notify(&error);
                Output::default().print(&format!("\n{triage}"))?;
                gate.judge(&triage)?;
            }
            return Err(error);
        }
        let overview = Overview::of(&campaign.out)?;
        Output::default().print(&overview)?;
        if gate.is_on() || known.is_some() {
            let triage = triage(&campaign, gate, known.as_ref())?;
            Output::default().print(&format!("\n{triage}"))?;
            gate.judge(&triage)?;
        }
        self.reach_gate.judge(overview.verdicts.unreached_count());
        Ok(())
    }

    /// Says whether there is to be a campaign. One that would wait for ever for nothing is spared.
    fn take_aim(&self, campaign: &Campaign, request: Request) -> Result<bool> {
        if !self.aims.is_given() && !self.until_triggered {
            return Ok(true);
        }
        let (program, libraries) = (find_program(&campaign.target)?, campaign.opened_libraries()?);
        let findings = self.aims.read(&program, &libraries)?;
        let placement = aim(&program, &Request { findings, libraries, ..request })?.placement;
        if placement.tools.is_empty() && !self.aims.is_given() {
            return Err(Error::new(
                "no line is flagged, so none can be triggered",
                "add --findings or --since",
            ));
        }
        let Some(why) = placement.why_empty() else {
            notify(format!("{} findings: {}", placement.findings.len(), placement.account()));
            return Ok(true);
        };
        if placement.unknown_change().is_some() && self.until_triggered && self.seconds.is_none() {
            return Err(Error::new(
                why,
                "limit the campaign with -V, or leave out --until-triggered",
            ));
        }
        Output::default().print(&format!("{}\n", printable(&why)))?;
        let is_worth_running = placement.unknown_change().is_some()
            || (self.seconds.is_some() && !self.until_triggered);
        if !is_worth_running {
            self.reach_gate.judge(placement.unreachable_count());
        }
        Ok(is_worth_running)
    }
}

fn triage(campaign: &Campaign, gate: &Gate, known: Option<&KnownFaults>) -> Result<Triage> {
    let view = CampaignView::open(&campaign.out)?;
    let inputs = Inputs::of_campaigns([&view])?;
    let checkout = Checkout::of(&view, None)?.for_replays(&inputs);
    Triage::of(&inputs, &gate.request(&checkout, known))
}
