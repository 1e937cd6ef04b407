//! Finds every input that campaigns have saved.

use super::{
    BinaryState, Inputs,
    inputs::{Origin, Source, is_newer},
};
use crate::{
    campaign::CampaignView,
    error::Result,
    files,
    program::{Binary, Code},
    replay::{RunRecord, StoredRun},
    store::{AflFolder, Saved, Trigger},
    toolchain::{AflCommand, Sign},
};
use std::{
    collections::{HashMap, HashSet},
    ffi::OsStr,
    path::{Path, PathBuf},
    sync::Arc,
};

impl Inputs {
    /// Says whether its program has been rebuilt since.
    pub fn add_campaign(&mut self, view: &CampaignView) -> Result<bool> {
        let out = view.out.canonicalize().unwrap_or_else(|_| view.out.clone());
        let mut others = files::entries(&out)?;
        let mut binaries = HashMap::new();
        let mut leader = None;
        let count = view.instances.len();
        self.instances = Some(self.instances.map_or(count, |others| others.min(count)));
        for instance in &view.instances {
            let (folder, first) = (&instance.folder, self.all.len());
            let stored = StoredRun::of(folder, &instance.progress);
            let build = Trigger::build_of(stored.build.unwrap_or(view.analysis.fingerprint));
            let source = self.source_of(&stored, view, &mut binaries, leader.is_none());
            for trigger in &instance.triggers {
                // One that has gone since the listing is no longer part of the campaign.
                if let Ok(input) = self.add(folder.input_path(trigger), &source, Origin::Crash) {
                    input.is_sure =
                        source.state == BinaryState::Unchanged && trigger.build == build;
                    (input.seconds, input.trigger) = (Some(trigger.seconds), Some(trigger.clone()));
                }
            }
            self.add_instance(folder.afl_folder(), &source, |path| {
                !stored.earlier_folders.iter().any(|name| Some(&**name) == folder_name(path))
            });
            self.saved_by(folder, first);
            others.retain(|other| other != folder.afl_folder());
            leader.get_or_insert(source);
        }
        let Some(leader) = leader else { return Ok(false) };
        for folder in others {
            let source = self.without_plugin(&folder, &leader);
            let program = source.examiner.runner.record.program.clone();
            self.add_instance(&folder, &source, |path| is_newer(path, &program));
        }
        Ok(leader.state == BinaryState::Rebuilt)
    }

    /// `is_of_last_build` tells a crash of the build that the instance last ran.
    fn add_instance(
        &mut self,
        folder: &Path,
        source: &Arc<Source>,
        is_of_last_build: impl Fn(&Path) -> bool,
    ) {
        for saved in [Saved::Crash, Saved::Hang, Saved::Entry] {
            for path in AflFolder(folder).inputs(saved) {
                let is_sure = source.state == BinaryState::Unchanged && is_of_last_build(&path);
                let origin = Origin::of(saved, &path);
                if let Ok(input) = self.add(path, source, origin) {
                    input.is_sure = is_sure && origin == Origin::Crash;
                }
            }
        }
    }

    /// Such an instance is taken to run in the same folder, and with the same variables.
    fn without_plugin(&mut self, folder: &Path, leader: &Arc<Source>) -> Arc<Source> {
        let usual = &leader.examiner.runner.record;
        let Some(command) = AflCommand::of_instance(folder) else { return Arc::clone(leader) };
        let found = which::which_in(&command.target[0], std::env::var_os("PATH"), &usual.folder);
        let Ok(program) = found else { return Arc::clone(leader) };
        let has_driver = Sign::Driver.is_in(&program).unwrap_or(false);
        let mut record = RunRecord::of(&command, usual.folder.clone(), program, has_driver);
        record.environment.extend(usual.environment.clone());
        let is_same = record.program == usual.program;
        let state = if is_same { leader.state } else { BinaryState::Unchanged };
        self.source(record, state, leader.examiner.runner.code.clone().filter(|_| is_same))
    }

    fn source_of(
        &mut self,
        stored: &StoredRun,
        view: &CampaignView,
        binaries: &mut HashMap<(PathBuf, Vec<PathBuf>), Result<Arc<Binary>>>,
        is_leader: bool,
    ) -> Arc<Source> {
        let mut record = stored.record.clone();
        let executable = record.executable();
        let opened: Vec<_> = stored.opened.iter().filter(|each| each.exists()).cloned().collect();
        let binary = binaries
            .entry((record.program.clone(), opened.clone()))
            .or_insert_with(|| Binary::read(&executable, &opened).map(Arc::new));
        let is_unchanged = |binary: &Binary| match stored.build {
            Some(build) => binary.fingerprint() == build,
            // Not by fingerprint, which also covers libraries that only a running program names.
            None => {
                let units = view.analysis.program.units().iter();
                let fuzzed: HashSet<_> = units.map(|unit| unit.id).collect();
                binary.units.keys().all(|unit| fuzzed.contains(unit))
            }
        };
        let code = binary.as_ref().ok().cloned().map(Code::of);
        let is_other = || {
            let program = code.as_ref().and_then(Code::program);
            program.is_some_and(|it| it.provenance.is_other_program(stored.entry.as_deref()))
        };
        let (state, note) = match &*binary {
            Ok(binary) if is_unchanged(binary) => (BinaryState::Unchanged, None),
            Ok(binary) if is_other() => {
                let note = format!(
                    "{} is now another program, so nothing was replayed, and faults are as the campaign recorded them.",
                    binary.path.display()
                );
                (BinaryState::Unusable, Some(note))
            }
            Ok(binary) => {
                let note = format!(
                    "{} was rebuilt after the campaign. Faults are those of the new build; the ranking and its lines are those of the old.",
                    binary.path.display()
                );
                (BinaryState::Rebuilt, Some(note))
            }
            Err(error) => {
                let note = format!(
                    "The program is gone or cannot run, so nothing was replayed, and faults are as the campaign recorded them: {}.",
                    error.cause
                );
                (BinaryState::Unusable, Some(note))
            }
        };
        // An instance that stopped before the last rebuild says nothing of the campaign.
        if is_leader || state == BinaryState::Unusable {
            self.notes.extend(note);
            self.binary = if state > self.binary { state } else { self.binary };
        }
        let binary = binary.as_deref().ok();
        record.set_driver(binary.map_or(record.has_driver, Binary::has_driver));
        self.source(record, state, code)
    }
}

fn folder_name(input: &Path) -> Option<&OsStr> {
    input.parent()?.file_name()
}
