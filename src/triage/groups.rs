//! Decides which inputs have the same fault.

use super::{Diagnosis, Frame, diagnosis::Raw};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
#[non_exhaustive]
pub enum GroupBy {
    /// The kind, the line and its nearest callers
    #[default]
    Stack,
    /// The kind and the line alone
    Site,
}

pub(crate) struct Group {
    /// That of its first input, which speaks for it.
    pub diagnosis: Diagnosis,
    /// One for each way in which the sanitizer showed it. An earlier report may have any.
    pub(super) variants: BTreeMap<Raw, Diagnosis>,
}

pub(crate) struct Groups {
    group_by: GroupBy,
    pub all: Vec<Group>,
}

impl Diagnosis {
    pub(super) fn is_same_fault(&self, other: &Self, group_by: GroupBy) -> bool {
        let paths = self.call_path.as_ref().zip(other.call_path.as_ref());
        let is_same = |ours: &Frame, theirs: &Frame| ours.to_string() == theirs.to_string();
        self.category == other.category
            && self.sort == other.sort
            && !self.marks.is_disjoint(&other.marks)
            && (group_by == GroupBy::Site
                || paths.is_none_or(|(ours, theirs)| ours.has_callers_of(theirs, is_same)))
    }
}

impl Groups {
    pub fn new(group_by: GroupBy) -> Self {
        Self { group_by, all: Vec::new() }
    }

    /// Says whether it is a new fault.
    pub fn add(&mut self, mut diagnosis: Diagnosis) -> bool {
        diagnosis.fault.count = 1;
        let variants = [(diagnosis.raw.clone(), diagnosis.clone())].into();
        let group = Group { diagnosis, variants };
        let group_by = self.group_by;
        let is_same =
            |left: &Group, right: &Group| left.diagnosis.is_same_fault(&right.diagnosis, group_by);
        let Some(first) = self.all.iter().position(|each| is_same(each, &group)) else {
            self.all.push(group);
            return true;
        };
        self.all[first].absorb(group);
        // It may have shown that two recursions, or two parts of a loop, are one.
        while let Some(later) =
            self.all[first + 1..].iter().position(|each| is_same(each, &self.all[first]))
        {
            let other = self.all.remove(first + 1 + later);
            self.all[first].absorb(other);
        }
        false
    }
}

impl Group {
    fn absorb(&mut self, Self { diagnosis: other, variants }: Self) {
        let own = &mut self.diagnosis;
        own.fault.count += other.fault.count;
        own.fault.seconds = earlier(own.fault.seconds, other.fault.seconds);
        if !other.marks.is_subset(&own.marks) {
            own.spots.extend(other.spots);
        }
        own.marks.extend(other.marks);
        own.call_path = own.call_path.take().or(other.call_path);
        self.variants.extend(variants);
    }
}

pub(super) fn earlier(left: Option<f64>, right: Option<f64>) -> Option<f64> {
    left.into_iter().chain(right).reduce(f64::min)
}
