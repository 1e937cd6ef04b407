//! What makes a site likelier or less likely to hold a fault.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use std::fmt;

/// `docs/how-it-works.md` says what each means. Analysis files hold them by number.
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
    Stale,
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
    pub(super) fn add(&mut self, found: Trait) {
        self.0 |= 1 << found as u32;
    }

    pub(crate) fn has(self, wanted: Trait) -> bool {
        self.0 >> wanted as u32 & 1 == 1
    }

    pub fn iter(self) -> impl Iterator<Item = Trait> {
        Trait::value_variants().iter().copied().filter(move |&each| self.has(each))
    }
}
