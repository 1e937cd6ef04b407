use crate::{aims::Aims, output::Output};
use bayzzer::{
    analysis::{Analysed, BackEnd, Request, ValueFlow, analyze},
    error::{Result, printable},
    findings::{Finding, Outcome},
    plugin::Settings,
};
use serde::Serialize;
use std::{collections::BTreeSet, fmt, path::PathBuf, time::Instant};

/// Analyse a program built by bayzzer-cc, and write BINARY.bayzzer
#[derive(clap::Args)]
pub struct Options {
    /// The program
    binary: PathBuf,
    /// Where value-flow edges come from [default: BAYZZER_VALUE_FLOW, else auto]
    #[arg(long, value_name = "BACK_END")]
    value_flow: Option<ValueFlow>,
    /// A library that the program opens with dlopen; may be repeated
    #[arg(long = "library", value_name = "FILE")]
    libraries: Vec<PathBuf>,
    #[command(flatten)]
    aims: Aims,
    /// Also write the Datalog facts into this folder
    #[arg(long, value_name = "DIR")]
    emit_facts: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct FindingRow<'a> {
    #[serde(flatten)]
    finding: &'a Finding,
    outcome: Outcome,
    placed_file: Option<&'a str>,
    placed_line: Option<u32>,
    score: Option<f64>,
}

#[derive(Serialize)]
struct Summary<'a> {
    sites: usize,
    variables: usize,
    flows: usize,
    value_flow: BackEnd,
    /// Those that ran, even if they found nothing.
    tools: &'a BTreeSet<String>,
    flagged_blocks: usize,
    /// A changed file may bear on the program, though no line can be named.
    has_unknown_change: bool,
    findings: Vec<FindingRow<'a>>,
    #[serde(skip)]
    account: String,
    #[serde(skip)]
    why_empty: Option<String>,
    analysis: String,
    seconds: f64,
}

impl Options {
    pub fn run(self) -> Result<()> {
        let started = Instant::now();
        let settings = Settings::from_environment()?.analysis;
        let findings = self.aims.read(&self.binary, &self.libraries)?;
        let request = Request {
            findings,
            value_flow: self.value_flow.unwrap_or(settings.value_flow),
            libraries: self.libraries,
            emit_facts: self.emit_facts,
            ..settings
        };
        let Analysed { analysis, file, .. } = analyze(&self.binary, &request)?;
        let placement = &analysis.placement;
        let rows = placement.findings.iter().map(|placed| FindingRow {
            finding: &placed.finding,
            outcome: placed.outcome,
            placed_file: placed.place.map(|(file, _)| analysis.program.lines.path(file)),
            placed_line: placed.place.map(|(_, line)| line),
            score: placed.flag.map(|flag| placement.flags[flag.index()].score),
        });
        self.output.print(&Summary {
            sites: analysis.program.site_count(),
            variables: analysis.derivations.variable_count(),
            flows: analysis.derivations.flow_count(),
            value_flow: analysis.back_end,
            tools: &placement.tools,
            flagged_blocks: placement.flags.len(),
            has_unknown_change: placement.unknown_change().is_some(),
            findings: rows.collect(),
            account: placement.account(),
            why_empty: placement.why_empty(),
            analysis: file.to_string_lossy().into_owned(),
            seconds: started.elapsed().as_secs_f64(),
        })
    }
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { sites, variables, flows, value_flow, seconds, .. } = self;
        writeln!(
            out,
            "{sites} sites, {variables} variables and {flows} flows ({value_flow}) in {seconds:.1} s"
        )?;
        if !self.tools.is_empty() {
            let tools =
                printable(&Vec::from_iter(self.tools.iter().map(String::as_str)).join(", "));
            writeln!(out, "{} findings from {tools}: {}", self.findings.len(), self.account)?;
            writeln!(out, "{} places to aim at; --json shows each finding", self.flagged_blocks)?;
            self.why_empty.iter().try_for_each(|why| writeln!(out, "{}", printable(why)))?;
        }
        writeln!(out, "wrote {}", printable(&self.analysis))
    }
}
