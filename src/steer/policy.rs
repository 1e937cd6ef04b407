//! What each site is worth: by the ranking, or by one of the rules that it is compared with.

use super::{Knowledge, Targets};
use crate::program::SiteId;
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum, Serialize, Deserialize)]
#[value(rename_all = "lower")]
#[serde(rename_all = "lowercase")]
pub enum Policy {
    /// The top quarter of the Bayesian ranking
    #[default]
    Bayes,
    /// The fifth of the sites that ran least often
    FishFuzz,
    /// The blocks that analysers flagged, by distance and without the ranking
    SastFuzz,
    /// A random quarter
    Random,
    /// No targets: only the newest, least-used seeds
    Newest,
}

impl Policy {
    /// Whether it chooses among the sites.
    pub fn has_targets(self) -> bool {
        !matches!(self, Self::Newest | Self::SastFuzz)
    }

    /// By site. None while inference is catching up.
    pub(super) fn weigh(
        self,
        targets: &Targets,
        knowledge: &mut dyn Knowledge,
        random: &mut fastrand::Rng,
    ) -> Option<Vec<f32>> {
        if self == Self::Bayes {
            return Some(knowledge.probabilities()?.into_iter().map(|each| each as f32).collect());
        }
        let sites = (0..targets.site_count() as u32).map(SiteId);
        let (mut reached, mut unreached): (Vec<_>, Vec<_>) = sites
            .filter(|&site| knowledge.evidence(site) != Some(true))
            .partition(|&site| targets.fastest_seed(site).is_some());
        let mut weights = vec![0.0; targets.site_count()];
        for sites in [&mut reached, &mut unreached] {
            random.shuffle(sites);
            if self == Self::FishFuzz {
                sites.sort_by_key(|&site| targets.executions(site));
            }
            let count = (sites.len() / if self == Self::FishFuzz { 5 } else { 4 }).max(1);
            sites.iter().take(count).for_each(|site| weights[site.index()] = 1.0);
        }
        Some(weights)
    }
}

impl fmt::Display for Policy {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}
