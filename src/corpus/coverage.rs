//! Which lines a campaign's inputs run. The probes that are in every build tell it.

use super::tracer::{Tracer, queue_of};
use crate::{
    campaign::CampaignView,
    error::{Result, notify, printable},
    files,
    steer::{Origin, Outcome, Watch},
    triage::Checkout,
};
use std::{collections::BTreeMap, fmt::Write, path::PathBuf};

/// By file and line: whether any input runs any of its code.
#[derive(Default)]
pub struct LineCoverage(pub BTreeMap<String, BTreeMap<u32, bool>>);

impl LineCoverage {
    /// Each file, with how many of its lines are covered, and of how many.
    pub fn counts(&self) -> impl Iterator<Item = (&str, usize, usize)> {
        let covered =
            |lines: &BTreeMap<_, bool>| lines.values().filter(|&&has_run| has_run).count();
        self.0.iter().map(move |(file, lines)| (&**file, covered(lines), lines.len()))
    }

    pub fn add(&mut self, view: &CampaignView) -> Result<()> {
        let (mut tracer, mut inputs) = (Tracer::of(view)?, queue_of(view));
        let kept = view.instances.iter().map(|instance| instance.folder.path().join("kept"));
        inputs.extend(kept.flat_map(|folder| files::below(&folder)));
        // A running campaign prunes those.
        inputs.retain(|input| input.exists());
        let program = tracer.program.probes.program.clone();
        let mut has_run = vec![false; program.flow.blocks.len()];
        let mut mark = |outcome: &Outcome| {
            outcome.readings.coverage.blocks.iter().for_each(|block| has_run[block.index()] = true);
        };
        if let Some(first) = inputs.first() {
            let mut batch = tracer.batch(Watch::Blocks);
            batch.push(&tracer.read(first)?, Origin::default());
            mark(tracer.program.run_alone(&batch)?);
        }
        tracer.run(&Vec::from_iter(inputs.iter().map(PathBuf::as_path)), &Watch::Blocks, mark)?;
        for (file, path) in program.lines.files() {
            for code in program.lines.code(file).iter().filter(|code| code.line > 0) {
                let lines = self.0.entry(path.to_owned()).or_default();
                *lines.entry(code.line).or_default() |= has_run[code.block.index()];
            }
        }
        Ok(())
    }

    /// `genhtml` refuses a file that it cannot read, so such files are left out.
    pub fn as_lcov(&self, checkout: &Checkout) -> String {
        let mut text = String::new();
        for (file, covered, count) in self.counts() {
            let path =
                checkout.locate(file).and_then(|path| path.into_os_string().into_string().ok());
            let Some(path) = path.filter(|path| !path.contains(['\n', '\r'])) else {
                notify(printable(&format!(
                    "{file} is left out, as it was not found; see --source"
                )));
                continue;
            };
            let _ = writeln!(text, "TN:\nSF:{path}");
            for (line, &has_run) in &self.0[file] {
                let _ = writeln!(text, "DA:{line},{}", u8::from(has_run));
            }
            let _ = writeln!(text, "LF:{count}\nLH:{covered}\nend_of_record");
        }
        text
    }
}
