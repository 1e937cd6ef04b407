//! What all instances of a campaign know together, as one engine sees it.

use crate::{analysis::Evidence, program::SiteId};
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SiteEvent {
    Reached,
    Triggered,
    /// About so many more executions reached it.
    Ran {
        executions: u64,
    },
    /// Its budget was spent on so many mutants. If `failed`, that is negative evidence.
    Tried {
        mutants: u32,
        failed: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Team {
    /// This instance included.
    pub size: u32,
    /// Some are on other machines, where claims do not reach.
    pub is_spread: bool,
}

/// No method may wait. Numbers after the last site's stand for the flagged blocks, in order. The
/// defaults suit an instance that is alone.
pub trait Knowledge {
    fn evidence(&self, site: SiteId) -> Evidence;

    /// How often its budget was spent.
    fn attempts(&self, site: SiteId) -> u32;

    fn learn(&mut self, site: SiteId, event: SiteEvent);

    /// Algorithm 5: drops all negative evidence.
    fn clear_failures(&mut self);

    /// Starts inference, if this instance has changed the evidence.
    fn update(&mut self);

    /// Each site's probability, once inference has caught up with the last update.
    fn probabilities(&mut self) -> Option<Vec<f64>>;

    /// Those whose pointer may outlive its object, in order. They may become known later, once.
    fn stale_sites(&self) -> &[SiteId] {
        &[]
    }

    /// Whether the user trusts the findings with all the time.
    fn puts_findings_first(&self) -> bool {
        false
    }

    fn team(&self) -> Team {
        Team { size: 1, is_spread: false }
    }

    /// Whether another instance is working on the site.
    fn is_claimed(&self, _site: SiteId) -> bool {
        false
    }

    /// Says whether the site was free. The claim lapses by itself, in case this instance dies.
    fn claim(&mut self, _site: SiteId, _lease: Duration) -> bool {
        true
    }

    fn release(&mut self, _site: SiteId) {}
}
