use crate::output::Output;
use bayzzer::{
    error::{Error, Result},
    triage::{GroupBy, Inputs, Minimized, Usage},
};
use std::{ffi::OsString, path::PathBuf, time::Duration};

/// Shrink a fault's input, checking at each step that it is still the same fault
#[derive(clap::Args)]
pub struct Options {
    /// The program; or a campaign's folder, for the program as that ran it
    #[arg(value_name = "BINARY")]
    program: OsString,
    /// The input, which is not changed
    input: PathBuf,
    /// Where the result goes [default: minimized, with the input's extension]
    #[arg(short, long = "output", value_name = "FILE")]
    output_file: Option<PathBuf>,
    /// Stop after this long, with the smallest input so far
    #[arg(short = 'V', long, value_name = "SECONDS", default_value_t = 300)]
    seconds: u32,
    /// The time limit of each run [default: 10, and for hangs the campaign's]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
    /// What must stay the same
    #[arg(long, value_name = "WHAT", default_value = "stack")]
    group_by: GroupBy,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    usage: Usage,
}

impl Options {
    pub fn run(self) -> Result<()> {
        let inputs =
            Inputs::of_files(&self.program, &self.usage, std::slice::from_ref(&self.input))?;
        let extension = self.input.extension().filter(|extension| *extension != "input");
        let usual = PathBuf::from("minimized").with_extension(extension.unwrap_or_default());
        if self.output_file.is_none() && usual.exists() {
            return Err(Error::new(
                format!("{} exists", usual.display()),
                "name the result with -o",
            ));
        }
        let file = self.output_file.unwrap_or(usual);
        let seconds = |count: u32| Duration::from_secs(count.into());
        let (timeout, patience) = (self.timeout.map(seconds), seconds(self.seconds));
        self.output.print(&Minimized::of(&inputs, &file, self.group_by, timeout, patience)?)
    }
}
