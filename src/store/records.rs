//! What an instance writes down, as JSON with a version.

use crate::{
    error::{Error, IoContext, Result},
    files,
    schedule::{Stage, policy::PolicyName},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::{fs, path::Path};

const VERSION: u32 = 1;

/// Totals over all runs of one instance.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Counters {
    pub executions: u64,
    /// Mutants of a seed that the plugin chose, in any stage.
    pub steered_executions: u64,
    /// Executions during exploitation.
    pub exploit_executions: u64,
    /// Those of them that were mutants of a target's seed.
    pub target_executions: u64,
    /// Completed rounds of exploitation and feedback.
    pub rounds: u64,
    /// Crashes that belong to no site, repeats included.
    pub unattributed_crashes: u64,
}

impl std::ops::AddAssign for Counters {
    fn add_assign(&mut self, other: Self) {
        self.executions += other.executions;
        self.steered_executions += other.steered_executions;
        self.exploit_executions += other.exploit_executions;
        self.target_executions += other.target_executions;
        self.rounds += other.rounds;
        self.unattributed_crashes += other.unattributed_crashes;
    }
}

/// How to run the target on one input outside the fuzzer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Invocation {
    pub folder: String,
    pub environment: Vec<(String, String)>,
    /// `@@` stands for the input's path. Without it, the input is stdin.
    pub words: Vec<String>,
    /// Set if the target reads this one file instead (`afl-fuzz -f`).
    pub fixed_file: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Progress {
    pub invocation: Invocation,
    pub policy: PolicyName,
    pub stage: Stage,
    /// Time spent fuzzing, in all runs.
    pub seconds: f64,
    pub counters: Counters,
    /// The latest failure of the plugin in this run.
    pub problem: Option<String>,
}

/// Whether a trigger's input hits the same site in a process of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Replay {
    Confirmed,
    Untried,
    /// The crash may need the state that earlier inputs left in a persistent process.
    Failed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trigger {
    pub site: String,
    pub file: String,
    pub line: u32,
    pub function: String,
    pub kind: String,
    /// The instance's age when the site was first triggered.
    pub seconds: f64,
    pub replay: Replay,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    record: T,
}

pub(super) fn write(path: &Path, record: &impl Serialize) -> Result<()> {
    let text = serde_json::to_vec_pretty(&Versioned { version: VERSION, record })
        .map_err(std::io::Error::from);
    text.and_then(|text| files::replace(path, &text)).map(drop).cannot("write", path)
}

pub(super) fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = fs::read(path).cannot("read", path)?;
    let damaged = |failure| {
        Error::new(format!("{} is damaged: {failure}", path.display()), "delete that one file")
    };
    let Versioned { version, record } =
        serde_json::from_slice::<Versioned<serde_json::Value>>(&text).map_err(damaged)?;
    if version != VERSION {
        let cause =
            format!("{} has version {version}, which this Bayzzer does not know", path.display());
        return Err(Error::new(cause, "upgrade Bayzzer"));
    }
    serde_json::from_value(record).map_err(damaged)
}
