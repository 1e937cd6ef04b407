//! This launcher's place among those of one campaign, and the names that follow from it.

use crate::error::{Error, Result};
use std::{
    env,
    path::{Path, PathBuf},
};

const MACHINE: &str = "BAYZZER_NAME";
const TASK: &str = "SLURM_PROCID";
/// The first that is set counts: a step may have fewer tasks than its job.
const TASK_COUNTS: [&str; 2] = ["SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"];
/// The limit of AFL++ 4.04c. Later releases allow more.
const MAX_NAME_BYTES: usize = 24;

pub(super) struct Member {
    /// Sets this machine's instances apart from those whose folders are copied in.
    machine: Option<String>,
    /// Its number in a Slurm job. A batch script is task 0.
    task: Option<u32>,
    task_count: u32,
}

impl Member {
    pub fn from_environment() -> Result<Self> {
        let machine = value_of(MACHINE);
        let is_allowed = |each: char| each.is_ascii_alphanumeric() || "-_".contains(each);
        if let Some(name) = &machine
            && (name.starts_with('-') || !name.chars().all(is_allowed))
        {
            return Err(Error::new(
                format!("{MACHINE}={name} cannot be part of an AFL++ instance's name"),
                "use only ASCII letters, digits, _ and -, and do not start with -",
            ));
        }
        let counts = TASK_COUNTS.into_iter().find_map(|name| number_in(name).transpose());
        Ok(Self { machine, task: number_in(TASK)?, task_count: counts.transpose()?.unwrap_or(1) })
    }

    /// Whether its first instance is the main one. Secondaries take seeds only from a main
    /// instance, so each machine with a folder of its own needs one.
    pub fn leads(&self) -> bool {
        self.task.unwrap_or(0) == 0
    }

    pub fn is_under_slurm(&self) -> bool {
        self.task.is_some()
    }

    pub fn has_other_tasks(&self) -> bool {
        self.task.is_some_and(|task| task > 0 || self.task_count > 1)
    }

    pub fn is_alone(&self) -> bool {
        self.machine.is_none() && !self.has_other_tasks()
    }

    /// No name depends on the number of tasks or instances, so a campaign resumes at any size.
    pub fn instance_names(&self, count: u32) -> Result<Vec<String>> {
        let names: Vec<_> = (0..count).map(|number| self.instance_name(number)).collect();
        match names.last().filter(|name| name.len() > MAX_NAME_BYTES) {
            None => Ok(names),
            Some(name) => Err(Error::new(
                format!(
                    "the instance name {name} is over AFL++'s limit of {MAX_NAME_BYTES} characters"
                ),
                format!("shorten {MACHINE} by {}", name.len() - MAX_NAME_BYTES),
            )),
        }
    }

    /// No other member writes here. The name starts with a dot, which instances skip when they sync.
    pub fn seed_folder(&self, out: &Path) -> PathBuf {
        match (&self.machine, self.leads()) {
            (None, true) => out.join(".seeds"),
            _ => out.join(format!(".seeds-{}", self.instance_name(0))),
        }
    }

    /// Only a machine's name is followed by `_`, so no two members can arrive at one name.
    fn instance_name(&self, number: u32) -> String {
        match (&self.machine, self.task.unwrap_or(0), number) {
            // A plain afl-fuzz takes this name, so either can resume the other.
            (None, 0, 0) => "default".to_owned(),
            (None, 0, _) => format!("secondary-{number}"),
            (None, task, _) => format!("task{task}-{number}"),
            (Some(machine), 0, _) => format!("{machine}_{number}"),
            (Some(machine), task, _) => format!("{machine}_{task}-{number}"),
        }
    }
}

/// An empty variable counts as unset.
fn value_of(name: &str) -> Option<String> {
    Some(env::var_os(name)?.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}

fn number_in(name: &str) -> Result<Option<u32>> {
    let parse = |value: String| {
        value.parse().map_err(|_| {
            Error::new(format!("{name}={value} is not a number"), format!("leave {name} to Slurm"))
        })
    };
    value_of(name).map(parse).transpose()
}
