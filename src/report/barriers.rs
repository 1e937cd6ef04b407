//! Where the search for a block that has not run is stuck.

use crate::{
    campaign::CampaignView,
    files,
    findings::Flag,
    program::{BlockId, FileId, Program},
    store::{Obstacle, SiteWork},
};
use serde::Serialize;
use std::collections::{HashMap, VecDeque, hash_map::Entry};

const MOST_QUOTED_LINES: usize = 4;
const LONGEST_QUOTE: usize = 120;

/// Where every input turns away.
#[derive(Clone, Serialize)]
pub(super) struct Stuck {
    pub file: String,
    pub line: u32,
    pub compared: Option<[String; 2]>,
    /// In the source's words, if that is at hand.
    pub statement: Option<String>,
}

impl Stuck {
    /// `source` is the text of its file. A condition may go on over several lines.
    pub fn quote(&mut self, source: &str) {
        let (mut words, mut depth) = (Vec::new(), 0);
        for line in
            files::lines(source).skip(self.line.saturating_sub(1) as usize).take(MOST_QUOTED_LINES)
        {
            let code = line.split("//").next().filter(|_| !line.contains('"')).unwrap_or(line);
            words.extend(code.split_whitespace());
            depth += code.matches('(').count() as isize - code.matches(')').count() as isize;
            if depth <= 0 {
                break;
            }
        }
        let text = words.join(" ");
        let text = text.trim_matches(['{', '}', ' ']);
        let start = String::from_iter(text.chars().take(LONGEST_QUOTE));
        let end = if start.len() < text.len() { "…" } else { "" };
        self.statement = Some(start + end).filter(|text| !text.is_empty());
    }
}

/// Which untaken way comes last before each block.
pub(super) struct Barriers<'a> {
    program: &'a Program,
    obstacles: Vec<Obstacle>,
    /// By block: the steps from the nearest obstacle, and its number.
    nearest: HashMap<BlockId, (u32, usize)>,
    places: HashMap<usize, Option<Stuck>>,
}

impl<'a> Barriers<'a> {
    pub fn of(view: &'a CampaignView) -> Self {
        let (program, flow) = (&view.analysis.program, &view.analysis.program.flow);
        let works =
            view.instances.iter().map(|each| SiteWork::of(&each.folder, view.analysis.fingerprint));
        let mut obstacles: Vec<_> = works.flat_map(|work| work.obstacles).collect();
        obstacles.retain(|each| each.way.to.index() < flow.blocks.len());
        obstacles.sort_by_key(|each| each.compared.is_none());
        let starts = obstacles.iter().enumerate().map(|(number, each)| (each.way.to, (0, number)));
        let (mut waiting, mut nearest) = (VecDeque::from_iter(starts), HashMap::new());
        let mut is_called = vec![false; flow.callees.len()];
        while let Some((id, (steps, number))) = waiting.pop_front() {
            let Entry::Vacant(entry) = nearest.entry(id) else { continue };
            entry.insert((steps, number));
            let (mut next, mut callees) =
                (flow.block(id).next.clone(), flow.block(id).calls.clone());
            while let Some(callee) = callees.pop() {
                if !std::mem::replace(&mut is_called[callee.index()], true) {
                    next.extend(&flow.callees[callee.index()].entries);
                    callees.extend(&flow.callees[callee.index()].choices);
                }
            }
            waiting.extend(next.into_iter().map(|block| (block, (steps + 1, number))));
        }
        Self { program, obstacles, nearest, places: HashMap::new() }
    }

    pub fn before(&mut self, flag: &Flag) -> Option<Stuck> {
        let &(_, number) = flag.blocks.iter().filter_map(|block| self.nearest.get(block)).min()?;
        let Obstacle { way, line, compared } = &self.obstacles[number];
        let lines = &self.program.lines;
        let place = || {
            let in_file = |(file, _): (FileId, &str)| {
                lines
                    .code(file)
                    .iter()
                    .filter(|code| code.block == way.from)
                    .map(move |code| (file, code.line))
            };
            // Where the branch's own line is not known, the block's last is the best guess.
            let (file, line) =
                lines.files().flat_map(in_file).max_by_key(|&(_, each)| (each == *line, each))?;
            let (file, compared) = (lines.path(file).to_owned(), compared.clone());
            Some(Stuck { file, line, compared, statement: None })
        };
        self.places.entry(number).or_insert_with(place).clone()
    }
}
