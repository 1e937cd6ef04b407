//! How time is divided between AFL++'s own work, exploration and exploitation.

use super::{Find, Stage, Yields};
use serde::{Deserialize, Serialize};
use std::{fmt, time::Duration};

/// Yields move a share's odds, or a stage's length, by at most this factor.
const MOST_TILT: f64 = 64.0;
pub(super) const MOST_STAGE_TILT: f64 = 2.0;

/// Who chose an execution's seed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Spender {
    #[default]
    Afl,
    Exploration,
    Exploitation,
}

impl fmt::Display for Spender {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl From<Stage> for Spender {
    fn from(stage: Stage) -> Self {
        if stage == Stage::Exploit { Self::Exploitation } else { Self::Exploration }
    }
}

#[derive(Debug)]
pub(super) struct Shares {
    follows_yields: bool,
    yields: Yields<3>,
    merits: [f64; 3],
    /// The time that AFL++ has had beyond its share, in seconds; or short of it.
    own_lead: f64,
    own_time: f64,
    keeps_lead: bool,
}

impl Shares {
    pub fn new(follows_yields: bool) -> Self {
        let (yields, merits) = (Yields::default(), [1.0; 3]);
        Self { follows_yields, yields, merits, own_lead: 0.0, own_time: 0.0, keeps_lead: false }
    }

    pub fn begin_stage(&mut self) {
        if !self.keeps_lead {
            (self.own_lead, self.own_time) = (0.0, 0.0);
        }
    }

    /// For an AFL++ that takes its share in whole entries, which may outlast a stage.
    pub fn keep_lead(&mut self) {
        self.keeps_lead = true;
    }

    pub fn spend(&mut self, spender: Spender, time: Duration) {
        if self.follows_yields
            && let Some(merits) = self.yields.spend(spender as usize, time)
        {
            self.merits = merits;
        }
    }

    pub fn credit(&mut self, spender: Spender, find: Find) {
        self.yields.credit(spender as usize, find);
    }

    /// Counts time in which the plugin had a seed to offer. With equal yields, AFL++ keeps one
    /// part in `usual`, so that its own culling and splicing go on.
    pub fn divide(&mut self, stage: Stage, usual: u32, is_steered: bool, time: Duration) {
        let tilt = (self.merit(Spender::Afl) / self.merit(stage.into())).powi(2);
        let odds = tilt.clamp(1.0 / MOST_TILT, MOST_TILT) / f64::from(usual - 1);
        let own = if is_steered { 0.0 } else { time.as_secs_f64() };
        self.own_time += own;
        self.own_lead += own - time.as_secs_f64() * odds / (1.0 + odds);
    }

    pub fn is_own_due(&self) -> bool {
        self.own_lead < 0.0
    }

    /// AFL++ has had twice its share.
    pub fn is_own_far_ahead(&self) -> bool {
        2.0 * self.own_lead > self.own_time
    }

    /// What exploitation's lengths are multiplied by, and exploration's divided by.
    pub fn stage_tilt(&self) -> f64 {
        let exploring = self.merit(Spender::Afl).max(self.merit(Spender::Exploration));
        let tilt = self.merit(Spender::Exploitation) / exploring;
        tilt.clamp(1.0 / MOST_STAGE_TILT, MOST_STAGE_TILT)
    }

    fn merit(&self, spender: Spender) -> f64 {
        self.merits[spender as usize]
    }
}
