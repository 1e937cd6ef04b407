//! AFL++'s kind of coverage: an edge, and roughly how often it was taken.

use crate::layout::{CLASS_BITS, MOST_EDGES};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Feature(u32);

impl Feature {
    /// `class` is from 0, for once, to 7, for 128 times or more.
    pub fn new(edge: u32, class: u8) -> Self {
        Self::from_bits(edge << CLASS_BITS | u32::from(class))
    }

    /// As the worker lists them. The program may have written anything.
    pub fn from_bits(bits: u32) -> Self {
        Self(bits % (MOST_EDGES << CLASS_BITS))
    }

    pub fn edge(self) -> usize {
        (self.0 >> CLASS_BITS) as usize
    }

    fn bit(self) -> u8 {
        1 << (self.0 % (1 << CLASS_BITS))
    }
}

#[derive(Debug, Default)]
pub(super) struct FeatureSet(Vec<u8>);

impl FeatureSet {
    pub fn has(&self, feature: Feature) -> bool {
        self.classes(feature) & feature.bit() != 0
    }

    pub fn has_edge(&self, feature: Feature) -> bool {
        self.classes(feature) != 0
    }

    pub fn lacking(&self, features: &[Feature]) -> Vec<Feature> {
        features.iter().copied().filter(|&feature| !self.has(feature)).collect()
    }

    /// Says whether any edge was new.
    pub fn add(&mut self, features: &[Feature]) -> bool {
        let mut has_new_edge = false;
        for &feature in features {
            if self.0.len() <= feature.edge() {
                self.0.resize(feature.edge() + 1, 0);
            }
            has_new_edge |= !self.has_edge(feature);
            self.0[feature.edge()] |= feature.bit();
        }
        has_new_edge
    }

    fn classes(&self, feature: Feature) -> u8 {
        self.0.get(feature.edge()).copied().unwrap_or(0)
    }
}
