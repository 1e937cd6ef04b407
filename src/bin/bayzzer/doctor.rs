use crate::output::Output;
use bayzzer::{doctor::Diagnosis, error::Result};

/// Check the toolchain and the settings
#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    output: Output,
}

impl Options {
    pub fn run(self) -> Result<()> {
        let diagnosis = Diagnosis::make();
        self.output.print(&diagnosis)?;
        diagnosis.first_error().map_or(Ok(()), Err)
    }
}
