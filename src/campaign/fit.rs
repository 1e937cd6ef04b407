//! Fits the traits' weights to what some campaigns reached and triggered.

use super::{CampaignView, Campaigns};
use crate::{
    analysis::{Traits, Weights},
    error::{Error, Result},
};
use std::{collections::HashMap, path::PathBuf};

pub struct Fit {
    pub weights: Weights,
    pub reached: usize,
    pub triggered: usize,
}

impl Fit {
    /// A site that is in several campaigns counts once, and as triggered if it is in any.
    pub fn of(campaigns: &[PathBuf], start: &Weights) -> Result<Self> {
        let mut examples: HashMap<(u64, Traits), bool> = HashMap::new();
        Campaigns::at(campaigns)?.visit(CampaignView::unranked, |view| {
            let CampaignView { analysis, sites, .. } = view;
            let described = analysis.keys().into_iter().zip(analysis.derivations.traits);
            for (key, site) in described.zip(sites).filter(|(_, site)| site.reached) {
                *examples.entry(key).or_default() |= site.triggered;
            }
            Ok(())
        })?;
        let triggered = examples.values().filter(|&&is_triggered| is_triggered).count();
        if triggered == 0 {
            return Err(Error::new(
                "no site was triggered, so there is nothing to fit the weights to",
                "name campaigns that found faults; `bayzzer status` lists them",
            ));
        }
        let labelled = examples.iter().map(|(&(_, traits), &is_triggered)| (traits, is_triggered));
        Ok(Self { weights: start.refit(labelled), reached: examples.len(), triggered })
    }
}
