use crate::output::Output;
use bayzzer::{
    error::{Error, IoContext, Result, notify, printable},
    report::{
        CampaignView,
        crashes::{Checkout, Crashes, DEFAULT_TIMEOUT_SECONDS, KnownFaults, Reason},
        html::Page,
        sarif,
    },
};
use serde::Serialize;
use std::{
    fmt, fs,
    path::{Path, PathBuf},
    process,
    time::Duration,
};

const NEW_FAULT_STATUS: i32 = 2;

/// Replay and group a campaign's crashes, and write them up as HTML or SARIF
#[derive(clap::Args)]
pub struct Options {
    /// The folder given to afl-fuzz -o
    out: PathBuf,
    /// Write one self-contained page [default: OUT/report.html, unless --sarif is given]
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write the faults as SARIF 2.1.0, for code scanning
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// The root of the sources, for files that have moved since the build and for SARIF's paths
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    /// The time limit of each replay
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_TIMEOUT_SECONDS, value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,
    #[command(flatten)]
    gate: Gate,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct Gate {
    /// Exit with status 2 if there is a new fault
    #[arg(long)]
    fail_on_fault: bool,
    /// The SARIF of an earlier report; its faults are not new
    #[arg(long, value_name = "FILE")]
    known: Option<PathBuf>,
}

#[derive(Serialize)]
struct Summary<'a> {
    #[serde(flatten)]
    crashes: &'a Crashes,
    html: Option<String>,
    sarif: Option<String>,
}

impl Options {
    pub fn run(self) -> Result<()> {
        let known = self.gate.read_known()?;
        let view = CampaignView::open(&self.out)?;
        let checkout = Checkout::of(&view, self.source.as_deref())?;
        let timeout = Duration::from_secs(self.timeout);
        let crashes = Crashes::replay(&view, &checkout, known.as_ref(), timeout)?;

        let write = |path: PathBuf, text: String| {
            fs::write(&path, text).cannot("write", &path).map(|()| path.display().to_string())
        };
        let html = self.html.or_else(|| self.sarif.is_none().then(|| self.out.join("report.html")));
        let html = html.map(|path| write(path, Page::of(&view, &crashes, &checkout).render()));
        let sarif = self.sarif.map(|path| write(path, sarif::render(&view, &crashes, &checkout)));
        let (html, sarif) = (html.transpose()?, sarif.transpose()?);
        self.output.print(&Summary { crashes: &crashes, html, sarif })?;
        self.gate.judge(&crashes)
    }
}

impl Gate {
    pub fn read_known(&self) -> Result<Option<KnownFaults>> {
        self.known.as_deref().map(KnownFaults::read).transpose()
    }

    /// Replays the campaign's crashes, if there is anything to decide, and prints its faults.
    pub fn judge_campaign(&self, out: &Path, known: Option<&KnownFaults>) -> Result<()> {
        if !self.fail_on_fault && known.is_none() {
            return Ok(());
        }
        let view = CampaignView::open(out)?;
        let timeout = Duration::from_secs(DEFAULT_TIMEOUT_SECONDS);
        let crashes = Crashes::replay(&view, &Checkout::of(&view, None)?, known, timeout)?;
        Output::default().print(&format!("\n{crashes}"))?;
        self.judge(&crashes)
    }

    /// Ends the process if there is a new fault.
    fn judge(&self, crashes: &Crashes) -> Result<()> {
        if !self.fail_on_fault {
            return Ok(());
        }
        crashes.new_faults().for_each(|fault| notify(format!("new fault: {}", fault.headline())));
        if crashes.new_faults().next().is_some() {
            process::exit(NEW_FAULT_STATUS);
        }
        match crashes.set_aside_for(Reason::NotReplayed).count() {
            0 => Ok(()),
            count => Err(Error::new(
                format!("{count} crashing input(s) could not be replayed, and may be new faults"),
                "make the report where the program can run; its notes say what is missing",
            )),
        }
    }
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}", self.crashes)?;
        let mut files = self.html.iter().chain(&self.sarif);
        files.try_for_each(|file| writeln!(out, "wrote {}", printable(file)))
    }
}
