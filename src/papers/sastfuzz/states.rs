//! The SASTFuzz paper's Algorithms 1 and 2: which targets are active, paused or finished.

use serde::{Deserialize, Serialize};

/// When all targets are finished, those with at least this score start again.
const REACTIVATION_SCORE: f64 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Activity {
    Active,
    Paused,
    Finished,
    /// Finished for good, because a site on its lines was triggered.
    Triggered,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FlagState {
    pub activity: Activity,
    pub score: f64,
    /// Executions that ran it, since it was last activated anew.
    pub hits: u64,
    /// The length of its latest pause, in intervals; 0 once it is reached.
    pub pause: u32,
    pause_left: u32,
    covered: bool,
}

impl FlagState {
    pub fn new(score: f64) -> Self {
        Self { activity: Activity::Active, score, hits: 0, pause: 0, pause_left: 0, covered: false }
    }

    pub fn hit(&mut self, executions: u64) {
        self.hits += executions;
        self.covered = true;
    }

    pub fn is_open(&self) -> bool {
        matches!(self.activity, Activity::Active | Activity::Paused)
    }

    pub(super) fn activate(&mut self) {
        (self.activity, self.pause, self.pause_left) = (Activity::Active, 0, 0);
    }
}

/// Algorithm 2.
pub fn required_hits(executions: u64, score: f64, open_score: f64) -> u64 {
    ((executions as f64 * score / open_score).round() as u64).max(1)
}

/// Algorithm 1, at the end of an interval with so many executions.
pub fn end_interval(states: &mut [FlagState], executions: u64) {
    // An interval of exploration lies between finishing and starting again.
    if !states.iter().any(FlagState::is_open) {
        let is_due = |state: &&mut FlagState| {
            state.activity == Activity::Finished && state.score >= REACTIVATION_SCORE
        };
        states.iter_mut().filter(is_due).for_each(|state| *state = FlagState::new(state.score));
        return;
    }
    // Taken first, so that the order of the targets changes nothing.
    let open_score = states.iter().filter(|state| state.is_open()).map(|state| state.score).sum();
    for state in states.iter_mut().filter(|state| state.is_open()) {
        if state.hits >= required_hits(executions, state.score, open_score) {
            state.activity = Activity::Finished;
        } else if std::mem::take(&mut state.covered) {
            state.activate();
        } else if state.pause_left == 0 {
            state.pause += 1;
            (state.activity, state.pause_left) = (Activity::Paused, state.pause);
        } else {
            state.pause_left -= 1;
            if state.pause_left == 0 {
                state.activity = Activity::Active;
            }
        }
    }
}
