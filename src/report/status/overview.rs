//! The status, with the faults that belong to no site, the verdicts and the near misses.

use super::Status;
use crate::{
    analysis::BackEnd,
    campaign::{Absence, CampaignView, Campaigns},
    error::Result,
    replay::StoredRun,
    report::{HarnessRow, NearMiss, Uncalled, Verdicts, merged_sites::MergedSites},
    steer::{Work, YieldStats},
    store::{Category, FaultList, FaultRecord, SiteWork},
    triage::{Checkout, Place},
};
use serde::Serialize;
use std::{collections::BTreeMap, path::Path};

/// With `{:#}`, its text also says where the time went.
#[derive(Serialize)]
pub struct Overview {
    #[serde(flatten)]
    pub(in crate::report) status: Status,
    pub(super) value_flow: BackEnd,
    #[serde(flatten)]
    pub(in crate::report) others: OtherFaults,
    pub(in crate::report) near_misses: Vec<NearMiss>,
    pub verdicts: Verdicts,
    pub(super) by_task: BTreeMap<Work, YieldStats>,
    pub(in crate::report) harnesses: Vec<HarnessRow>,
    /// That a further hour brings a new edge or a new fault.
    pub(super) chance_in_an_hour: f64,
    pub(super) uncalled: Vec<Uncalled>,
    #[serde(skip)]
    pub(super) is_project: bool,
    #[serde(skip)]
    pub(super) absences: Vec<Absence>,
}

#[derive(Default, Serialize)]
pub(in crate::report) struct OtherFaults {
    /// Every crash at no site.
    pub aborts: Vec<OtherFault>,
    pub hangs: Vec<OtherFault>,
    pub leaks: Vec<OtherFault>,
    pub memory: Vec<OtherFault>,
    /// These two count saved inputs.
    pub unexamined: usize,
    pub unrepeated: usize,
    /// Why inputs cannot be checked alone, if so.
    pub unchecked: Option<String>,
}

#[derive(Serialize)]
pub(in crate::report) struct OtherFault {
    pub kind: String,
    pub detail: String,
    #[serde(flatten)]
    pub place: Place,
    pub seconds: Option<f64>,
    pub input: String,
    pub command: String,
}

impl Overview {
    pub fn of(out: &Path) -> Result<Self> {
        let (campaigns, mut sites) = (Campaigns::of(out)?, MergedSites::default());
        let (mut all, mut harnesses) = (None::<Self>, Vec::new());
        let absences = campaigns.visit(CampaignView::unranked, |view| {
            let mut own = Self::from_view(&view);
            own.verdicts =
                own.verdicts.brought_up_to_date(&view, &Checkout::of(&view, None)?, false);
            sites.add(&view);
            harnesses.push(HarnessRow::of(&view, campaigns.clock()));
            match &mut all {
                Some(all) => all.absorb(own),
                none => *none = Some(own),
            }
            Ok(())
        })?;
        let mut all = all.expect("at least one is visited");
        if let Some(seconds) = campaigns.clock() {
            let status = &mut all.status;
            let reached = sites.all.iter().filter(|site| site.progress.reached).count();
            (status.sites, status.reached, status.carried_over) = (sites.all.len(), reached, None);
            (status.seconds, status.runs_per_second) =
                (seconds, status.counters.executions as f64 / seconds.max(0.1));
        }
        let chance_in_an_hour =
            1.0 - harnesses.iter().map(|it| 1.0 - it.chance_in_an_hour).product::<f64>();
        HarnessRow::note(&mut harnesses, &absences);
        let (uncalled, is_project) = (sites.uncalled(), campaigns.clock().is_some());
        Ok(Self { harnesses, chance_in_an_hour, uncalled, is_project, absences, ..all })
    }

    pub fn check_all_were_fuzzed(&self) -> Result<()> {
        self.absences.first().map_or(Ok(()), |absence| Err(absence.error()))
    }

    fn absorb(&mut self, other: Self) {
        self.status.absorb(other.status);
        self.others.absorb(other.others);
        self.near_misses =
            NearMiss::merged([std::mem::take(&mut self.near_misses), other.near_misses].concat());
        self.verdicts.absorb(other.verdicts);
        other
            .by_task
            .into_iter()
            .for_each(|(task, more)| *self.by_task.entry(task).or_default() += more);
    }

    /// Without what takes a look at every site, or at the sources.
    pub(in crate::report) fn from_view(view: &CampaignView) -> Self {
        let (status, others) = (Status::from_view(view), OtherFaults::of(view));
        let mut by_task = BTreeMap::<_, YieldStats>::new();
        for instance in &view.instances {
            let yields = SiteWork::of(&instance.folder, view.analysis.fingerprint).yields;
            yields.into_iter().for_each(|(task, more)| *by_task.entry(task).or_default() += more);
        }
        let (near_misses, verdicts) = (NearMiss::list(view), Verdicts::of(view));
        let (harnesses, chance_in_an_hour, uncalled, is_project, absences) = Default::default();
        Self {
            status,
            value_flow: view.analysis.back_end,
            others,
            near_misses,
            verdicts,
            by_task,
            harnesses,
            chance_in_an_hour,
            uncalled,
            is_project,
            absences,
        }
    }
}

impl OtherFaults {
    pub fn all(&self) -> impl Iterator<Item = &OtherFault> {
        [&self.aborts, &self.hangs, &self.leaks, &self.memory].into_iter().flatten()
    }

    fn absorb(&mut self, other: Self) {
        let own = [&mut self.aborts, &mut self.hangs, &mut self.leaks, &mut self.memory];
        for (own, mut more) in
            own.into_iter().zip([other.aborts, other.hangs, other.leaks, other.memory])
        {
            more.retain(|new| {
                own.iter().all(|old| (&old.kind, &old.place) != (&new.kind, &new.place))
            });
            own.extend(more);
        }
        self.unexamined += other.unexamined;
        self.unrepeated += other.unrepeated;
        self.unchecked = self.unchecked.take().or(other.unchecked);
    }

    pub fn of(view: &CampaignView) -> Self {
        let (mut others, mut seen) = (Self::default(), Vec::<FaultRecord>::new());
        for instance in &view.instances {
            let list = FaultList::of(&instance.folder);
            others.unexamined += list.unexamined;
            others.unrepeated += list.unrepeated;
            others.unchecked = others.unchecked.or(list.unchecked);
            let run = StoredRun::of(&instance.folder, &instance.progress).record;
            for record in list.faults {
                if seen.iter().any(|each| each.is_like(&record)) {
                    continue;
                }
                seen.push(record.clone());
                let FaultRecord { kind, detail, function, file, line, seconds, .. } = record;
                let input = FaultList::input_path(&instance.folder, &record.input);
                let run = run
                    .clone()
                    .on_other_program(record.other_program)
                    .with_options(&record.options);
                match record.category {
                    Category::Crash => &mut others.aborts,
                    Category::Hang => &mut others.hangs,
                    Category::Leak => &mut others.leaks,
                    Category::Memory => &mut others.memory,
                }
                .push(OtherFault {
                    kind,
                    detail,
                    place: Place { function, file, line },
                    seconds,
                    command: run.shell_command(&input),
                    input: input.to_string_lossy().into_owned(),
                });
            }
        }
        others
    }
}
