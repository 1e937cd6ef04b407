//! What became of each analyser.

use super::Analyser;
use crate::error::printable;
use serde::Serialize;
use std::{collections::BTreeSet, fmt};

/// The text names this many of the files that a tool skipped; the JSON names all.
const NAMED_FILES: usize = 3;

#[derive(Debug, Serialize)]
pub struct Summary {
    pub folder: String,
    /// None if the compiler's options were guessed.
    pub database: Option<String>,
    pub units: usize,
    pub tools: Vec<ToolSummary>,
}

#[derive(Debug, Serialize)]
pub struct ToolSummary {
    pub tool: &'static str,
    #[serde(flatten)]
    pub outcome: Outcome,
    pub seconds: Option<f64>,
    pub log: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(tag = "outcome", rename_all = "lowercase")]
pub enum Outcome {
    /// `skipped` are the sources that it could not compile or parse.
    Finished {
        file: String,
        findings: usize,
        skipped: BTreeSet<String>,
    },
    Failed {
        cause: String,
    },
    Missing {
        install: &'static str,
    },
}

impl Summary {
    pub fn has_results(&self) -> bool {
        self.tools.iter().any(|tool| matches!(tool.outcome, Outcome::Finished { .. }))
    }
}

impl ToolSummary {
    pub(super) fn missing(analyser: &Analyser) -> Self {
        let outcome = Outcome::Missing { install: analyser.install };
        Self { tool: analyser.name, outcome, seconds: None, log: None }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Finished { findings: 1, .. } => write!(out, "1 finding"),
            Self::Finished { findings, .. } => write!(out, "{findings} findings"),
            Self::Failed { cause } => write!(out, "failed: {cause}"),
            Self::Missing { install } => write!(out, "not installed ({install})"),
        }
    }
}

impl fmt::Display for ToolSummary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let log = printable(self.log.as_deref().unwrap_or_default());
        write!(out, "{:<12}{}", self.tool, self.outcome)?;
        match &self.outcome {
            Outcome::Finished { skipped, .. } => {
                write!(out, " in {:.1} s", self.seconds.unwrap_or_default())?;
                if !skipped.is_empty() {
                    let names = skipped.iter().map(|path| crate::files::base_name(path));
                    let mut names = Vec::from_iter(names.take(NAMED_FILES)).join(", ");
                    if skipped.len() > NAMED_FILES {
                        names += &format!(" and {} more", skipped.len() - NAMED_FILES);
                    }
                    write!(out, "\n{:<12}could not parse {}; see {log}", "", printable(&names))?;
                }
                Ok(())
            }
            Outcome::Failed { .. } => write!(out, "\n{:<12}see {log}", ""),
            Outcome::Missing { .. } => Ok(()),
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let units = format!("{} unit{}", self.units, if self.units == 1 { "" } else { "s" });
        match &self.database {
            Some(database) => writeln!(out, "{units} from {}", printable(database))?,
            None => {
                writeln!(out, "{units}, with guessed options: there is no compile_commands.json")?
            }
        }
        self.tools.iter().try_for_each(|tool| writeln!(out, "{tool}"))?;
        if self.has_results() {
            let folder = shlex::try_quote(&self.folder).unwrap_or_default();
            writeln!(out, "next: bayzzer analyze BINARY --findings {}", printable(&folder))?;
        }
        Ok(())
    }
}
