//! Runs a value-flow tool on a binary's bitcode. `llvm-pass/value-flow/job.h` is the other side.

use super::{Facts, facts};
use crate::{
    error::{Error, IoContext, Result},
    program::{Binary, Linked},
    toolchain::Installation,
};
use serde::{Deserialize, Serialize};
use std::{
    fmt, fs,
    path::Path,
    process::{Command, Stdio},
};
use tempfile::TempDir;

/// The user's choice of back end.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum ValueFlow {
    /// The best one available
    #[default]
    Auto,
    /// Bayzzer's own extractor
    Builtin,
}

/// The back end that made an analysis.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BackEnd {
    Builtin,
}

impl fmt::Display for BackEnd {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// A folder with each unit's bitcode, into which a tool writes facts.
pub(super) struct Job {
    folder: TempDir,
}

impl Job {
    pub fn prepare(binary: &Binary, linked: &Linked) -> Result<Self> {
        let folder =
            TempDir::with_prefix("bayzzer-").cannot("make a folder in", &std::env::temp_dir())?;
        for (id, role) in &linked.roles {
            let stem = folder.path().join(format!("{id:016x}"));
            let notes = serde_json::json!(role).to_string();
            fs::write(stem.with_extension("bc"), &binary.units[id].bitcode)
                .cannot("write to", folder.path())?;
            fs::write(stem.with_extension("json"), notes).cannot("write to", folder.path())?;
        }
        Ok(Self { folder })
    }

    pub fn run(&self, _choice: ValueFlow) -> Result<(BackEnd, Facts)> {
        let extractor = Installation::find()?.value_flow_extractor()?;
        let output = Command::new(&extractor)
            .arg(self.folder.path())
            .stdin(Stdio::null())
            .output()
            .cannot("run", &extractor)?;
        if !output.status.success() {
            return Err(Error::new(
                format!(
                    "the value-flow extractor failed ({}): {}",
                    output.status,
                    String::from_utf8_lossy(&output.stderr).trim()
                ),
                "rebuild the program with this installation's bayzzer-cc, or run scripts/install.sh again",
            ));
        }
        Ok((BackEnd::Builtin, Facts::read(self.folder.path())?))
    }

    pub fn copy_facts(&self, to: &Path) -> Result<()> {
        fs::create_dir_all(to).cannot("create", to)?;
        for name in facts::FILES {
            fs::copy(self.folder.path().join(name), to.join(name))
                .cannot("write", &to.join(name))?;
        }
        Ok(())
    }
}
