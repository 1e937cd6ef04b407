//! What has become of each flagged line.

use super::{
    NearMiss,
    barriers::{Barriers, Stuck},
    status::OtherFaults,
};
use crate::{
    campaign::CampaignView, error::printable, findings::Placed, store::Trigger, triage::Checkout,
};
use indicatif::HumanCount;
use serde::Serialize;
use std::{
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
    Exercised,
}

#[derive(Clone, Serialize)]
struct Verdict {
    file: String,
    line: u32,
    verdict: Outcome,
    /// It only lies on the way to a sanitizer's crashing frame.
    guide: bool,
    /// Of the fault.
    kind: Option<String>,
    /// That of the fault, or else the one that came nearest.
    input: Option<String>,
    /// An estimate.
    executions: u64,
    near_miss: Option<NearMiss>,
    stuck: Option<Stuck>,
    description: String,
    #[serde(skip)]
    is_callable: bool,
}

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
        let (faults, misses) = (faults_by_line(view), NearMiss::all(view));
        let mut nearest = HashMap::new();
        misses.iter().for_each(|miss| _ = nearest.entry((&*miss.file, miss.line)).or_insert(miss));
        let mut barriers = Barriers::of(view);
        let mut verdicts = Vec::new();
        for ((file, line), placed) in lines {
            let file = program.lines.path(file);
            let flag =
                placed.flag.map(|flag| (&placement.flags[flag.index()], view.flags[flag.index()]));
            let blocks = flag.iter().flat_map(|(flag, _)| &flag.blocks);
            let sites = blocks.flat_map(|&block| &program.flow.block(block).sites);
            let progress =
                sites.map(|site| view.sites[site.index()]).chain(flag.map(|(_, own)| own));
            let executions =
                progress.filter(|each| each.reached).map(|each| each.executions.max(1)).max();
            let fault = faults.get(&(file.to_owned(), line));
            let verdict = match (fault, executions) {
                (Some(_), _) => Outcome::Triggered,
                (_, Some(_)) => Outcome::Exercised,
                _ => Outcome::NotReached,
            };
            let near_miss =
                nearest.get(&(file, line)).filter(|_| fault.is_none()).copied().cloned();
            let unreached = flag.filter(|_| verdict == Outcome::NotReached);
            verdicts.push(Verdict {
                file: file.to_owned(),
                line,
                verdict,
                guide: placed.finding.is_guide(),
                kind: fault.map(|(kind, _)| kind.clone()),
                input: fault
                    .map(|(_, input)| input)
                    .or(near_miss.as_ref().map(|miss| &miss.input))
                    .cloned(),
                executions: executions.unwrap_or(fault.is_some().into()),
                near_miss,
                stuck: unreached.and_then(|(flag, _)| barriers.before(flag)),
                description: String::new(),
                is_callable: flag.is_some(),
            });
        }
        verdicts.iter_mut().for_each(Verdict::describe);
        verdicts.sort_by_key(|each| (each.guide, each.verdict));
        Self(verdicts)
    }

    pub fn unreached_count(&self) -> usize {
        self.of_targets().filter(|each| each.verdict == Outcome::NotReached).count()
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
    fn describe(&mut self) {
        self.description = match (self.verdict, &self.stuck) {
            (Outcome::Triggered, _) => {
                format!("triggered ({})", self.kind.as_deref().unwrap_or_default())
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
            (_, Some(Stuck { file, line, compared })) => {
                let values = compared
                    .as_ref()
                    .map(|[left, right]| format!(", which compared {left} with {right}"));
                format!(
                    "not reached; the search is stuck at {file}:{line}{}",
                    values.unwrap_or_default()
                )
            }
            _ if self.is_callable => "not reached".to_owned(),
            _ => "not reached, as no call leads to it".to_owned(),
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
        writeln!(
            out,
            "Flagged lines: {triggered} triggered, {exercised} exercised, {unreached} not reached."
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

/// The kind and the input of a fault on each line that has one.
fn faults_by_line(view: &CampaignView) -> HashMap<(String, u32), (String, String)> {
    let mut faults = HashMap::new();
    for fault in OtherFaults::of(view).aborts {
        faults.extend(
            fault.place.file.zip(fault.place.line).map(|place| (place, (fault.kind, fault.input))),
        );
    }
    let build = Trigger::build_of(view.analysis.fingerprint);
    for instance in &view.instances {
        for trigger in
            instance.triggers.iter().filter(|each| each.replay.counts() && each.build == build)
        {
            let input = instance.folder.input_path(trigger).to_string_lossy().into_owned();
            faults.insert((trigger.file.clone(), trigger.line), (trigger.kind.clone(), input));
        }
    }
    faults
}
