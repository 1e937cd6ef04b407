//! Runs the rules in `datalog/risk.rs`, which give each site its traits.

use super::{Facts, Variable};
use crate::program::SiteId;
use ascent::Dual;
use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use std::fmt;

#[path = "../../datalog/risk.rs"]
mod rules;

/// A value so many flows from the input, or more, is not near it.
const FAR: u32 = 8;

ascent::ascent! {
    struct Engine;
    include_source!(rules::risk);
}

/// `docs/model.md` says what each means. Analysis files hold them by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trait {
    Store,
    Byte,
    MovesPointer,
    Call,
    Release,
    VariableLength,
    InLoop,
    Indexed,
    Cursor,
    Backwards,
    Field,
    Stack,
    Global,
    Parameter,
    Returned,
    Merged,
    FromElement,
    NullChecked,
    Repeated,
    Compared,
    Signed,
    Narrow,
    Counter,
    Computed,
    FromInput,
    IndexFromInput,
    NearInput,
    Unguarded,
    Fixed,
}

impl fmt::Display for Trait {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct Traits(u64);

impl Traits {
    pub fn iter(self) -> impl Iterator<Item = Trait> {
        Trait::value_variants().iter().copied().filter(move |&each| self.0 >> each as u32 & 1 == 1)
    }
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
        traits[site.index()].0 |= 1 << found as u32;
    }
    traits
}
