//! From value flow to facts, to derivations, to a Bayesian network; and the file that keeps them.

mod cache;
mod derivation;
mod effort;
mod evidence;
mod facts;
mod file;
mod model;
mod rules;
mod suspicion;
mod svf;
mod traits;
mod value_flow;
mod weights;

pub use cache::{Analysed, analysis_for, analyze};
pub use derivation::{DerivationGraph, FlowPath};
pub use effort::Effort;
pub use evidence::read_evidence;
pub use facts::{Facts, Variable};
pub use model::{Evidence, LiveNetwork, Model, Ranking, SiteNetwork};
pub use rules::Rules;
pub use suspicion::Suspicion;
pub use traits::{Trait, Traits};
pub use value_flow::{BackEnd, ValueFlow};
pub use weights::Weights;

use crate::{
    error::Result,
    findings::{Findings, Placement},
    program::{Binary, Program, link},
    progress::Steps,
};
use serde::{Deserialize, Serialize};
use std::{ffi::OsString, path::PathBuf, time::Duration};
use xxhash_rust::xxh64::xxh64;

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub value_flow: ValueFlow,
    /// Replaces SVF's usual time limit.
    pub svf_time: Option<Duration>,
    /// Libraries that the program opens at run time.
    pub libraries: Vec<PathBuf>,
    pub emit_facts: Option<PathBuf>,
    /// They replace those of an earlier analysis.
    pub findings: Option<Findings>,
    pub rules: Rules,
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
    pub placement: Placement,
    pub suspicions: Vec<Suspicion>,
    /// Those of the request, so that a campaign's copy says how it ranked.
    pub rules: Rules,
}

impl Analysis {
    /// The `earlier` findings are used if the request has none.
    fn of(binary: &Binary, request: &Request, earlier: Findings) -> Result<Self> {
        let steps = Steps::start();
        steps.begin(format!("reading {} translation units", binary.units.len()));
        let linked = link(binary)?;
        let placement =
            Placement::new(request.findings.clone().unwrap_or(earlier), &linked.program);
        match placement.check() {
            Err(error) if request.findings.is_some() => return Err(error),
            Err(error) => steps.note(error.to_string()),
            Ok(()) => {}
        }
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
            derivations: DerivationGraph::derive(&facts),
            suspicions: suspicion::derive(&placement.flags, &linked.program.flow),
            placement,
            rules: request.rules.clone(),
            program: linked.program,
        })
    }

    /// What evidence is kept under: one key for each site, then one for each flagged block. A key
    /// lasts from build to build until its code is edited. Those of sites are even.
    pub fn keys(&self) -> Vec<u64> {
        let sites =
            self.program.sites().map(|(_, site)| (site.name.0 ^ u64::from(site.shape) << 1) & !1);
        let flags = self.placement.flags.iter().map(|flag| {
            let name = crate::files::base_name(self.program.lines.path(flag.file));
            xxh64(name.as_bytes(), flag.line.into()) | 1
        });
        sites.chain(flags).collect()
    }
}
