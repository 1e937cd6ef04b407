//! Builds the `afl-fuzz` command lines of a campaign.

use super::{
    companions::Companions,
    member::Member,
    seeds,
    supervisor::{Instance, hide_screen, supervise},
};
use crate::{
    error::{Error, IoContext, Result},
    program::Executable,
    toolchain::{AflCommand, Installation, afl, find_program, sanitizer},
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
        let out = fs::create_dir_all(&self.out)
            .and_then(|()| path::absolute(&self.out))
            .cannot("create", &self.out)?;
        let seeds = seeds::gather(self.seeds.as_deref(), &target, &member.seed_folder(&out))?;
        let mutators = afl::chain_with(&installation.plugin()?);

        let is_one_of_many = self.instances > 1 || !member.is_alone();
        let options = AflCommand::parse(self.afl_options.iter().map(|word| word.as_bytes()));
        if self.instances > 1 && options.option(b'f').is_some() {
            return Err(Error::new(
                "with -f, all instances would write their inputs to one file",
                "pass the file with @@, and name its extension with --afl=-eEXT; or leave out -j",
            ));
        }

        let instance = |(number, name): (usize, &String)| -> Result<Instance> {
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
            if let Some(folder) = target.parent().filter(|folder| is_oss_fuzz_out(folder)) {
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
        if !companions.asan_options.is_empty() {
            let usual = env::var("ASAN_OPTIONS").unwrap_or(sanitizer::AFL_DEFAULTS.into());
            command.env("ASAN_OPTIONS", format!("{usual}:{}", companions.asan_options.join(":")));
        }
        command.envs(companions.environment.iter().cloned());
        let names: Vec<_> = companions.environment.iter().map(|(name, _)| name.as_str()).collect();
        command.env(afl::TARGET_VARIABLES, names.join("="));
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

/// OSS-Fuzz runs targets in `$OUT`, and some read files from there.
fn is_oss_fuzz_out(folder: &Path) -> bool {
    folder.join(afl::PLUGIN).exists()
}
