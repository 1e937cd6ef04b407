//! Runs the rules in `datalog/findings.rs`.

use crate::{
    findings::{Flag, FlagId},
    program::{BlockId, ControlFlow, SiteId},
};
use serde::{Deserialize, Serialize};

#[path = "../../datalog/findings.rs"]
mod rules;

ascent::ascent! {
    struct Engine;
    include_source!(rules::findings);
}

/// One rule instance by which a flagged block raises a site.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Suspicion {
    pub site: SiteId,
    pub flag: FlagId,
    /// The site is on a flagged line, and not only near one.
    pub is_direct: bool,
    pub score: f64,
}

/// Sorted by site.
pub(super) fn derive(flags: &[Flag], flow: &ControlFlow) -> Vec<Suspicion> {
    if flags.is_empty() {
        return Vec::new();
    }
    let mut engine = Engine::default();
    for (id, flag) in (0..).map(FlagId).zip(flags) {
        engine.flagged.extend(flag.blocks.iter().map(|&block| (id, block)));
        engine.on_flagged_line.extend(flag.sites.iter().map(|&site| (id, site)));
    }
    for (id, block) in (0..).map(BlockId).zip(&flow.blocks) {
        engine.holds.extend(block.sites.iter().map(|&site| (id, site)));
        let entries = block.calls.iter().flat_map(|callee| &flow.callees[callee.index()].entries);
        engine.leads_to.extend(block.next.iter().chain(entries).map(|&next| (id, next)));
    }
    engine.run();
    let instances = |pairs: Vec<(FlagId, SiteId)>, is_direct| {
        let instance = move |(flag, site): (FlagId, SiteId)| Suspicion {
            site,
            flag,
            is_direct,
            score: flags[flag.index()].score,
        };
        pairs.into_iter().map(instance)
    };
    let mut found: Vec<_> =
        instances(engine.reported, true).chain(instances(engine.suspected, false)).collect();
    found.sort_unstable_by_key(|each| (each.site, each.flag));
    found
}
