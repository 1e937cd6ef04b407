use crate::{
    aims::{Aims, ReachGate},
    corpus,
    gate::Gate,
    output::Output,
    report::report,
    write_up::{Files, WriteUp},
};
use bayzzer::{
    campaign::{CampaignView, Campaigns},
    corpus::Keeper,
    error::{Error, IoContext, Result, notify},
    launch::{Campaign, Project, Wish},
    plugin::Settings,
    report::{Overview, Pulse, TriggerWatch},
    triage::KnownFaults,
};
use std::{
    ffi::OsString,
    io::{self, IsTerminal},
    path::{self, Path, PathBuf},
    time::Duration,
};

/// Fuzz a program, or every harness in a folder; resume if OUT holds a campaign
#[derive(clap::Args)]
pub struct Options {
    /// A folder of seed inputs; may be repeated. Those in BINARY_seed_corpus.zip are added
    #[arg(short = 'i', value_name = "IN")]
    seeds: Vec<PathBuf>,
    /// The campaign's folder
    #[arg(short = 'o', value_name = "OUT")]
    out: PathBuf,
    /// Take each harness's seeds from DIR/NAME, and leave a small corpus there at the end
    #[arg(long, value_name = "DIR")]
    corpus: Option<PathBuf>,
    /// A dictionary; may be repeated. BINARY.dict is added
    #[arg(short = 'x', value_name = "DICT")]
    dictionaries: Vec<PathBuf>,
    /// How many instances run at once
    #[arg(short = 'j', value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1024))]
    instances: u32,
    /// Stop after this long: seconds, or a time such as 10m or 1h30m
    #[arg(short = 'V', value_name = "TIME", value_parser = seconds)]
    seconds: Option<u64>,
    /// Stop after this long without new coverage or a new fault
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    until_idle: Option<u64>,
    /// One more argument for afl-fuzz, such as --afl=-t500; may be repeated
    #[arg(long = "afl", value_name = "ARG", allow_hyphen_values = true)]
    afl_options: Vec<OsString>,
    #[command(flatten)]
    aims: Aims,
    /// Stop as soon as a flagged line is triggered
    #[arg(long, conflicts_with = "no_findings")]
    until_triggered: bool,
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    gate: Gate,
    #[command(flatten)]
    reach_gate: ReachGate,
    /// The program or a folder of harnesses, and any arguments; @@ stands for the input file
    #[arg(value_name = "BINARY [ARGS]", required = true, last = true)]
    target: Vec<OsString>,
}

fn seconds(text: &str) -> std::result::Result<u64, String> {
    let written = || humantime::parse_duration(text).ok().map(|time| time.as_secs());
    let seconds =
        text.parse().ok().or_else(written).filter(|seconds| (1..1 << 31).contains(seconds));
    seconds.ok_or_else(|| "give at least a second, as in 90, 10m, 8h or 1h30m".to_owned())
}

impl Options {
    pub fn run(self) -> Result<()> {
        // A mistake in these must not cost a campaign.
        let (known, campaign) = (self.gate.read_known()?, self.campaign()?);
        self.files.check(&self.out)?;
        let project = Path::new(&campaign.target)
            .is_dir()
            .then(|| Project::of(campaign.clone()))
            .transpose()?;
        let parts = match &project {
            Some(project) => project.harnesses.iter().map(|it| project.campaign_of(it)).collect(),
            None => campaign.check().map(|()| vec![campaign.clone()])?,
        };
        let request = Settings::from_environment()?.analysis;
        let limits = (self.until_triggered, self.seconds.or(self.until_idle).is_some());
        if !self.aims.take(&parts, &request, limits, &self.reach_gate)? {
            return Ok(());
        }
        let wish = self.wish(&parts, project.is_some() || !io::stdout().is_terminal());
        let outcome = match project {
            Some(project) => project.run(wish),
            None => campaign.run_until(wish),
        };
        if campaign.speaks_for_all() { self.conclude(outcome, known.as_ref()) } else { outcome }
    }

    fn campaign(&self) -> Result<Campaign> {
        let mut afl_options = self.afl_options.clone();
        for dictionary in &self.dictionaries {
            // AFL++ reads a level from the end of its name.
            let plain =
                dictionary.to_str().and_then(|name| Some(name.rsplit_once('@')?.0.as_ref()));
            let named = plain.filter(|_| !dictionary.exists()).unwrap_or(dictionary.as_path());
            let found = named.metadata().and_then(|_| path::absolute(dictionary));
            afl_options.extend(["-x".into(), found.cannot("read", dictionary)?.into()]);
        }
        if let Some(file) = self.corpus.as_ref().filter(|folder| folder.is_file()) {
            return Err(Error::new(
                format!("{} is no folder", file.display()),
                "give --corpus one",
            ));
        }
        Ok(Campaign {
            seeds: self.seeds.clone(),
            corpus: self.corpus.clone(),
            out: self.out.clone(),
            instances: self.instances,
            seconds: self.seconds,
            afl_options,
            target: self.target[0].clone(),
            arguments: self.target[1..].to_vec(),
            is_in_project: false,
        })
    }

    fn wish(&self, parts: &[Campaign], is_quiet: bool) -> impl FnMut() -> Wish + use<> {
        let watched = parts.iter().filter(|_| self.until_triggered);
        let mut watches = Vec::from_iter(watched.map(|part| TriggerWatch::new(&part.out)));
        let patience = self.until_idle.map(Duration::from_secs);
        let speaks = is_quiet && parts[0].speaks_for_all();
        let mut pulse = (speaks || patience.is_some()).then(|| Pulse::new(&self.out, speaks));
        move || {
            let idle = pulse.as_mut().map(Pulse::take);
            if watches.iter_mut().any(TriggerWatch::is_triggered) {
                Wish::Stop
            } else if patience.is_some() && idle >= patience {
                Wish::Finish
            } else {
                Wish::GoOn
            }
        }
    }

    fn conclude(self, outcome: Result<()>, known: Option<&KnownFaults>) -> Result<()> {
        let (campaigns, outs) = (Campaigns::of(&self.out), [self.out]);
        let is_reported = self.gate.is_on() || known.is_some() || self.files.is_any();
        let write_up = WriteUp::after_fuzzing(self.files, self.gate);
        if let Err(error) = outcome {
            // AFL++ gives up if every seed crashes, and that is a fault before it is an error.
            if is_reported && CampaignView::unranked(&outs[0]).is_ok() {
                let _ = report(&outs, &write_up, known, Some(&error));
            }
            return Err(error);
        }
        let overview = Overview::of(&outs[0])?;
        Output::default().print(&overview)?;
        let keep = |folder: PathBuf| {
            corpus::keep(&campaigns?, &Keeper::new(&folder, None), &Output::default())
        };
        let kept = self.corpus.map_or(Ok(()), keep);
        if is_reported {
            kept.as_ref().err().inspect(|error| notify(error));
            report(&outs, &write_up, known, None)?;
        }
        overview.check_all_were_fuzzed().and(kept)?;
        self.reach_gate.judge(overview.verdicts.unreached_count());
        Ok(())
    }
}
