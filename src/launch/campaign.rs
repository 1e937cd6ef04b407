//! Builds the `afl-fuzz` command lines of a campaign.

use super::{
    instance_folder,
    member::Member,
    seeds,
    supervisor::{Instance, hide_screen, supervise},
};
use crate::{
    error::{Error, IoContext, Result},
    files,
    program::{Binary, Executable, link},
    replay::{RunRecord, Runner, StoredRun, discovery},
    store::InstanceFolder,
    toolchain::{AflCommand, Companions, Installation, afl, find_program},
};
use std::{
    env,
    ffi::OsString,
    fs,
    os::unix::ffi::OsStrExt,
    path::{self, Path, PathBuf},
    process::Command,
};
use tempfile::TempDir;

#[derive(Debug)]
pub struct Campaign {
    pub seeds: Option<PathBuf>,
    pub out: PathBuf,
    pub instances: u32,
    pub seconds: Option<u64>,
    /// More options for every `afl-fuzz`. They win over a target's `.options`.
    pub afl_options: Vec<OsString>,
    pub target: OsString,
    pub arguments: Vec<OsString>,
}

impl Campaign {
    /// All that can be refused before anything has been touched.
    pub fn check(&self) -> Result<()> {
        let names = Member::from_environment()?.instance_names(self.instances)?;
        Installation::find()?;
        let (executable, command) = self.plan()?;
        if self.instances > 1 && command.option(b'f').is_some() {
            return Err(Error::new(
                "with -f, all instances would write their inputs to one file",
                "pass the file with @@, and name its extension with --afl=-eEXT; or leave out -j",
            ));
        }
        let folders: Vec<_> = names.iter().map(|name| self.out.join(name)).collect();
        if let Some(seeds) = self.seeds.as_ref().filter(|_| !folders.iter().all(|it| it.exists())) {
            files::entries(seeds)?;
        }
        folders.iter().try_for_each(|folder| instance_folder::check_is_free(folder))?;
        let Ok(earlier) = InstanceFolder::find_all(&folders[0]) else { return Ok(()) };
        StoredRun::check_same_program(&earlier[0], &command, |opened| {
            let binary = Binary::read(&executable, opened)?;
            let record = self.record(&executable, &command, &binary)?;
            Ok((record, binary.fingerprint(), link(&binary)?.program.provenance))
        })
    }

    /// The instrumented libraries that the program opens at run time, as the plugin will find them.
    pub fn opened_libraries(&self) -> Result<Vec<PathBuf>> {
        let (executable, command) = self.plan()?;
        let (binary, mut found) =
            (Binary::read(&executable, &[])?, Vec::from_iter(discovery::preloaded()));
        if binary.may_open_libraries() {
            let runner = Runner::new(self.record(&executable, &command, &binary)?, None);
            found.extend(discovery::loaded(&runner, self.seeds.as_deref().unwrap_or("".as_ref())));
        }
        Ok(found)
    }

    fn plan(&self) -> Result<(Executable, AflCommand)> {
        let target = find_program(&self.target)?;
        let words = [std::slice::from_ref(&self.target), &self.arguments[..]].concat();
        let variables = Companions::of(&target)?.variables();
        Ok((Executable::at(&target)?, AflCommand::planned(&self.afl_options, words, variables)))
    }

    fn record(
        &self,
        executable: &Executable,
        command: &AflCommand,
        binary: &Binary,
    ) -> Result<RunRecord> {
        let here = env::current_dir().cannot("read", Path::new("."))?;
        let folder = Companions::folder_for(&executable.path).unwrap_or(here);
        let mut record =
            RunRecord::of(command, folder, executable.path.clone(), binary.has_driver());
        let libraries = executable.library_path.clone();
        record.environment.extend(libraries.map(|list| ("LD_LIBRARY_PATH".into(), list)));
        Ok(record)
    }

    pub fn run(&self) -> Result<()> {
        self.run_until(None::<fn() -> bool>)
    }

    /// `is_done` is asked a few times a second, and stops all instances.
    pub fn run_until(&self, is_done: Option<impl FnMut() -> bool + Send>) -> Result<()> {
        let member = Member::from_environment()?;
        let names = member.instance_names(self.instances)?;
        let installation = Installation::find()?;
        let target = find_program(&self.target)?;
        let executable = Executable::at(&target)?;
        let companions = Companions::of(&target)?;
        companions.tell_of_ignored();
        let out = fs::create_dir_all(&self.out)
            .and_then(|()| path::absolute(&self.out))
            .cannot("create", &self.out)?;
        let seeds = seeds::gather(self.seeds.as_deref(), &target, &member.seed_folder(&out))?;
        let mutators = afl::chain_with(&installation.plugin()?);

        let is_one_of_many = self.instances > 1 || !member.is_alone();

        let instance = |(number, name): (usize, &String)| -> Result<Instance> {
            instance_folder::clear_torn_files(&out.join(name));
            let mut command = Command::new(installation.afl("afl-fuzz")?);
            command.arg("-i").arg(&seeds).arg("-o").arg(&out);
            let leads = number == 0 && member.leads();
            if is_one_of_many {
                command.args([if leads { "-M" } else { "-S" }, name]);
            }
            self.share_machine(&member, &mut command);
            command.args(
                self.seconds.iter().flat_map(|seconds| ["-V".to_owned(), seconds.to_string()]),
            );
            self.add_companions(&companions, &mut command);
            command.args(&self.afl_options).arg("--").arg(&executable.path).args(&self.arguments);
            command.env("AFL_AUTORESUME", "1").env(afl::MUTATORS, &mutators);
            command
                .envs(executable.library_path.iter().map(|folders| ("LD_LIBRARY_PATH", folders)));
            if let Some(folder) = Companions::folder_for(&target) {
                command.current_dir(folder);
            }
            let scratch = is_one_of_many.then(|| own_scratch(&mut command)).transpose()?.flatten();
            let log = (!leads).then(|| out.join(format!("{name}.log")));
            Ok(Instance { command, log, _scratch: scratch })
        };
        supervise(names.iter().enumerate().map(instance).collect::<Result<_>>()?, is_done)
    }

    /// Whether this is the one of a job's tasks that should print the campaign's results.
    pub fn speaks_for_all(&self) -> bool {
        Member::from_environment().is_ok_and(|member| member.leads())
    }

    /// Settles who gets the cores and the screen.
    fn share_machine(&self, member: &Member, command: &mut Command) {
        const NO_BINDING: &str = "AFL_NO_AFFINITY";
        /// It overrides the other.
        const TRY_BINDING: &str = "AFL_TRY_AFFINITY";

        if member.is_under_slurm() {
            // AFL++ would pick among all of the node's cores, and not only those of this task.
            command.env(NO_BINDING, "1").env_remove(TRY_BINDING);
        } else if self.instances > 1 && env::var_os(NO_BINDING).is_none() {
            // More instances than free cores is the user's choice.
            command.env(TRY_BINDING, "1");
        }
        if member.has_other_tasks() {
            hide_screen(command);
        }
    }

    fn add_companions(&self, companions: &Companions, command: &mut Command) {
        for (option, value) in &companions.afl_options {
            let is_given = self
                .afl_options
                .iter()
                .any(|given| given.as_bytes().starts_with(option.as_bytes()));
            // Dictionaries add up.
            if *option == "-x" || !is_given {
                command.arg(option).arg(value);
            }
        }
        command.envs(companions.variables());
    }
}

/// Every instance has the same name for its input file in `AFL_TMPDIR`, so each gets a folder there.
fn own_scratch(command: &mut Command) -> Result<Option<TempDir>> {
    const VARIABLE: &str = "AFL_TMPDIR";
    let Some(shared) = env::var_os(VARIABLE).filter(|folder| !folder.is_empty()) else {
        return Ok(None);
    };
    let own =
        path::absolute(&shared).and_then(|shared| TempDir::with_prefix_in("bayzzer-", shared));
    let own = own.cannot("make a folder in", shared.as_ref())?;
    command.env(VARIABLE, own.path());
    Ok(Some(own))
}
