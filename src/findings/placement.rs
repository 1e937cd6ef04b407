//! Puts findings on the program's basic blocks, and scores the blocks.

use super::{
    CHANGES_TOOL, Finding, Findings, LIST_TOOL, Outcome, SANITIZER_TOOL, Snapshots, UNKNOWN_RULE,
    changes::not_rebuilt, generated::Origins, paths::match_files,
};
use crate::{
    error::{Error, Result},
    program::{BlockId, FileId, LineCode, Program, SiteId, index_type},
    source::{self, Outline},
};
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ops::RangeInclusive,
};

/// A finding on a line without code moves at most this many lines, and never out of its function.
const FARTHEST_MOVE: u32 = 10;
/// The score of a line that only lies on the way to a fault.
const GUIDING: f64 = 0.05;
/// Their lines are the user's own word, and no vote.
const CERTAIN_TOOLS: [&str; 2] = [LIST_TOOL, SANITIZER_TOOL];

index_type!(FlagId);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Placed {
    pub finding: Finding,
    pub outcome: Outcome,
    pub place: Option<(FileId, u32)>,
    pub flag: Option<FlagId>,
}

/// A flagged block: SASTFuzz's target.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Flag {
    /// Of its first flagged line.
    pub file: FileId,
    pub line: u32,
    /// Several where the optimiser copied or split the code. To run one is to reach the flag.
    pub blocks: Vec<BlockId>,
    /// Those on the flagged lines.
    pub sites: Vec<SiteId>,
    /// The share of the tools that flagged its function.
    pub score: f64,
}

pub fn flags_by_block(flags: &[Flag]) -> HashMap<BlockId, Vec<FlagId>> {
    let mut found: HashMap<_, Vec<_>> = HashMap::new();
    for (id, flag) in (0..).map(FlagId).zip(flags) {
        flag.blocks.iter().for_each(|&block| found.entry(block).or_default().push(id));
    }
    found
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Placement {
    pub tools: BTreeSet<String>,
    pub findings: Vec<Placed>,
    pub flags: Vec<Flag>,
    /// An analysis file holds them apart, as its first version had none.
    #[serde(skip)]
    pub snapshots: Snapshots,
}

/// The reachable code of one line.
struct Spot {
    line: u32,
    function_start: u32,
    blocks: Vec<BlockId>,
    sites: Vec<SiteId>,
}

struct Placer<'a> {
    program: &'a Program,
    reachable: Vec<bool>,
    /// By file and first line: a function's last line with code.
    function_ends: HashMap<(FileId, u32), u32>,
    /// By file: the parts of its text that this build has no code from.
    left_out: HashMap<FileId, Vec<RangeInclusive<u32>>>,
}

impl<'a> Placer<'a> {
    fn new(program: &'a Program) -> Self {
        let mut function_ends = HashMap::new();
        for (file, _) in program.lines.files() {
            let code = program.lines.code(file).iter();
            function_ends.extend(code.map(|code| ((file, code.function_start), code.line)));
        }
        Self {
            program,
            reachable: program.flow.reachable(),
            function_ends,
            left_out: HashMap::new(),
        }
    }

    /// As under an `#if` that is off. Its neighbours' runs then say nothing of the line.
    fn is_left_out(&mut self, file: FileId, line: u32, text_at: &str) -> bool {
        let (table, code) = (&self.program.lines, self.program.lines.code(file));
        let has_no_code = |span: &RangeInclusive<u32>| {
            let first = code.partition_point(|each| each.line < *span.start());
            code.get(first).is_none_or(|each| each.line > *span.end())
        };
        // In order, and none inside another.
        let find = || {
            let text = source::text(text_at.as_ref()).unwrap_or_default();
            let outline = Outline::of(&text);
            let mut spans = source::conditional_spans(&outline);
            spans.retain(|span| has_no_code(span) && outline.has_statement_on(span.clone()));
            spans.sort_by_key(|span| (*span.start(), u32::MAX - span.end()));
            spans.dedup_by(|inner, outer| inner.end() <= outer.end());
            spans
        };
        table.code_at(file, line).is_empty() && {
            let spans = self.left_out.entry(file).or_insert_with(find);
            spans
                .get(spans.partition_point(|span| *span.end() < line))
                .is_some_and(|it| it.contains(&line))
        }
    }

    /// A declaration comes before its use, so the later of two equally near lines wins.
    fn nearest_code(&self, file: FileId, line: u32) -> Option<&'a [LineCode]> {
        let encloses = |code: &LineCode| {
            let start = code.function_start;
            start != 0 && (start..=self.function_ends[&(file, start)]).contains(&line)
        };
        let nearby = (0..=FARTHEST_MOVE)
            .flat_map(|step| [line.saturating_add(step), line.saturating_sub(step)]);
        nearby
            .map(|other| self.program.lines.code_at(file, other))
            .find(|code| code.iter().any(|code| code.line == line || encloses(code)))
    }

    /// None if the code is unreachable. Where a line has sites, only their blocks count.
    fn spot(&self, file: FileId, code: &[LineCode]) -> Option<Spot> {
        let reachable = code.iter().filter(|code| self.reachable[code.block.index()]);
        let LineCode { line, function_start, .. } = *reachable.clone().next()?;
        let sites_in = |block: BlockId| {
            self.program.flow.block(block).sites.iter().copied().filter(move |&site| {
                let site = self.program.site(site);
                site.line == line && site.file == self.program.lines.path(file)
            })
        };
        let mut blocks: Vec<_> = reachable.map(|code| code.block).collect();
        let sites: Vec<_> = blocks.iter().flat_map(|&block| sites_in(block)).collect();
        blocks.retain(|&block| sites.is_empty() || sites_in(block).next().is_some());
        Some(Spot { line, function_start, blocks, sites })
    }
}

impl Placement {
    pub fn new(mut findings: Findings, program: &Program) -> Self {
        findings.aim_at_own_frames(program);
        let mut placement = Self { tools: findings.tools, ..Self::default() };
        if findings.list.is_empty() {
            return placement;
        }
        let mut placer = Placer::new(program);
        let files = match_files(findings.list.iter(), &program.lines);
        let (mut flag_of_block, mut origins) = (HashMap::new(), Origins::default());
        let mut voters: BTreeMap<(FileId, u32), BTreeSet<&str>> = BTreeMap::new();
        let mut functions = BTreeSet::new();
        for finding in &findings.list {
            let mut placed = Placed {
                finding: finding.clone(),
                outcome: Outcome::Unmatched,
                place: None,
                flag: None,
            };
            let origin =
                |file| origins.of(file, finding.line, &program.lines).ok_or(Outcome::Unmatched);
            let named = files[&(finding.tool.as_str(), finding.file.as_str())];
            // A change is of the checkout that it was found in, wherever the program was built.
            let text_of = |file| match named == Ok(file) && finding.tool == CHANGES_TOOL {
                true => finding.file.as_str(),
                false => program.lines.path(file),
            };
            named.iter().for_each(|&file| placement.snapshots.take(finding, text_of(file)));
            match named.and_then(origin) {
                Err(outcome) => placed.outcome = outcome,
                Ok((file, line)) if placer.is_left_out(file, line, text_of(file)) => {
                    (placed.outcome, placed.place) = (Outcome::Unreachable, Some((file, line)));
                }
                Ok((file, line)) => {
                    let code = placer.nearest_code(file, line);
                    if let Some(code) = code {
                        (placed.outcome, placed.place) =
                            (Outcome::Unreachable, Some((file, code[0].line)));
                    }
                    if let Some(spot) = code.and_then(|code| placer.spot(file, code)) {
                        let is_moved = spot.line != line;
                        placed.outcome = if is_moved { Outcome::Moved } else { Outcome::Matched };
                        let function = (file, spot.function_start);
                        let flag = placement.add(file, spot, &mut flag_of_block);
                        if finding.is_guide() {
                            placement.flags[flag.index()].score = GUIDING;
                        } else {
                            voters.entry(function).or_default().insert(&finding.tool);
                            functions.insert((flag, function));
                        }
                        placed.flag = Some(flag);
                    }
                }
            }
            placement.findings.push(placed);
        }
        for (flag, function) in functions {
            let score = placement.consensus(&voters[&function]);
            let flag = &mut placement.flags[flag.index()];
            flag.score = flag.score.max(score);
        }
        for flag in &mut placement.flags {
            flag.blocks.sort_unstable();
            flag.blocks.dedup();
            flag.sites.sort_unstable();
            flag.sites.dedup();
        }
        placement
    }

    /// What was placed, to be placed again on another build.
    pub fn unplaced(&self) -> Findings {
        let list = self.snapshots.follow(self.findings.iter().map(|placed| &placed.finding));
        Findings { tools: self.tools.clone(), list, ..Findings::default() }
    }

    /// Lines whose code starts in one block share a flag.
    fn add(&mut self, file: FileId, spot: Spot, flags: &mut HashMap<BlockId, FlagId>) -> FlagId {
        let id = *flags.entry(spot.blocks[0]).or_insert(FlagId(self.flags.len() as u32));
        if id.index() == self.flags.len() {
            self.flags.push(Flag {
                file,
                line: spot.line,
                blocks: vec![],
                sites: vec![],
                score: 0.0,
            });
        }
        self.flags[id.index()].blocks.extend(spot.blocks);
        self.flags[id.index()].sites.extend(spot.sites);
        id
    }

    fn consensus(&self, voters: &BTreeSet<&str>) -> f64 {
        if CERTAIN_TOOLS.iter().any(|tool| voters.contains(tool)) {
            return 1.0;
        }
        let ran = self.tools.iter().filter(|tool| !CERTAIN_TOOLS.contains(&tool.as_str())).count();
        voters.len() as f64 / ran.max(voters.len()) as f64
    }

    /// How many findings had each outcome, in words.
    pub fn account(&self) -> String {
        use Outcome::*;
        let counts = [Matched, Moved, Ambiguous, Unreachable, Unmatched].map(|outcome| {
            let count = self.findings.iter().filter(|placed| placed.outcome == outcome).count();
            format!("{count} {outcome}")
        });
        counts.join(", ")
    }

    /// Why there is nothing to aim at, if that is so.
    pub fn why_empty(&self) -> Option<String> {
        let is_change = self.tools.iter().eq([CHANGES_TOOL]);
        self.flags.is_empty().then(|| match self.unknown_change() {
            Some(file) => format!("No line is flagged, but the change to {file} may bear on any."),
            None if !is_change => "No finding is in the program's code.".into(),
            None if self.unreachable_count() > 0 => {
                "The change touches only code that no call leads to, or that this build leaves out."
                    .into()
            }
            None => "The change touches nothing in the program.".into(),
        })
    }

    /// A changed file, such as a makefile, of which it cannot be told what it does to the program.
    pub fn unknown_change(&self) -> Option<&str> {
        let mut all = self.findings.iter().map(|placed| &placed.finding);
        all.find(|it| it.tool == CHANGES_TOOL && it.rule == UNKNOWN_RULE).map(|it| &*it.file)
    }

    /// Refuses a program that was built from another text than the flagged lines are in.
    pub fn check_is_built(&self, program: &Program) -> Result<()> {
        let reported = self.findings.iter().filter(|placed| placed.finding.tool != CHANGES_TOOL);
        let files = BTreeSet::from_iter(reported.filter_map(|placed| Some(placed.place?.0)));
        let mut paths = files.into_iter().map(|file| program.lines.path(file));
        let changed = paths.find(|path| program.provenance.has_changed(path, path.as_ref()));
        changed.map_or(Ok(()), |path| Err(not_rebuilt(path)))
    }

    /// Of lines.
    pub fn unreachable_count(&self) -> usize {
        let unreachable =
            self.findings.iter().filter(|placed| placed.outcome == Outcome::Unreachable);
        BTreeSet::from_iter(unreachable.map(|placed| placed.place)).len()
    }

    /// Findings of which none can be used are a mistake. Tools that found nothing are not, and nor
    /// is a change to other code.
    pub fn check(&self) -> Result<()> {
        let mut reported =
            self.findings.iter().filter(|placed| placed.finding.tool != CHANGES_TOOL);
        let Some(first) = reported.next().filter(|_| self.flags.is_empty()) else {
            return Ok(());
        };
        let Placed { finding: Finding { file, line, .. }, outcome, .. } = first;
        Err(Error::new(
            format!(
                "no finding could be placed in the program: {}; for example {file}:{line} is {outcome}",
                self.account()
            ),
            "use findings for this program's sources, with enough of each path to tell its files apart",
        ))
    }
}
