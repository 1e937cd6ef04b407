use crate::output::Output;
use bayzzer::{
    analysis::{Analysed, BackEnd, Request, ValueFlow, analyze},
    error::{Result, printable},
    plugin::Settings,
};
use serde::Serialize;
use std::{fmt, path::PathBuf, time::Instant};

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
    /// Also write the Datalog facts into this folder
    #[arg(long, value_name = "DIR")]
    emit_facts: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Summary {
    sites: usize,
    variables: usize,
    flows: usize,
    value_flow: BackEnd,
    /// No analyser's findings are read yet.
    findings: [(); 0],
    analysis: String,
    seconds: f64,
}

impl Options {
    pub fn run(self) -> Result<()> {
        let started = Instant::now();
        let settings = Settings::from_environment()?.analysis;
        let request = Request {
            value_flow: self.value_flow.unwrap_or(settings.value_flow),
            libraries: self.libraries,
            emit_facts: self.emit_facts,
            ..settings
        };
        let Analysed { analysis, file, .. } = analyze(&self.binary, &request)?;
        self.output.print(&Summary {
            sites: analysis.program.site_count(),
            variables: analysis.derivations.variable_count(),
            flows: analysis.derivations.flow_count(),
            value_flow: analysis.back_end,
            findings: [],
            analysis: file.to_string_lossy().into_owned(),
            seconds: started.elapsed().as_secs_f64(),
        })
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { sites, variables, flows, value_flow, seconds, .. } = self;
        writeln!(
            out,
            "{sites} sites, {variables} variables and {flows} flows ({value_flow}) in {seconds:.1} s"
        )?;
        writeln!(out, "wrote {}", printable(&self.analysis))
    }
}
