//! The odds that a site with given traits holds a fault, and the file that keeps them.

use super::{Trait, Traits};
use crate::{
    bayes::{self, Group},
    error::Result,
    files::Table,
};
use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, fmt, path::Path};

const VERSION: &str = "1";
const BASE: &str = "base";
/// A factor is between the inverse of this and this.
const LARGEST_FACTOR: f64 = 1e6;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<f64>")]
pub struct Weights {
    /// Logarithms: of each trait's factor, and last of the odds of a site without traits.
    logs: Vec<f64>,
}

/// As an analysis file has them. A trait that its release did not know has the factor 1.
impl From<Vec<f64>> for Weights {
    fn from(mut logs: Vec<f64>) -> Self {
        let base = logs.pop().unwrap_or_default();
        logs.resize(Trait::value_variants().len(), 0.0);
        logs.push(base);
        Self { logs }
    }
}

impl Default for Weights {
    fn default() -> Self {
        let text = include_str!("../../datalog/weights.tsv");
        Self::parse(&Table::of("datalog/weights.tsv".as_ref(), text.into()))
            .expect("the built-in weights are what `bayzzer fit` wrote")
    }
}

impl Weights {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&Table::read(path)?)
    }

    fn parse(table: &Table) -> Result<Self> {
        const REFIT: &str = "write the file with `bayzzer fit`";
        let base = Trait::value_variants().len();
        let (mut logs, mut has_version) = (vec![None; base + 1], false);
        for row in table.rows(["TRAIT", "FACTOR"]) {
            let (line, [name, value]) = row?;
            let position = match name {
                "version" if value == VERSION => {
                    has_version = true;
                    continue;
                }
                "version" => {
                    let cause = format!("version {value} is not one that this Bayzzer knows");
                    return Err(table.error(line, cause, "upgrade Bayzzer"));
                }
                BASE => base,
                _ => Trait::from_str(name, true)
                    .map_err(|_| table.error(line, format!("\"{name}\" is no trait"), REFIT))?
                    as usize,
            };
            let range = 1.0 / LARGEST_FACTOR..=LARGEST_FACTOR;
            let factor = value.parse().ok().filter(|factor| range.contains(factor));
            let factor: f64 = factor.ok_or_else(|| {
                let fix = "give a number from 0.000001 to 1000000, with a point for decimals";
                table.error(line, format!("\"{value}\" is no factor"), fix)
            })?;
            if logs[position].replace(factor.ln()).is_some() {
                return Err(table.error(line, format!("{name} is given twice"), "delete one"));
            }
        }
        if !has_version || logs[base].is_none() {
            return Err(table.error(1, format!("the row version or {BASE} is missing"), REFIT));
        }
        Ok(Self { logs: logs.into_iter().map(Option::unwrap_or_default).collect() })
    }

    /// Every factor is 1.
    pub fn neutral() -> Self {
        Self { logs: vec![0.0; Trait::value_variants().len() + 1] }
    }

    /// Each example is a site's traits, and whether it was triggered. With few, little changes.
    #[must_use]
    pub fn refit(&self, examples: impl Iterator<Item = (Traits, bool)>) -> Self {
        let mut groups: BTreeMap<Traits, Group> = BTreeMap::new();
        for (traits, is_triggered) in examples {
            let group = groups.entry(traits).or_insert_with(|| Group {
                features: traits.iter().map(|each| each as usize).collect(),
                ..Group::default()
            });
            group.size += 1.0;
            group.positives += f64::from(u8::from(is_triggered));
        }
        let groups: Vec<_> = groups.into_values().collect();
        Self { logs: bayes::fit(&groups, &self.logs) }
    }

    pub fn factor(&self, of: Trait) -> f64 {
        self.logs[of as usize].exp()
    }

    pub fn probability(&self, traits: Traits) -> f64 {
        let sum: f64 = traits.iter().map(|each| self.logs[each as usize]).sum();
        bayes::logistic(self.base() + sum)
    }

    fn base(&self) -> f64 {
        self.logs[self.logs.len() - 1]
    }
}

impl fmt::Display for Weights {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let bounded = |factor: f64| factor.clamp(1.0 / LARGEST_FACTOR, LARGEST_FACTOR);
        writeln!(out, "version\t{VERSION}\n{BASE}\t{:.6}", bounded(self.base().exp()))?;
        let mut traits = Trait::value_variants().iter();
        traits.try_for_each(|&each| writeln!(out, "{each}\t{:.6}", bounded(self.factor(each))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_weights_from_before_a_trait_keep_their_base_and_their_factors() {
        let (now, mut logs) = (Weights::default(), Weights::default().logs);
        logs.drain(Trait::Stale as usize..logs.len() - 1);
        let stored: Weights = postcard::from_bytes(&postcard::to_stdvec(&logs).unwrap()).unwrap();
        assert_eq!((stored.base(), stored.factor(Trait::Stale)), (now.base(), 1.0));
        assert_eq!(stored.factor(Trait::Fixed), now.factor(Trait::Fixed));
        assert_eq!(postcard::from_bytes(&postcard::to_stdvec(&now).unwrap()), Ok(now));
    }
}
