//! With the patch in `afl-patches`, AFL++ fuzzes the chosen seed as its own entry, so that it is
//! named as its mutants' source.

use crate::{error::notify, schedule::SeedId};

#[derive(Default)]
pub(super) struct Picker {
    is_patched: bool,
    /// The seed whose turn AFL++'s present entry is for.
    picked: Option<SeedId>,
    awaits_havoc: bool,
    last: Option<SeedId>,
}

impl Picker {
    pub fn pick(&mut self, seed: Option<SeedId>) -> Option<SeedId> {
        if !std::mem::replace(&mut self.is_patched, true) {
            notify("this AFL++ has the queue-pick patch, so Bayzzer picks its entries");
        }
        // AFL++ gives some entries up without a run, and would be handed the same one for ever.
        self.picked = seed.filter(|_| !self.awaits_havoc);
        self.awaits_havoc = self.picked.is_some();
        self.picked
    }

    pub fn began_havoc(&mut self) {
        self.awaits_havoc = false;
        self.last = self.picked.or(self.last);
    }

    /// The latest picked seed that AFL++ took as far as havoc.
    pub fn last(&self) -> Option<SeedId> {
        self.last
    }

    pub fn is_patched(&self) -> bool {
        self.is_patched
    }

    pub fn has_picked(&self) -> bool {
        self.picked.is_some()
    }

    /// Whether the seed may be substituted for AFL++'s present entry.
    pub fn allows(&self, seed: SeedId) -> bool {
        !self.is_patched || self.picked == Some(seed)
    }
}
