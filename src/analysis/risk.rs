//! Runs the rules in `datalog/risk.rs`, which give each site its traits.

use super::{Facts, Trait, Traits, Variable};
use crate::program::SiteId;
use ascent::Dual;

#[path = "../../datalog/risk.rs"]
mod rules;

/// A value so many flows from the input, or more, is not near it.
const FAR: u32 = 8;

ascent::ascent! {
    struct Engine;
    include_source!(rules::risk);
}

/// By site.
pub(super) fn derive(facts: &Facts) -> Vec<Traits> {
    let mut engine = Engine::default();
    engine.source.extend(facts.sources.iter().map(|&source| (source,)));
    engine.flow.extend(&facts.flows);
    engine.memory.extend(&facts.memory);
    engine.index.extend(&facts.indices);
    engine.shows.extend(&facts.traits);
    engine.run();
    let mut traits = vec![Traits::default(); facts.sites.len()];
    for (site, found) in engine.has {
        traits[site.index()].add(found);
    }
    traits
}
