//! What has become of each flagged line.

use super::{
    NearMiss,
    barriers::{Barriers, Stuck},
};
use crate::{
    campaign::CampaignView,
    error::printable,
    findings::Placed,
    store::{Category, FaultList, Trigger},
    triage::{Checkout, Crashes},
};
use indicatif::HumanCount;
use serde::Serialize;
use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
    fmt,
};

/// Without `{:#}`.
const MOST_PRINTED: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Outcome {
    Triggered,
    NotReached,
    /// What is known is of another build, or another source.
    Outdated,
    Exercised,
}

#[derive(Clone, Serialize)]
struct Verdict {
    file: String,
    line: u32,
    verdict: Outcome,
    /// It only lies on the way to a sanitizer's crashing frame.
    guide: bool,
    /// Of the fault on the line, or of one that has the line on its stack.
    kind: Option<String>,
    /// That of the fault, or else the one that came nearest.
    input: Option<String>,
    /// An estimate.
    executions: u64,
    near_miss: Option<NearMiss>,
    stuck: Option<Stuck>,
    description: String,
    /// Why it cannot run, if it cannot.
    #[serde(skip)]
    obstacle: Option<&'static str>,
    /// Its file has been edited, so its number may now be another line's.
    #[serde(skip)]
    has_moved: bool,
}

/// A fault, as one line on its stack sees it.
#[derive(Clone)]
struct Involvement {
    kind: String,
    input: String,
    /// Else the line is only one of its callers.
    is_here: bool,
}

#[derive(Default)]
struct Faults(HashMap<(String, u32), Involvement>);

/// The triggered lines come first, and then those that were not reached.
#[derive(Clone, Default, Serialize)]
pub struct Verdicts(Vec<Verdict>);

impl Verdicts {
    pub fn of(view: &CampaignView) -> Self {
        let (program, placement) = (&view.analysis.program, &view.analysis.placement);
        let mut lines = BTreeMap::<_, &Placed>::new();
        for (place, placed) in
            placement.findings.iter().filter_map(|each| Some((each.place?, each)))
        {
            if lines.get(&place).is_none_or(|other| other.finding.is_guide()) {
                lines.insert(place, placed);
            }
        }
        if lines.is_empty() {
            return Self::default();
        }
        let (faults, misses) = (Faults::of(view), NearMiss::all(view));
        let mut nearest = HashMap::new();
        misses.iter().for_each(|miss| _ = nearest.entry((&*miss.file, miss.line)).or_insert(miss));
        let mut barriers = Barriers::of(view);
        let mut verdicts = Vec::new();
        for ((file, line), placed) in lines {
            let has_code = !program.lines.code_at(file, line).is_empty();
            let file = program.lines.path(file);
            let flag =
                placed.flag.map(|flag| (&placement.flags[flag.index()], view.flags[flag.index()]));
            // What is known of a site may be from an earlier build, so that only adds to the count.
            let executions = flag.filter(|(_, own)| own.reached).map(|(flag, own)| {
                let sites = flag.blocks.iter().flat_map(|&block| &program.flow.block(block).sites);
                sites
                    .map(|site| view.sites[site.index()].executions)
                    .fold(own.executions.max(1), u64::max)
            });
            let near_miss = nearest.get(&(file, line)).filter(|_| executions.is_some()).copied();
            let unreached = flag.filter(|_| executions.is_none());
            verdicts.push(Verdict {
                file: file.to_owned(),
                line,
                verdict: if executions.is_some() {
                    Outcome::Exercised
                } else {
                    Outcome::NotReached
                },
                guide: placed.finding.is_guide(),
                kind: None,
                input: near_miss.map(|miss| miss.input.clone()),
                executions: executions.unwrap_or(0),
                near_miss: near_miss.cloned(),
                stuck: unreached.and_then(|(flag, _)| barriers.before(flag)),
                description: String::new(),
                has_moved: false,
                obstacle: match (flag, has_code) {
                    (Some(_), _) => None,
                    (None, true) => Some("no call leads to it"),
                    (None, false) => Some("this build has no code for it"),
                },
            });
        }
        verdicts.iter_mut().for_each(|verdict| verdict.take_in(&faults));
        Self(verdicts).in_order()
    }

    /// Takes back what was said of a source that has been edited since, or of a program that
    /// `is_rebuilt`.
    pub fn brought_up_to_date(
        mut self,
        view: &CampaignView,
        checkout: &Checkout,
        is_rebuilt: bool,
    ) -> Self {
        let (mut changed, mut sources) = (HashMap::new(), HashMap::new());
        let provenance = &view.analysis.program.provenance;
        for verdict in &mut self.0 {
            let has_changed = || checkout.has_changed_since(provenance, &verdict.file);
            verdict.has_moved = *changed.entry(verdict.file.clone()).or_insert_with(has_changed);
            if is_rebuilt || (verdict.has_moved && verdict.verdict != Outcome::Triggered) {
                (verdict.verdict, verdict.kind, verdict.input) = (Outcome::Outdated, None, None);
                (verdict.near_miss, verdict.stuck, verdict.executions) = (None, None, 0);
            }
            if let Some(stuck) = &mut verdict.stuck {
                let read = || checkout.read(&stuck.file).ok().filter(|source| !source.has_changed);
                let source = sources.entry(stuck.file.clone()).or_insert_with(read);
                source.iter().for_each(|source| stuck.quote(&source.text));
            }
        }
        self.in_order()
    }

    /// With those that a replay has just shown.
    pub fn with_faults(mut self, replayed: &Crashes) -> Self {
        let mut faults = Faults::default();
        for fault in &replayed.faults {
            let place = fault.place.file.clone().zip(fault.place.line);
            faults.add(&fault.kind, &fault.input, place, &fault.lines());
        }
        self.0.iter_mut().filter(|it| !it.has_moved).for_each(|verdict| verdict.take_in(&faults));
        self.in_order()
    }

    /// Each line gets the verdict of the campaign that came furthest with it.
    pub fn absorb(&mut self, other: Self) {
        let mut all = [std::mem::take(&mut self.0), other.0].concat();
        all.sort_by_cached_key(|each| {
            let shortfall = match each.verdict {
                Outcome::Triggered => 0,
                Outcome::Exercised => 1,
                Outcome::Outdated => 2,
                Outcome::NotReached => 3,
            };
            let lacks = (each.kind.is_none(), each.stuck.is_none(), each.obstacle.is_some());
            (each.file.clone(), each.line, shortfall, lacks, Reverse(each.executions))
        });
        all.dedup_by(|later, best| {
            let is_same = (&later.file, later.line) == (&best.file, best.line);
            best.guide &= later.guide || !is_same;
            is_same
        });
        *self = Self(all).in_order();
    }

    fn in_order(self) -> Self {
        let Self(mut verdicts) = self;
        verdicts.iter_mut().for_each(Verdict::describe);
        verdicts.sort_by_key(|each| (each.guide, each.verdict));
        Self(verdicts)
    }

    pub fn unreached_count(&self) -> usize {
        self.of_targets()
            .filter(|each| matches!(each.verdict, Outcome::NotReached | Outcome::Outdated))
            .count()
    }

    pub(super) fn has_trigger(&self) -> bool {
        self.of_targets().any(|each| each.verdict == Outcome::Triggered)
    }

    /// With paths from the root of the checkout.
    pub(super) fn within(mut self, checkout: &Checkout) -> Self {
        let mut names = HashMap::new();
        for verdict in &mut self.0 {
            for file in
                verdict.stuck.iter_mut().map(|stuck| &mut stuck.file).chain([&mut verdict.file])
            {
                *file =
                    names.entry(file.clone()).or_insert_with(|| checkout.relative(file)).clone();
            }
            verdict.describe();
        }
        self
    }

    /// Guides stand in for a crashing frame that the program does not have.
    fn of_targets(&self) -> impl Iterator<Item = &Verdict> {
        let has_only_guides = self.0.iter().all(|each| each.guide);
        self.0.iter().filter(move |each| has_only_guides || !each.guide)
    }
}

impl Verdict {
    fn take_in(&mut self, faults: &Faults) {
        let fault = faults.0.get(&(self.file.clone(), self.line));
        let Some(fault) = fault.filter(|it| it.is_here || self.verdict != Outcome::Triggered)
        else {
            return;
        };
        self.verdict = if fault.is_here { Outcome::Triggered } else { Outcome::Exercised };
        (self.kind, self.input) = (Some(fault.kind.clone()), Some(fault.input.clone()));
        (self.near_miss, self.stuck, self.executions) = (None, None, self.executions.max(1));
    }

    fn describe(&mut self) {
        self.description = match (self.verdict, &self.stuck) {
            (Outcome::Triggered, _) => {
                format!("triggered ({})", self.kind.as_deref().unwrap_or_default())
            }
            (Outcome::Outdated, _) => "outdated; fuzz a build of the present source".to_owned(),
            (Outcome::Exercised, _) if self.kind.is_some() => {
                format!(
                    "exercised, and on the stack of a crash ({})",
                    self.kind.as_deref().unwrap_or_default()
                )
            }
            (Outcome::Exercised, _) => {
                let count = match self.executions {
                    1 => "at least 1 execution".to_owned(),
                    count => format!("about {} executions", HumanCount(count)),
                };
                let near =
                    self.near_miss.as_ref().map(|miss| format!(", and came {}", miss.description));
                format!("exercised by {count}{}", near.unwrap_or_default())
            }
            (_, Some(Stuck { file, line, compared, statement })) => {
                let words = statement.as_ref().map(|text| format!(": {text}")).unwrap_or_default();
                let values = compared
                    .as_ref()
                    .map(|[left, right]| format!(", which compared {left} with {right}"));
                format!(
                    "not reached; the search is stuck at {file}:{line}{}{words}",
                    values.unwrap_or_default()
                )
            }
            _ => self
                .obstacle
                .map_or("not reached".to_owned(), |why| format!("not reached, as {why}")),
        };
    }
}

impl fmt::Display for Verdicts {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.0.is_empty() {
            return Ok(());
        }
        let count = |outcome| self.of_targets().filter(|each| each.verdict == outcome).count();
        let [triggered, exercised, unreached] =
            [Outcome::Triggered, Outcome::Exercised, Outcome::NotReached].map(count);
        let outdated = Some(count(Outcome::Outdated)).filter(|&count| count > 0);
        let outdated = outdated.map(|count| format!(", {count} outdated")).unwrap_or_default();
        writeln!(
            out,
            "Flagged lines: {triggered} triggered, {exercised} exercised, {unreached} not reached{outdated}."
        )?;
        let shown = if out.alternate() { self.0.len() } else { self.0.len().min(MOST_PRINTED) };
        for Verdict { file, line, guide, description, input, .. } in &self.0[..shown] {
            let role = if *guide { " (on the way)" } else { "" };
            writeln!(out, "  {}", printable(&format!("{file}:{line}{role}: {description}")))?;
            input.iter().try_for_each(|input| writeln!(out, "    {}", printable(input)))?;
        }
        if shown < self.0.len() {
            writeln!(
                out,
                "  and {} more, which `bayzzer status --details` lists",
                self.0.len() - shown
            )?;
        }
        writeln!(out)
    }
}

impl Faults {
    /// Those that the campaign has recorded for its build.
    fn of(view: &CampaignView) -> Self {
        let (mut faults, build) = (Self::default(), Trigger::build_of(view.analysis.fingerprint));
        for instance in &view.instances {
            let list = Some(FaultList::of(&instance.folder)).filter(|list| list.build == build);
            for fault in list.into_iter().flat_map(|list| list.faults) {
                let input = FaultList::input_path(&instance.folder, &fault.input);
                if fault.category == Category::Crash {
                    let place = fault.file.zip(fault.line);
                    faults.add(&fault.kind, &input.to_string_lossy(), place, &fault.stack);
                }
            }
            for trigger in
                instance.triggers.iter().filter(|it| it.replay.counts() && it.build == build)
            {
                let input = instance.folder.input_path(trigger);
                let place = Some((trigger.file.clone(), trigger.line));
                faults.add(&trigger.kind, &input.to_string_lossy(), place, &trigger.stack);
            }
        }
        faults
    }

    fn add(
        &mut self,
        kind: &str,
        input: &str,
        place: Option<(String, u32)>,
        stack: &[(String, u32)],
    ) {
        let involvement = |is_here| Involvement { kind: kind.into(), input: input.into(), is_here };
        stack.iter().for_each(|line| _ = self.0.entry(line.clone()).or_insert(involvement(false)));
        self.0.extend(place.map(|place| (place, involvement(true))));
    }
}
