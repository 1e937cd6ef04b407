//! How each harness of a project stands.

use super::status::duration;
use crate::{
    campaign::{Absence, CampaignView, Outlook},
    error::printable,
    store::{Category, FaultList, InstanceFolder, Trigger},
};
use indicatif::HumanCount;
use serde::Serialize;
use std::{collections::HashSet, fmt};

const HOUR: f64 = 3600.0;
const LONGEST_NAME: usize = 28;

#[derive(Clone, Default, Serialize)]
pub struct HarnessRow {
    pub name: String,
    /// Of all its instances together.
    pub seconds: f64,
    pub running: usize,
    pub executions: u64,
    pub sites: usize,
    pub reached: usize,
    pub faults: usize,
    /// Of its own time, since its last new edge or fault.
    pub idle_seconds: f64,
    /// That it finds one in a further hour of the campaign.
    pub chance_in_an_hour: f64,
    /// Why it has not been fuzzed, if so.
    pub problem: Option<String>,
}

impl HarnessRow {
    /// `clock` is for how long its project has run, of which it has had a part.
    pub(super) fn of(view: &CampaignView, clock: Option<f64>) -> Self {
        let outlook = Outlook::of(view.instances.iter().map(|instance| &instance.folder));
        let part = clock.map_or(1.0, |clock| (outlook.age / clock.max(1.0)).min(1.0));
        let progress = || view.instances.iter().map(|instance| &instance.progress);
        Self {
            name: view.name.clone(),
            seconds: progress().map(|progress| progress.seconds).sum(),
            running: view.instances.iter().filter(|instance| instance.is_running).count(),
            executions: progress().map(|progress| progress.counters.executions).sum(),
            sites: view.sites.len(),
            reached: view.sites.iter().filter(|site| site.reached).count(),
            faults: fault_count(view.instances.iter().map(|it| (&it.folder, &it.triggers))),
            idle_seconds: outlook.idle_seconds(),
            chance_in_an_hour: outlook.chance_within(HOUR * part),
            problem: None,
        }
    }

    pub(super) fn note(rows: &mut Vec<Self>, absences: &[Absence]) {
        for Absence { name, cause } in absences {
            rows.extend(
                rows.iter()
                    .all(|row| row.name != *name)
                    .then(|| Self { name: name.clone(), ..Self::default() }),
            );
            rows.iter_mut()
                .filter(|row| row.name == *name)
                .for_each(|row| row.problem = Some(cause.clone()));
        }
        rows.sort_by(|left, right| left.name.cmp(&right.name));
    }

    pub(super) const TITLES: [&str; 6] =
        ["harness", "time", "reached", "faults", "idle for", "chance"];

    pub(super) fn cells(&self) -> [String; 6] {
        [
            printable(&self.name),
            duration(self.seconds).to_string(),
            HumanCount(self.reached as u64).to_string(),
            self.faults.to_string(),
            duration(self.idle_seconds).to_string(),
            if self.problem.is_some() { "failed".into() } else { percent(self.chance_in_an_hour) },
        ]
    }
}

/// One for each category and line.
pub(super) fn fault_count<'a>(
    instances: impl IntoIterator<Item = (&'a InstanceFolder, impl AsRef<[Trigger]>)>,
) -> usize {
    let mut faults = HashSet::new();
    for (folder, triggers) in instances {
        let triggers = triggers.as_ref().iter().filter(|trigger| trigger.replay.counts());
        faults.extend(triggers.map(|it| (Category::Crash, Some(it.file.clone()), Some(it.line))));
        let others = FaultList::of(folder).faults.into_iter();
        faults.extend(others.map(|fault| (fault.category, fault.file, fault.line)));
    }
    faults.len()
}

/// No forecast is certain.
pub(super) fn percent(chance: f64) -> String {
    match (100.0 * chance).round() {
        ..1.0 => "<1%".into(),
        100.0.. => ">99%".into(),
        part => format!("{part}%"),
    }
}

pub(super) fn write_table(out: &mut fmt::Formatter, rows: &[HarnessRow]) -> fmt::Result {
    let width =
        rows.iter().map(|row| row.name.chars().count()).fold(8, usize::max).min(LONGEST_NAME);
    let titles = HarnessRow::TITLES.map(String::from);
    for [name, cells @ ..] in [titles].into_iter().chain(rows.iter().map(HarnessRow::cells)) {
        writeln!(
            out,
            "{name:<width$}{}",
            String::from_iter(cells.map(|cell| format!("{cell:>10}")))
        )?;
    }
    writeln!(out)
}
