//! Makes a steered seed's mutant by the tactic that is due, with AFL++'s operators or in their place.

use crate::{
    mutate::{Tactic, Tactics, difference, replace},
    schedule::{Mechanism, Mechanisms, SeedId},
};
use std::{collections::HashMap, ops::Range};

pub(super) struct Mutator {
    pub tactics: Tactics,
    mechanisms: Mechanisms,
    /// The bytes in which each seed differs from its parent, and which so made it new.
    foci: HashMap<SeedId, Range<usize>>,
    tactic: Tactic,
    /// The seed, and then its mutant.
    input: Vec<u8>,
    window: Range<usize>,
    /// The window takes what it holds after so many more of AFL++'s operators.
    operators_left: u32,
}

impl Mutator {
    pub fn new(mechanisms: Mechanisms, random: fastrand::Rng) -> Self {
        Self {
            tactics: Tactics::new(mechanisms.has(Mechanism::Boundaries), random),
            mechanisms,
            foci: HashMap::new(),
            tactic: Tactic::Havoc,
            input: Vec::new(),
            window: 0..0,
            operators_left: 0,
        }
    }

    pub fn is_focused(&self) -> bool {
        self.mechanisms.has(Mechanism::Tactics) && self.mechanisms.has(Mechanism::Focus)
    }

    pub fn note_descent(&mut self, seed: SeedId, parent: &[u8], content: &[u8]) {
        self.foci.insert(seed, difference(parent, content));
    }

    /// Returns the bytes that AFL++'s operators are to work on, if they are needed.
    pub fn begin<'a>(&mut self, seed: SeedId, content: &'a [u8]) -> Option<&'a [u8]> {
        let has_tactics = self.mechanisms.has(Mechanism::Tactics);
        self.tactic = if has_tactics { self.tactics.next() } else { Tactic::Havoc };
        self.operators_left = 0;
        if self.tactic == Tactic::Havoc {
            return Some(content);
        }
        self.input.clear();
        self.input.extend(content);
        let focus = self.foci.get(&seed).cloned();
        if self.tactic == Tactic::Window {
            (self.window, self.operators_left) = self.tactics.window(content.len(), focus);
            return Some(&content[self.window.clone()]);
        }
        self.tactics.edit(self.tactic, &mut self.input, focus);
        None
    }

    /// AFL++ has applied one operator, and will apply another.
    pub fn after_operator(&mut self, buffer: &[u8]) {
        if self.operators_left == 1 {
            replace(&mut self.input, self.window.clone(), buffer);
        }
        self.operators_left = self.operators_left.saturating_sub(1);
    }

    /// AFL++ has applied its last operator. Unless the tactic is havoc, [`Self::input`] is to run.
    pub fn finish(&mut self, buffer: &[u8]) -> Tactic {
        self.operators_left = self.operators_left.min(1);
        self.after_operator(buffer);
        self.tactic
    }

    pub fn input(&self) -> &[u8] {
        &self.input
    }
}
