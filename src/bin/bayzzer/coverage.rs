use crate::output::Output;
use bayzzer::{
    campaign::{CampaignView, Campaigns},
    corpus::LineCoverage,
    error::{Result, notify, printable},
    files,
    triage::Checkout,
};
use serde::Serialize;
use std::{fmt, path::PathBuf};

/// Show which source lines the campaigns' inputs run; it needs no other build
#[derive(clap::Args)]
pub struct Options {
    /// The folder given to -o when fuzzing
    #[arg(value_name = "OUT", required = true)]
    campaigns: Vec<PathBuf>,
    /// Write every line's coverage here, for genhtml and other readers of LCOV
    #[arg(long, value_name = "FILE")]
    lcov: Option<PathBuf>,
    /// The root of the sources, for files that have moved since the build
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Row {
    file: String,
    covered: usize,
    lines: usize,
}

#[derive(Serialize)]
struct Summary {
    covered: usize,
    lines: usize,
    files: Vec<Row>,
}

impl Options {
    pub fn run(self) -> Result<()> {
        let (mut coverage, mut checkout) =
            (LineCoverage::default(), Checkout::here(self.source.as_deref())?);
        let absences = Campaigns::at(&self.campaigns)?.visit(CampaignView::unranked, |view| {
            checkout.add(&view);
            coverage.add(&view)
        })?;
        absences.iter().for_each(|absence| notify(absence.error()));
        if let Some(file) = &self.lcov {
            files::write_whole(file, coverage.as_lcov(&checkout).as_bytes())?;
        }
        let row = |(file, covered, lines)| Row { file: checkout.relative(file), covered, lines };
        let files = Vec::from_iter(coverage.counts().map(row));
        let sum = |count: fn(&Row) -> usize| files.iter().map(count).sum();
        self.output.print(&Summary {
            covered: sum(|it| it.covered),
            lines: sum(|it| it.lines),
            files,
        })
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{:>8} {:>8} {:>6}  file", "covered", "lines", "")?;
        let rows = self.files.iter().map(|row| (row.covered, row.lines, &*row.file));
        for (covered, lines, file) in rows.chain([(self.covered, self.lines, "in all")]) {
            let part = 100.0 * covered as f64 / lines.max(1) as f64;
            writeln!(out, "{covered:>8} {lines:>8} {part:>5.1}%  {}", printable(file))?;
        }
        Ok(())
    }
}
