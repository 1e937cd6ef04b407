//! Makes a job's mutants: aimed or solved for its objective where there is a way to, and else by the
//! harness's own mutator or the tactic that is due, with the fuzzer's operators or in their place.

use super::{
    aimer::{Aimed, Aimer},
    harness::Harness,
    keywords::Keywords,
    solver::Solver,
    turner::Turner,
};
use crate::{
    mutate::{Tactic, Tactics, difference, replace},
    schedule::{Job, Mechanism, Mechanisms, Objective, SeedId},
};
use std::{collections::HashMap, ops::Range};

/// How the mutant under way is made.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Method {
    Tactic(Tactic),
    Aimed(Aimed),
    Solved,
    /// By the harness's own mutator.
    Harness,
    /// The seed as it is.
    Unchanged,
}

pub(super) struct Mutator {
    pub tactics: Tactics,
    pub aimer: Aimer,
    pub solver: Solver,
    pub turner: Turner,
    pub keywords: Keywords,
    pub harness: Option<Harness>,
    pub may_edit: bool,
    mechanisms: Mechanisms,
    /// The bytes in which each seed differs from its parent, and which so made it new.
    foci: HashMap<SeedId, Range<usize>>,
    method: Method,
    /// The seed, and then its mutant.
    input: Vec<u8>,
    window: Range<usize>,
    /// The window takes what it holds after so many more of the fuzzer's operators.
    operators_left: u32,
}

impl Mutator {
    pub fn new(mechanisms: Mechanisms, may_edit: bool, mut random: fastrand::Rng) -> Self {
        Self {
            tactics: Tactics::new(mechanisms.has(Mechanism::Boundaries), random.fork()),
            solver: Solver::new(mechanisms, random.fork()),
            turner: Turner::new(random.fork()),
            keywords: Keywords::new(random.fork()),
            aimer: Aimer::new(random),
            harness: None,
            may_edit,
            mechanisms,
            foci: HashMap::new(),
            method: Method::Tactic(Tactic::Havoc),
            input: Vec::new(),
            window: 0..0,
            operators_left: 0,
        }
    }

    pub fn is_focused(&self) -> bool {
        self.has_tactics() && self.mechanisms.has(Mechanism::Focus)
    }

    pub fn note_descent(&mut self, seed: SeedId, parent: &[u8], content: &[u8]) {
        self.foci.insert(seed, difference(parent, content));
    }

    pub fn forget(&mut self, seed: SeedId) {
        self.foci.remove(&seed);
    }

    /// Returns the bytes that the fuzzer's operators are to work on, if they are needed.
    pub fn begin<'a>(&mut self, job: &Job, content: &'a [u8]) -> Option<&'a [u8]> {
        self.operators_left = 0;
        if let Some(method) = self.pursue(job, content) {
            self.method = method;
            return None;
        }
        if let Some(harness) = &mut self.harness
            && harness.write(content, &mut self.input, &mut self.tactics)
        {
            self.method = Method::Harness;
            return None;
        }
        let tactic = if self.has_tactics() { self.tactics.next() } else { Tactic::Havoc };
        self.method = Method::Tactic(tactic);
        if tactic == Tactic::Havoc {
            return Some(content);
        }
        self.input.clear();
        self.input.extend(content);
        let focus = self.foci.get(&job.seed).cloned();
        if tactic == Tactic::Window {
            (self.window, self.operators_left) = self.tactics.window(content.len(), focus);
            return Some(&content[self.window.clone()]);
        }
        self.tactics.edit(tactic, &mut self.input, focus);
        None
    }

    /// The fuzzer has applied one operator, and will apply another.
    pub fn after_operator(&mut self, buffer: &[u8]) {
        if self.operators_left == 1 {
            replace(&mut self.input, self.window.clone(), buffer);
        }
        self.operators_left = self.operators_left.saturating_sub(1);
    }

    /// The fuzzer has applied its last operator. Returns what is to run in place of its buffer.
    pub fn finish(&mut self, buffer: &[u8]) -> (Method, Option<&[u8]>) {
        self.operators_left = self.operators_left.min(1);
        self.after_operator(buffer);
        let edited = match self.method {
            Method::Tactic(Tactic::Havoc) => None,
            Method::Aimed(_) => Some(self.aimer.input()),
            _ => Some(&self.input[..]),
        };
        (self.method, edited)
    }

    /// Makes the mutant, if the job's objective has a way of its own.
    fn pursue(&mut self, job: &Job, content: &[u8]) -> Option<Method> {
        match &job.objective {
            _ if !self.may_edit => None,
            Objective::Turn(branches) => {
                self.aimer.aim(job.seed, content, branches).map(Method::Aimed)
            }
            Objective::Scout(_) if self.keywords.write(job.seed, &mut self.input) => {
                Some(Method::Solved)
            }
            Objective::Survey | Objective::Scout(_) => {
                content.clone_into(&mut self.input);
                Some(Method::Unchanged)
            }
            &Objective::Close(bound) => self
                .solver
                .write(bound, job.seed, content, &mut self.input)
                .then_some(Method::Solved),
            &Objective::Take(exit) => self
                .turner
                .write(exit, job.seed, content, &mut self.input)
                .then_some(Method::Solved),
            Objective::Cover | Objective::Trigger | Objective::Spread => None,
        }
    }

    fn has_tactics(&self) -> bool {
        self.may_edit && self.mechanisms.has(Mechanism::Tactics)
    }
}
