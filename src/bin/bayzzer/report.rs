use crate::{aims::ReachGate, write_up::WriteUp};
use bayzzer::{
    campaign::{Absence, CampaignView, Campaigns},
    error::{Error, Result},
    report::{Verdicts, html::Gathered},
    triage::{Checkout, Crashes, Inputs, KnownFaults},
};
use std::path::PathBuf;

/// Replay and group campaigns' faults, and write them up as HTML or SARIF
///
/// With neither --html nor --sarif, the page goes to report.html in the first OUT.
#[derive(clap::Args)]
pub struct Options {
    /// The folder given to -o when fuzzing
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
        if write_up.files.sarif.is_none() {
            write_up.files.html.get_or_insert(campaigns[0].join("report.html"));
        }
        reach_gate.judge(report(&campaigns, &write_up, known.as_ref(), None)?.unreached_count());
        Ok(())
    }
}

/// The gate may end the process. `failure` is that of the fuzzer, if it has just stopped early.
pub fn report(
    outs: &[PathBuf],
    write_up: &WriteUp,
    known: Option<&KnownFaults>,
    failure: Option<&Error>,
) -> Result<Verdicts> {
    let (campaigns, mut checkout) =
        (Campaigns::at(outs)?, Checkout::here(write_up.source.as_deref())?);
    let mut gathered = write_up.files.html.is_some().then(|| Gathered::new(campaigns.clock()));
    let (mut inputs, mut verdicts, mut program) = (Inputs::default(), Verdicts::default(), None);
    let open = if gathered.is_some() { CampaignView::open } else { CampaignView::unranked };
    let absences = campaigns.visit(open, |view| {
        checkout.add(&view);
        program.get_or_insert_with(|| campaigns.subject_of(&view));
        let is_rebuilt = inputs.add_campaign(&view)?;
        verdicts.absorb(Verdicts::of(&view).brought_up_to_date(&view, &checkout, is_rebuilt));
        gathered.iter_mut().for_each(|gathered| gathered.add(&view));
        Ok(())
    })?;
    let (inputs, program) = (inputs.without_repeats(), program.unwrap_or_default());
    let checkout = checkout.for_replays(inputs.builds());
    let mut triage = write_up.triage(&inputs, &checkout, known)?;
    absences.iter().map(Absence::error).chain(failure.cloned()).for_each(|why| triage.lacks(why));
    let verdicts = verdicts.with_faults(&triage.crashes);
    let page = |crashes: &Crashes| {
        let page = gathered.unwrap_or_default().into_page(
            (&program, &outs[0]),
            &absences,
            crashes,
            &checkout,
        );
        page.render_with(&verdicts, &checkout)
    };
    write_up.finish((&triage, &verdicts), (&program, &checkout), page)?;
    Ok(verdicts)
}
