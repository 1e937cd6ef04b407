//! Any number of campaigns, as a user names them. A project stands for those of its harnesses.

use super::CampaignView;
use crate::{
    error::{Error, Result},
    store::{InstanceFolder, Roster},
};
use std::path::{Path, PathBuf};

struct Member {
    out: PathBuf,
    /// Set for a harness of a project.
    name: Option<String>,
    failure: Option<String>,
}

pub struct Campaigns {
    members: Vec<Member>,
    /// For how long their projects have run, if they are of any.
    seconds: Option<f64>,
}

/// A harness that has not been fuzzed, or whose fuzzer has failed.
#[derive(Clone, Debug)]
pub struct Absence {
    pub name: String,
    pub cause: String,
}

impl Campaigns {
    pub fn at(outs: &[PathBuf]) -> Result<Self> {
        let (mut members, mut seconds) = (Vec::new(), None);
        for out in outs {
            let Some(roster) = Roster::load(out)? else {
                members.push(Member { out: out.clone(), name: None, failure: None });
                continue;
            };
            *seconds.get_or_insert(0.0) += roster.seconds;
            let harnesses = roster.harnesses.into_iter();
            members.extend(harnesses.map(|(name, failure)| Member {
                out: out.join(&name),
                name: Some(name),
                failure,
            }));
        }
        Ok(Self { members, seconds })
    }

    pub fn of(out: &Path) -> Result<Self> {
        Self::at(&[out.to_owned()])
    }

    /// For how long their projects have run. None unless they are of one.
    pub fn clock(&self) -> Option<f64> {
        self.seconds
    }

    /// What a report on them is about, given any one: its program, or a project's folder of them.
    pub fn subject_of(&self, view: &CampaignView) -> PathBuf {
        let program = view.program_path();
        program.parent().filter(|_| self.seconds.is_some()).unwrap_or(&program).to_owned()
    }

    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.members.iter().map(|member| &*member.out)
    }

    /// Those that have started, without their analyses.
    pub(crate) fn instances(&self) -> impl Iterator<Item = InstanceFolder> {
        self.folders().flat_map(|out| InstanceFolder::find_all(out).unwrap_or_default())
    }

    /// Opens one at a time, as their analyses may not fit in memory together. At least one is visited.
    pub fn visit(
        &self,
        open: impl Fn(&Path) -> Result<CampaignView>,
        mut visit: impl FnMut(CampaignView) -> Result<()>,
    ) -> Result<Vec<Absence>> {
        let (mut absences, mut has_visited) = (Vec::new(), false);
        for Member { out, name, failure } in &self.members {
            let cause = match (open(out), name) {
                (Ok(mut view), _) => {
                    view.name = name.clone().unwrap_or(view.name);
                    visit(view)?;
                    has_visited = true;
                    None
                }
                (Err(error), None) => return Err(error),
                (Err(_), _) if InstanceFolder::find_all(out).is_err() => {
                    Some("it has not been fuzzed yet".to_owned())
                }
                (Err(error), _) => Some(error.cause),
            };
            let absence = name.clone().zip(failure.clone().or(cause));
            absences.extend(absence.map(|(name, cause)| Absence { name, cause }));
        }
        match absences.first() {
            _ if has_visited => Ok(absences),
            Some(absence) => Err(absence.error()),
            None => Err(Error::new("the project has no harness", "fuzz a folder that has some")),
        }
    }
}

impl Absence {
    pub fn error(&self) -> Error {
        Error::new(
            format!("the harness {} was not fuzzed: {}", self.name, self.cause),
            "mend it and resume; or remove it, and its folder in the campaign",
        )
    }
}
