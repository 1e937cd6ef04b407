use crate::{gate::check_all_ran, write_up::WriteUp};
use bayzzer::{
    campaign::Campaigns,
    error::{Error, Result},
    files,
    launch::harnesses_in,
    report::{Verdicts, html::Page},
    store::InstanceFolder,
    triage::{Checkout, Crashes, Inputs, Usage},
};
use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

/// Run a program on saved inputs, and group their faults as `report` does
#[derive(clap::Args)]
pub struct Options {
    /// The program; a campaign's folder, for the program as that ran it; or a folder of either
    #[arg(value_name = "BINARY")]
    program: OsString,
    /// Files, folders of them, or the output folder of any AFL++. Of several harnesses, each gets PATH/NAME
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
        let inputs = self.inputs()?;
        let (program, ran_in) = inputs.program().unwrap_or((self.program.as_ref(), ".".as_ref()));
        let checkout = Checkout::of_program(program, ran_in, self.write_up.source.as_deref())?;
        let checkout = checkout.for_replays(inputs.builds());
        let triage = self.write_up.triage(&inputs, &checkout, known.as_ref())?;
        let page = |crashes: &Crashes| Page::of_faults(program, crashes, &checkout).render();
        self.write_up.finish((&triage, &Verdicts::default()), (program, &checkout), page)?;
        if triage.together().faults.is_empty() { check_all_ran(&triage) } else { Ok(()) }
    }

    fn inputs(&self) -> Result<Inputs> {
        let folder = Path::new(&self.program);
        if !folder.is_dir() || InstanceFolder::find_all(folder).is_ok() {
            return Inputs::of_files(&self.program, &self.usage, &self.paths);
        }
        let (campaigns, mut inputs) = (Campaigns::of(folder)?, Inputs::default());
        let programs: Vec<_> = match campaigns.clock() {
            Some(_) => campaigns.folders().map(Path::to_owned).collect(),
            None => {
                harnesses_in(folder, self.usage.is_given())?.into_iter().map(|it| it.path).collect()
            }
        };
        for path in &self.paths {
            let entries = files::entries(path)?.into_iter().filter(|own| own.is_dir());
            let is_shown =
                |own: &PathBuf| own.file_name().is_some_and(|it| it.as_encoded_bytes()[0] != b'.');
            let own = Vec::from_iter(
                entries.filter(is_shown).filter(|own| files::below(own).next().is_some()),
            );
            let fix = "put each harness's inputs into a folder with its name";
            if own.is_empty() {
                return Err(Error::new(
                    format!("{} holds no folder of inputs", path.display()),
                    fix,
                ));
            }
            for own in own {
                let program =
                    programs.iter().find(|program| program.file_name() == own.file_name());
                let unknown = || Error::new(format!("{} is of no harness", own.display()), fix);
                inputs.add_files(program.ok_or_else(unknown)?.as_ref(), &self.usage, &[own])?;
            }
        }
        Ok(inputs.without_repeats())
    }
}
