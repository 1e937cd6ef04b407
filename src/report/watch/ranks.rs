//! The top targets, and what moved between one ranking and the next.

use crate::{
    analysis::{Evidence, Ranking},
    campaign::CampaignView,
    program::{Program, SiteId},
};
use std::{
    cmp::Reverse,
    collections::{HashSet, VecDeque},
};

/// More than a terminal has rows.
const MOST_ROWS: usize = 100;
/// Of one new ranking, only the longest moves in each direction are kept.
const MOVES_EACH_WAY: usize = 3;
/// Inference is no more exact than this.
const LEAST_CHANGE: f64 = 1e-6;

pub(super) struct Location {
    pub file: String,
    pub line: u32,
    pub function: String,
}

pub(super) struct Target {
    pub rank: u32,
    pub probability: f64,
    pub location: Location,
}

pub(super) struct Move {
    pub seconds: f64,
    pub from: u32,
    pub to: u32,
    pub cause: &'static str,
    pub location: Location,
}

#[derive(Default)]
pub(super) struct Ranks {
    /// The likeliest sites that are reached and have no evidence, one for each line.
    pub targets: Vec<Target>,
    /// Newest first.
    pub moves: VecDeque<Move>,
    /// With the fingerprint of the program that it ranks.
    last: Option<(u64, Ranking)>,
    best_first: Vec<SiteId>,
    /// By site, from 1.
    ranks: Vec<u32>,
}

impl Ranks {
    pub fn update(&mut self, view: &CampaignView, seconds: f64) {
        let (program, ranking) = (&view.analysis.program, &view.ranking);
        let last = self.last.take().filter(|(ranked, _)| *ranked == view.analysis.fingerprint);
        match last {
            None => {
                self.moves.clear();
                self.sort(ranking);
            }
            Some((_, last)) if last != *ranking => {
                let earlier = std::mem::take(&mut self.ranks);
                self.sort(ranking);
                self.note_moves(view, &last, &earlier, seconds);
            }
            Some(_) => {}
        }
        self.last = Some((view.analysis.fingerprint, ranking.clone()));

        let is_candidate = |site: &SiteId| {
            view.sites[site.index()].reached && ranking.evidence[site.index()].is_none()
        };
        let target = |site: SiteId| Target {
            rank: self.ranks[site.index()],
            probability: ranking.probabilities[site.index()],
            location: Location::of(program, site),
        };
        let candidates = self.best_first.iter().copied().filter(is_candidate);
        self.targets = one_for_each_line(program, candidates).take(MOST_ROWS).map(target).collect();
    }

    fn sort(&mut self, ranking: &Ranking) {
        let probability = |site: &SiteId| ranking.probabilities[site.index()];
        self.best_first = (0..ranking.probabilities.len() as u32).map(SiteId).collect();
        self.best_first.sort_by(|left, right| probability(right).total_cmp(&probability(left)));
        self.ranks = vec![0; self.best_first.len()];
        for (rank, site) in (1..).zip(&self.best_first) {
            self.ranks[site.index()] = rank;
        }
    }

    fn note_moves(&mut self, view: &CampaignView, last: &Ranking, earlier: &[u32], seconds: f64) {
        let (program, now) = (&view.analysis.program, &view.ranking);
        let cause_at = |index: usize| cause(last.evidence[index], now.evidence[index]);
        for direction in [-1, 1] {
            let distance = |site: &SiteId| {
                direction * (i64::from(earlier[site.index()]) - i64::from(self.ranks[site.index()]))
            };
            // A site that only made way for others has not itself changed.
            let has_moved = |site: &SiteId| {
                let change = now.probabilities[site.index()] - last.probabilities[site.index()];
                distance(site) > 0 && change * direction as f64 > LEAST_CHANGE
            };
            let mut moved: Vec<_> = self.best_first.iter().copied().filter(has_moved).collect();
            moved.sort_by_key(|site| {
                (now.evidence[site.index()] != Some(true), Reverse(distance(site)))
            });
            let longest = one_for_each_line(program, moved.into_iter()).take(MOVES_EACH_WAY);
            for site in Vec::from_iter(longest).into_iter().rev() {
                self.moves.push_front(Move {
                    seconds,
                    from: earlier[site.index()],
                    to: self.ranks[site.index()],
                    cause: cause_at(site.index()),
                    location: Location::of(program, site),
                });
            }
        }
        self.moves.truncate(MOST_ROWS);
    }
}

impl Location {
    fn of(program: &Program, site: SiteId) -> Self {
        let site = program.site(site);
        Self { file: site.file.to_owned(), line: site.line, function: site.function.to_owned() }
    }
}

fn cause(before: Evidence, after: Evidence) -> &'static str {
    match after {
        _ if before == after => "inferred",
        Some(true) => "triggered",
        Some(false) => "tried",
        None => "cleared",
    }
}

fn one_for_each_line(
    program: &Program,
    sites: impl Iterator<Item = SiteId>,
) -> impl Iterator<Item = SiteId> {
    let mut seen = HashSet::new();
    sites.filter(move |&site| seen.insert((program.site(site).file, program.site(site).line)))
}
