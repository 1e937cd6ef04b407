//! From value flow to facts, to derivations, to a Bayesian network; and the file that keeps them.

mod cache;
mod derivation;
mod effort;
mod evidence;
mod facts;
mod file;
mod model;
mod pending;
mod risk;
mod rules;
mod suspicion;
mod svf;
mod traits;
mod value_flow;
mod weights;

pub use cache::{Analysed, analyze, stored_libraries};
pub(crate) use cache::{analysis_for, stored_analysis};
pub use derivation::DerivationGraph;
pub use effort::Effort;
pub(crate) use evidence::read_evidence;
pub use facts::{Facts, Variable};
pub use model::{Evidence, LiveNetwork, Model, Ranking, SiteNetwork};
pub use pending::aim;
pub(crate) use pending::{PendingSvf, analysis_at_once};
pub use rules::Rules;
pub(crate) use suspicion::Suspicion;
pub(crate) use traits::{Trait, Traits};
pub use value_flow::{BackEnd, ValueFlow};
pub use weights::Weights;

use crate::{
    error::Result,
    findings::{Findings, Placement},
    program::{Binary, Program, link},
    progress::Steps,
};
use serde::{Deserialize, Serialize};
use std::{collections::HashMap, ffi::OsString, path::PathBuf, time::Duration};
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
    /// They may all be in other programs, so none need be placed in this one.
    pub may_miss: bool,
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
            Err(_) if request.may_miss => {}
            Err(error) if request.findings.is_some() => return Err(error),
            Err(error) => steps.note(error.to_string()),
            Ok(()) => {}
        }
        if let Err(error) = placement.check_is_built(&linked.program) {
            steps.note(error.to_string());
        }
        let job = value_flow::Job::prepare(binary, &linked)?;
        let (back_end, facts) = job.run(request, &steps)?;
        if let Some(folder) = &request.emit_facts {
            job.copy_facts(folder)?;
        }

        steps.begin(format!("running Datalog on {} flows", facts.flows.len()));
        Ok(Self {
            fingerprint: binary.fingerprint(),
            back_end,
            opened: Vec::new(),
            derivations: derive(facts, &linked.program),
            suspicions: suspicion::derive(&placement.flags, &linked.program.flow),
            placement,
            rules: request.rules.clone(),
            program: linked.program,
        })
    }

    /// What evidence is kept under: one key for each site, then one for each flagged block. A key
    /// lasts from build to build until its code is edited.
    pub fn keys(&self) -> Vec<u64> {
        let sites =
            self.program.sites().map(|(_, site)| (site.name.0 ^ u64::from(site.shape) << 1) & !1);
        sites.chain(self.flag_keys().map(|(key, _)| key)).collect()
    }

    pub(crate) fn is_key_of_site(key: u64) -> bool {
        key.is_multiple_of(2)
    }

    /// Each flagged block's key, and the one that it has in files of the first release. That went
    /// by the file's base name, even where several files have it.
    pub(crate) fn flag_keys(&self) -> impl Iterator<Item = (u64, u64)> {
        let mut names = HashMap::new();
        self.placement.flags.iter().map(move |flag| {
            let lines = &self.program.lines;
            let name = *names.entry(flag.file).or_insert_with(|| lines.shortest_name(flag.file));
            let key = |name: &str| xxh64(name.as_bytes(), flag.line.into()) | 1;
            (key(name), key(crate::files::base_name(name)))
        })
    }
}

fn derive(mut facts: Facts, program: &Program) -> DerivationGraph {
    facts.order_sites(program.sites().map(|(_, site)| site.name.to_string()).collect());
    DerivationGraph::derive(&facts)
}
