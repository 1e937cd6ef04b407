//! No targets at all, so that the campaign only explores: the control for having any.

use super::{Knowledge, Policy, SiteId, Targets};

pub struct Newest;

impl Policy for Newest {
    fn prioritize(
        &mut self,
        _: Vec<SiteId>,
        _: &Targets,
        _: &mut dyn Knowledge,
    ) -> Option<Vec<(SiteId, f64)>> {
        Some(Vec::new())
    }
}
