//! From value flow to facts, to derivations, to a Bayesian network; and the file that keeps them.

mod cache;
mod derivation;
mod evidence;
mod facts;
mod file;
mod model;
mod svf;
mod value_flow;

pub use cache::{Analysed, analysis_for, analyze};
pub use derivation::DerivationGraph;
pub use evidence::read_evidence;
pub use facts::{Facts, Variable};
pub use model::{Evidence, Model, Ranking, SiteNetwork};
pub use value_flow::{BackEnd, ValueFlow};

use crate::{
    error::Result,
    program::{Binary, Program, link},
    progress::Steps,
};
use serde::{Deserialize, Serialize};
use std::{ffi::OsString, path::PathBuf, time::Duration};

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub value_flow: ValueFlow,
    /// Replaces SVF's usual time limit.
    pub svf_time: Option<Duration>,
    /// Libraries that the program opens at run time.
    pub libraries: Vec<PathBuf>,
    pub emit_facts: Option<PathBuf>,
}

/// All that the plugin needs to know of a binary.
#[derive(Debug, Serialize, Deserialize)]
pub struct Analysis {
    /// The binary's, when it was analysed.
    pub fingerprint: u64,
    pub back_end: BackEnd,
    /// Libraries that the program opens at run time. Those in or below its folder are relative
    /// to that, so that the folder can be moved.
    opened: Vec<OsString>,
    pub program: Program,
    pub derivations: DerivationGraph,
}

impl Analysis {
    fn of(binary: &Binary, request: &Request) -> Result<Self> {
        let steps = Steps::start();
        steps.begin(format!("reading {} translation units", binary.units.len()));
        let linked = link(binary)?;
        let job = value_flow::Job::prepare(binary, &linked)?;
        let (back_end, mut facts) = job.run(request, &steps)?;
        if let Some(folder) = &request.emit_facts {
            job.copy_facts(folder)?;
        }

        steps.begin(format!("running Datalog on {} flows", facts.flows.len()));
        facts.order_sites(linked.program.sites().map(|(_, site)| site.name.to_string()).collect());
        Ok(Self {
            fingerprint: binary.fingerprint(),
            back_end,
            opened: Vec::new(),
            program: linked.program,
            derivations: DerivationGraph::derive(&facts),
        })
    }
}
