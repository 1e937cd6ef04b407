use bayzzer::error::Result;

#[derive(clap::Args)]
pub struct Options {}

impl Options {
    pub fn run(self) -> Result<()> {
        todo!()
    }
}
