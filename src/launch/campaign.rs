//! Builds the `afl-fuzz` command lines of a campaign.

use super::{
    instance_folder,
    member::Member,
    seeds,
    supervisor::{Instance, Supervisor, Voice, hide_screen},
};
use crate::{
    campaign::Baton,
    error::{Error, IoContext, Result, notify, printable},
    files,
    program::{Binary, Executable, link},
    replay::{RunRecord, Runner, StoredRun, discovery},
    store::{InstanceFolder, Roster},
    toolchain::{AflCommand, Companions, Installation, afl, find_program},
};
use std::{
    env,
    ffi::OsString,
    fs,
    io::{self, IsTerminal},
    os::unix::ffi::OsStrExt,
    path::{self, Path, PathBuf},
    process::{Command, Stdio},
};
use tempfile::TempDir;

/// What the caller wants of a running campaign.
#[derive(Clone, Copy, PartialEq)]
pub enum Wish {
    GoOn,
    /// End once every harness has had a turn.
    Finish,
    Stop,
}

#[derive(Clone, Debug)]
pub struct Campaign {
    pub seeds: Vec<PathBuf>,
    /// More seeds may be in there, in a folder with the target's name.
    pub corpus: Option<PathBuf>,
    pub out: PathBuf,
    pub instances: u32,
    pub seconds: Option<u64>,
    /// More options for every `afl-fuzz`. They win over a target's `.options`.
    pub afl_options: Vec<OsString>,
    pub target: OsString,
    pub arguments: Vec<OsString>,
    pub is_in_project: bool,
}

/// A campaign whose seeds have been gathered, and whose instances can start.
pub(super) struct Launcher {
    campaign: Campaign,
    member: Member,
    names: Vec<String>,
    installation: Installation,
    target: PathBuf,
    executable: Executable,
    companions: Companions,
    /// These two are absolute.
    out: PathBuf,
    seeds: PathBuf,
}

impl Campaign {
    /// All that can be refused before anything has been touched.
    pub fn check(&self) -> Result<()> {
        let names = Member::from_environment()?.instance_names(self.instances)?;
        Installation::find()?;
        let (executable, command) = self.plan()?;
        self.check_shares_no_file()?;
        if Roster::is_in(&self.out) {
            return Err(Error::new(
                format!("{} holds the campaigns of a folder of harnesses", self.out.display()),
                "name that folder as the target; or for one harness, its own folder in there as -o",
            ));
        }
        let folders: Vec<_> = names.iter().map(|name| self.out.join(name)).collect();
        if !folders.iter().all(|folder| folder.exists()) {
            self.seeds.iter().try_for_each(|seeds| files::entries(seeds).map(drop))?;
        }
        folders.iter().try_for_each(|folder| instance_folder::check_is_free(folder))?;
        let Ok(earlier) = InstanceFolder::find_all(&folders[0]) else { return Ok(()) };
        StoredRun::check_same_program(&earlier[0], &command, |opened| {
            let binary = Binary::read(&executable, opened)?;
            let record = self.record(&executable, &command, &binary)?;
            Ok((record, binary.fingerprint(), link(&binary)?.program.provenance))
        })
    }

    pub(super) fn check_shares_no_file(&self) -> Result<()> {
        let command = AflCommand::planned(&self.afl_options, Vec::new(), Vec::new());
        if self.instances > 1 && command.option(b'f').is_some() {
            return Err(Error::new(
                "with -f, all instances would write their inputs to one file",
                "pass the file with @@, and name its extension with --afl=-eEXT; or leave out -j",
            ));
        }
        Ok(())
    }

    fn seed_folders(&self) -> Vec<PathBuf> {
        // Behind a libtool script, the corpus goes by the program's own name.
        let real = self.plan().ok().filter(|_| !self.is_in_project).map(|(it, _)| it.path);
        let name = real.unwrap_or(self.target.clone().into());
        let name = name.file_name().unwrap_or_default().display().to_string();
        let own = self.corpus.as_ref().map(|corpus| corpus.join(name)).filter(|own| own.exists());
        self.seeds.iter().cloned().chain(own).collect()
    }

    /// The instrumented libraries that the program opens at run time, as the plugin will find them.
    pub fn opened_libraries(&self) -> Result<Vec<PathBuf>> {
        let (executable, command) = self.plan()?;
        let (binary, mut found) =
            (Binary::read(&executable, &[])?, Vec::from_iter(discovery::preloaded()));
        if binary.may_open_libraries() {
            let runner = Runner::new(self.record(&executable, &command, &binary)?, None);
            let seeds = self.seed_folders().into_iter().next().unwrap_or_default();
            found.extend(discovery::loaded(&runner, &seeds));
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

    /// The `wish` is asked for many times a second. An instance that fails does not stop the
    /// others, but is the error at the end.
    pub fn run_until(&self, mut wish: impl FnMut() -> Wish) -> Result<()> {
        let (launcher, mut supervisor) = (Launcher::new(self.clone())?, Supervisor::new()?);
        let start = |number| supervisor.start(number, launcher.instance(number)?);
        let mut outcome = (0..self.instances).try_for_each(start);
        let has_started = outcome.is_ok();
        while !supervisor.is_empty() {
            if !has_started || wish() != Wish::GoOn {
                supervisor.stop(|_| true);
            }
            outcome = supervisor.wait().into_iter().fold(outcome, |all, (_, ended)| all.and(ended));
        }
        outcome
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
        } else if (self.instances > 1 || self.is_in_project) && env::var_os(NO_BINDING).is_none() {
            // More instances than free cores is the user's choice. A project's turn must start anyway.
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

impl Launcher {
    pub fn new(campaign: Campaign) -> Result<Self> {
        let member = Member::from_environment()?;
        let (names, installation) =
            (member.instance_names(campaign.instances)?, Installation::find()?);
        let target = find_program(&campaign.target)?;
        let (executable, companions) = (Executable::at(&target)?, Companions::of(&target)?);
        companions.tell_of_ignored();
        let out = fs::create_dir_all(&campaign.out)
            .and_then(|()| path::absolute(&campaign.out))
            .cannot("create", &campaign.out)?;
        let is_plain =
            campaign.seeds.len() == 1 && campaign.corpus.is_none() && !campaign.is_in_project;
        let only = campaign.seeds.first().filter(|_| is_plain);
        let seeds =
            seeds::gather(&campaign.seed_folders(), only, &target, &member.seed_folder(&out))?;
        Ok(Self {
            campaign,
            member,
            names,
            installation,
            target,
            executable,
            companions,
            out,
            seeds,
        })
    }

    pub fn folder(&self, number: u32) -> PathBuf {
        self.out.join(&self.names[number as usize])
    }

    pub fn instance(&self, number: u32) -> Result<Instance> {
        let Self { campaign, member, executable, out, .. } = self;
        let (name, leads) = (&self.names[number as usize], number == 0 && member.leads());
        let is_one_of_many = campaign.instances > 1 || !member.is_alone();
        instance_folder::clear_torn_files(&self.folder(number));
        let mut command = Command::new(self.installation.afl("afl-fuzz")?);
        command.arg("-i").arg(&self.seeds).arg("-o").arg(out);
        if is_one_of_many {
            command.args([if leads { "-M" } else { "-S" }, name]);
        }
        campaign.share_machine(member, &mut command);
        command.args(
            campaign.seconds.iter().flat_map(|seconds| ["-V".to_owned(), seconds.to_string()]),
        );
        campaign.add_companions(&self.companions, &mut command);
        command
            .args(&campaign.afl_options)
            .arg("--")
            .arg(&executable.path)
            .args(&campaign.arguments);
        command
            .env("AFL_AUTORESUME", "1")
            .env(afl::MUTATORS, afl::chain_with(&self.installation.plugin()?));
        command.envs(executable.library_path.iter().map(|folders| ("LD_LIBRARY_PATH", folders)));
        // A turn may be over before AFL++ would first look at the other instances.
        command.envs(campaign.is_in_project.then_some(("AFL_IMPORT_FIRST", "1")));
        // Each turn may begin by running the whole queue, and this makes that three runs an entry.
        command.envs(campaign.is_in_project.then_some(("AFL_FAST_CAL", "1")));
        if let Some(folder) = Companions::folder_for(&self.target) {
            command.current_dir(folder);
        }
        let scratch = is_one_of_many.then(|| own_scratch(&mut command)).transpose()?.flatten();
        let log = out.join(format!("{name}.log"));
        let is_asked_for = ["AFL_DEBUG", "AFL_FORCE_UI"].iter().any(|it| env::var_os(it).is_some());
        let voice = match leads {
            _ if campaign.is_in_project => Voice::Log(log),
            true if io::stdout().is_terminal() || is_asked_for => Voice::Screen,
            _ => {
                notify(printable(&format!("an instance writes to {}", log.display())));
                if leads { Voice::Quiet(log) } else { Voice::Log(log) }
            }
        };
        command.stdin(Stdio::null());
        let baton = campaign.is_in_project.then(|| Baton::shared_with(&mut command));
        let baton = baton.transpose().cannot("create", Path::new("a socket"))?;
        Ok(Instance { command, voice, baton, _scratch: scratch })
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
