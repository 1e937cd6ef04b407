//! How near the sites that have not been triggered have come to a fault.

use crate::{
    campaign::CampaignView,
    program::{Edge, Region, SiteId},
    store::{ClosestInput, SiteWork},
};
use indicatif::HumanCount;
use serde::Serialize;
use std::collections::{HashMap, HashSet};

/// A list for review holds no more.
const MOST_LISTED: usize = 50;

#[derive(Clone, Serialize)]
pub struct NearMiss {
    #[serde(skip)]
    pub(super) site: SiteId,
    pub(super) file: String,
    pub(super) line: u32,
    pub(super) function: String,
    /// The bytes between the access and the edge.
    room: u32,
    edge: Edge,
    /// Of the object.
    size: Option<u32>,
    region: Region,
    /// Those four, in words.
    pub(super) description: String,
    pub(super) input: String,
    #[serde(skip)]
    varies: bool,
}

impl NearMiss {
    /// Those worth a review: one for each untriggered line whose room depends on the input, the likeliest
    /// and nearest first.
    pub fn list(view: &CampaignView) -> Vec<Self> {
        let mut misses = Self::all(view);
        let probability = |miss: &Self| view.ranking.probabilities.get(miss.site.index());
        let worth = |miss: &Self| probability(miss).unwrap_or(&1.0) / (1.0 + f64::from(miss.room));
        misses.retain(|miss| miss.varies && !miss.is_usual());
        misses.sort_by(|left, right| worth(right).total_cmp(&worth(left)));
        let sites = view.analysis.program.sites().zip(&view.sites);
        let triggered = sites.filter(|(_, progress)| progress.triggered);
        let mut lines: HashSet<_> =
            triggered.map(|((_, site), _)| (site.file.to_owned(), site.line)).collect();
        misses.retain(|miss| lines.insert((miss.file.clone(), miss.line)));
        misses.truncate(MOST_LISTED);
        misses
    }

    /// Of several campaigns' lists, in each of which a line is once.
    pub(super) fn merged(mut misses: Vec<Self>) -> Vec<Self> {
        let mut least = HashMap::new();
        for miss in &misses {
            let room = least.entry((miss.file.clone(), miss.line)).or_insert(miss.room);
            *room = miss.room.min(*room);
        }
        misses.retain(|miss| {
            let line = (miss.file.clone(), miss.line);
            least.get(&line) == Some(&miss.room) && least.remove(&line).is_some()
        });
        if misses.len() > MOST_LISTED {
            misses.sort_by_key(|miss| miss.room);
            misses.truncate(MOST_LISTED);
        }
        misses
    }

    /// For every bound that has been worked on, the nearest first.
    pub(super) fn all(view: &CampaignView) -> Vec<Self> {
        let mut misses = Vec::new();
        for instance in &view.instances {
            let work = SiteWork::of(&instance.folder, view.analysis.fingerprint);
            for ClosestInput { bound, headroom, varies, path } in work.closest {
                let input = instance.folder.path().join(path);
                if view.sites.get(bound.site.index()).is_none_or(|site| site.triggered) {
                    continue;
                }
                let site = view.analysis.program.site(bound.site);
                misses.push(Self {
                    site: bound.site,
                    file: site.file.to_owned(),
                    line: site.line,
                    function: site.function.to_owned(),
                    room: headroom.room,
                    edge: bound.edge,
                    size: headroom.size,
                    region: headroom.region,
                    description: describe(
                        headroom.room,
                        bound.edge,
                        headroom.size,
                        headroom.region,
                    ),
                    input: input.to_string_lossy().into_owned(),
                    varies,
                });
            }
        }
        misses.sort_by_key(|miss| (miss.is_usual(), miss.room, miss.site, miss.edge));
        misses
    }

    /// Nearly all code touches the first byte of its objects.
    fn is_usual(&self) -> bool {
        self.edge == Edge::Start && (self.room == 0 || !self.varies)
    }
}

fn describe(room: u32, edge: Edge, size: Option<u32>, region: Region) -> String {
    let distance = match room {
        0 => "right at".to_owned(),
        1 => "1 byte from".to_owned(),
        _ => format!("{} bytes from", HumanCount(room.into())),
    };
    let edge = if edge == Edge::End { "end" } else { "start" };
    let size = size.map(|size| HumanCount(size.into()).to_string());
    // As "an 8-byte" and "an 11-byte" are spoken.
    let is_vowel = size.as_deref().and_then(|size| size.split(',').next());
    let is_vowel =
        is_vowel.is_some_and(|first| first.starts_with('8') || ["11", "18"].contains(&first));
    let article = if is_vowel { "an" } else { "a" };
    let size = size.map(|size| format!("{size}-byte ")).unwrap_or_default();
    let object = match region {
        Region::Heap => "heap object",
        Region::Stack => "stack object",
        Region::Global => "global",
        Region::Other => "buffer",
        Region::Check => return format!("{} away from failing", HumanCount(u64::from(room) + 1)),
    };
    format!("{distance} the {edge} of {article} {size}{object}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_near_miss_reads_as_a_phrase() {
        let phrases = [
            describe(3, Edge::End, Some(4096), Region::Heap),
            describe(1, Edge::Start, Some(18_000), Region::Stack),
            describe(0, Edge::End, None, Region::Other),
        ];
        let expected = [
            "3 bytes from the end of a 4,096-byte heap object",
            "1 byte from the start of an 18,000-byte stack object",
            "right at the end of a buffer",
        ];
        assert_eq!(phrases, expected);
    }
}
