use crate::{gate::check_all_ran, write_up::WriteUp};
use bayzzer::{
    error::Result,
    report::{Verdicts, html::Page},
    triage::{Checkout, Crashes, Inputs, Usage},
};
use std::{ffi::OsString, path::PathBuf};

/// Run a program on saved inputs, and group their faults as `report` does
#[derive(clap::Args)]
pub struct Options {
    /// The program; or a campaign's folder, for the program as that ran it
    #[arg(value_name = "BINARY")]
    program: OsString,
    /// Files, folders of them, or the output folder of any AFL++
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    write_up: WriteUp,
    #[command(flatten)]
    usage: Usage,
}

impl Options {
    pub fn run(self) -> Result<()> {
        let known = self.write_up.gate.read_known()?;
        let inputs = Inputs::of_files(&self.program, &self.usage, &self.paths)?;
        let (program, ran_in) = inputs.program().unwrap_or((self.program.as_ref(), ".".as_ref()));
        let checkout = Checkout::of_program(program, ran_in, self.write_up.source.as_deref())?;
        let checkout = checkout.for_replays(&inputs);
        let triage = self.write_up.triage(&inputs, &checkout, known.as_ref())?;
        let page = |crashes: &Crashes| Page::of_faults(program, crashes, &checkout).render();
        self.write_up.finish((&triage, &Verdicts::default()), (program, &checkout), page)?;
        if triage.together().faults.is_empty() { check_all_ran(&triage) } else { Ok(()) }
    }
}
