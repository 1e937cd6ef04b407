//! The status, with the faults that belong to no site, the verdicts and the near misses.

use super::Status;
use crate::{
    analysis::BackEnd,
    campaign::CampaignView,
    error::Result,
    replay::StoredRun,
    report::{NearMiss, Verdicts},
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
        let view = CampaignView::unranked(out)?;
        let overview = Self::from_view(&view);
        let verdicts =
            overview.verdicts.brought_up_to_date(&view, &Checkout::of(&view, None)?, None);
        Ok(Self { verdicts, ..overview })
    }

    pub(in crate::report) fn from_view(view: &CampaignView) -> Self {
        let (status, others) = (Status::from_view(view), OtherFaults::of(view));
        let mut by_task = BTreeMap::<_, YieldStats>::new();
        for instance in &view.instances {
            let yields = SiteWork::of(&instance.folder, view.analysis.fingerprint).yields;
            yields.into_iter().for_each(|(task, more)| *by_task.entry(task).or_default() += more);
        }
        let (near_misses, verdicts) = (NearMiss::list(view), Verdicts::of(view));
        Self { status, value_flow: view.analysis.back_end, others, near_misses, verdicts, by_task }
    }
}

impl OtherFaults {
    pub fn all(&self) -> impl Iterator<Item = &OtherFault> {
        [&self.aborts, &self.hangs, &self.leaks, &self.memory].into_iter().flatten()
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
