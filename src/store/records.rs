//! What an instance writes down, as JSON with a version.

use crate::{
    error::{Error, IoContext, Result},
    steer::{Counters, Policy, Stage, YieldBreakdown},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::{fmt, fs, path::Path};

const VERSION: u32 = 1;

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
    pub policy: Policy,
    pub stage: Stage,
    /// Time spent fuzzing, in all runs.
    pub seconds: f64,
    pub counters: Counters,
    #[serde(default)]
    pub harvests: YieldBreakdown,
    /// The latest failure of the plugin in this run.
    pub problem: Option<String>,
    /// Why this run's inputs go through AFL++, if they do.
    pub without_worker: Option<String>,
    /// It waits for its harness's next turn, if it is still there.
    #[serde(default)]
    pub is_paused: bool,
    /// The checksum of its analysis, and the name of its board.
    pub analysis: u64,
    pub board: String,
    /// Set if the program was rebuilt before this run.
    pub carried_over: Option<CarriedOver>,
}

/// How many sites kept their evidence across a rebuild, and how many did not.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct CarriedOver {
    pub kept: usize,
    pub dropped: usize,
}

impl fmt::Display for CarriedOver {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { kept, dropped } = self;
        write!(
            out,
            "the program was rebuilt: evidence carries over for {kept} unchanged sites; {dropped} changed or are gone"
        )
    }
}

/// Whether a trigger's input hits the same site in a process of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Replay {
    Confirmed,
    /// It could not be run alone.
    Untried,
    Pending,
    /// It ended without that crash, or not in time. The crash may need the state that earlier
    /// inputs left in a persistent process.
    Failed,
    /// It did in an earlier build, but does not in this one.
    Outdated,
}

impl Replay {
    /// Whether the site counts as triggered.
    pub fn counts(self) -> bool {
        self <= Self::Untried
    }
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
    /// The fingerprint of the last build that it crashed.
    pub build: String,
    /// The file and line of each frame. Only a campaign with flagged lines looks them up.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stack: Vec<(String, u32)>,
}

impl Trigger {
    pub fn build_of(fingerprint: u64) -> String {
        format!("{fingerprint:016x}")
    }
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    record: T,
}

pub(super) fn encode(record: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec_pretty(&Versioned { version: VERSION, record })
        .expect("our records have only text for keys")
}

/// Whether a file is whole, and of a later version, which must then not be overwritten.
pub(super) fn is_newer(path: &Path) -> bool {
    serde_json::from_slice::<Versioned<serde_json::Value>>(&fs::read(path).unwrap_or_default())
        .is_ok_and(|found| found.version > VERSION)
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
