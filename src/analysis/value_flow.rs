//! Runs a value-flow tool on a binary's bitcode. `llvm-pass/value-flow/job.h` is the other side.

use super::{Facts, Request, facts, svf};
use crate::{
    error::{Error, IoContext, Result},
    program::{Binary, Linked},
    progress::Steps,
    toolchain::{Installation, helper},
};
use serde::{Deserialize, Serialize};
use std::{fmt, fs, path::Path};
use tempfile::TempDir;

/// Beyond this, SVF takes far longer than `auto` would wait, so it is not even started.
const MOST_SITES_FOR_SVF: usize = 25_000;

/// The user's choice of back end.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum ValueFlow {
    /// SVF if it is installed and fits a short budget, else the built-in graph
    #[default]
    Auto,
    /// SVF's Andersen analysis and sparse value-flow graph
    Svf,
    /// Bayzzer's own extractor, which is coarser and near linear
    Builtin,
}

impl ValueFlow {
    pub(super) fn allows(self, back_end: BackEnd) -> bool {
        matches!(
            (self, back_end),
            (Self::Auto, _) | (Self::Svf, BackEnd::Svf) | (Self::Builtin, BackEnd::Builtin)
        )
    }
}

/// The back end that made an analysis.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BackEnd {
    Builtin,
    Svf,
}

impl fmt::Display for BackEnd {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// The error says why `auto` does not start SVF.
pub(super) fn may_try_svf(site_count: usize, request: &Request) -> Result<()> {
    if site_count > MOST_SITES_FOR_SVF && request.svf_time.is_none() {
        let cause = format!("SVF would take too long on {site_count} sites");
        return Err(Error::new(cause, "set BAYZZER_SVF_SECONDS"));
    }
    Installation::find()?.svf().map(drop)
}

/// A folder with each unit's bitcode, into which a tool writes facts.
pub(super) struct Job {
    folder: TempDir,
    site_count: usize,
}

impl Job {
    pub fn prepare(binary: &Binary, linked: &Linked) -> Result<Self> {
        let folder =
            TempDir::with_prefix("bayzzer-").cannot("make a folder in", &std::env::temp_dir())?;
        for (id, role) in &linked.roles {
            let stem = folder.path().join(format!("{id:016x}"));
            let notes = serde_json::json!(role).to_string();
            fs::write(stem.with_extension("bc"), binary.units[id].bitcode()?)
                .cannot("write to", folder.path())?;
            fs::write(stem.with_extension("json"), notes).cannot("write to", folder.path())?;
        }
        Ok(Self { folder, site_count: linked.program.site_count() })
    }

    pub fn run(&self, request: &Request, steps: &Steps) -> Result<(BackEnd, Facts)> {
        let extractor = Installation::find()?.value_flow_extractor()?;
        let with_svf = |budget| {
            steps.begin(format!("following values to {} sites with SVF", self.site_count));
            Ok((BackEnd::Svf, self.run_svf(budget, svf::Control::NONE)?))
        };
        let fall_back =
            |cause: &str| steps.note(format!("using the built-in value flow, because {cause}"));
        match request.value_flow {
            ValueFlow::Builtin => {}
            ValueFlow::Svf => return with_svf(svf::Budget::generous(request.svf_time)),
            ValueFlow::Auto => {
                let brief = |()| with_svf(svf::Budget::brief(request.svf_time));
                match may_try_svf(self.site_count, request).and_then(brief) {
                    Ok(found) => {
                        steps.note("using SVF's value flow, because SVF is installed and fitted its budget".into());
                        return Ok(found);
                    }
                    Err(error) => fall_back(&error.cause),
                }
            }
        }
        steps.begin(format!("following values to {} sites", self.site_count));
        self.run_builtin(&extractor)
    }

    pub fn run_svf(&self, budget: svf::Budget, control: svf::Control) -> Result<Facts> {
        svf::run(&Installation::find()?, self.folder.path(), budget, control)?;
        Facts::read(self.folder.path())
    }

    fn run_builtin(&self, extractor: &Path) -> Result<(BackEnd, Facts)> {
        let output = helper(extractor).arg(self.folder.path()).output().cannot("run", extractor)?;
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
