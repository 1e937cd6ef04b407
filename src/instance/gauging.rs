//! Switches gauges on for the runs of a job that needs them, and reads them. In all other runs
//! they are off.

use crate::{
    layout,
    program::{Gauged, Program, SiteId},
    schedule::{Job, Objective},
    shared::{Allowance, Gauges, Switch},
};
use std::collections::HashMap;

/// The site that a job is for is followed through long loops, at a cost of some milliseconds.
const OF_THE_TARGET: Allowance = layout::MOST_ALLOWANCE;
const IN_A_SURVEY: Allowance = 8;
const OF_THE_OTHERS: Allowance = 6;

#[derive(Default)]
enum On {
    #[default]
    None,
    All,
    Watched,
}

#[derive(Default)]
pub(super) struct Gauging {
    /// Learnt from surveys.
    switches: HashMap<SiteId, Switch>,
    watched: Vec<Switch>,
    on: On,
    readings: Vec<Gauged>,
}

impl Gauging {
    pub fn switch_on(&mut self, job: &Job, gauges: &Gauges) {
        match job.objective {
            Objective::Survey => {
                gauges.set_all(IN_A_SURVEY);
                self.on = On::All;
            }
            Objective::Close(bound) => {
                self.watched.clear();
                let sites = job.sites().chain([bound.site]);
                self.watched.extend(sites.filter_map(|site| self.switches.get(&site)));
                self.watched.iter().for_each(|&switch| gauges.set(switch, OF_THE_OTHERS));
                self.switches.get(&bound.site).inspect(|&&own| gauges.set(own, OF_THE_TARGET));
                self.on = On::Watched;
            }
            _ => return,
        }
        gauges.clear_readings();
    }

    /// Call after every run. It switches all off, and says whether any was on.
    pub fn read(&mut self, gauges: &Gauges, program: &Program) -> bool {
        let is_survey = match std::mem::take(&mut self.on) {
            On::None => return false,
            On::All => true,
            On::Watched => false,
        };
        self.readings.clear();
        for (switch, gauged) in gauges.readings(program) {
            if is_survey {
                self.switches.insert(gauged.0.site, switch);
            }
            self.readings.push(gauged);
        }
        match is_survey {
            true => gauges.set_all(0),
            false => self.watched.iter().for_each(|&switch| gauges.set(switch, 0)),
        }
        true
    }

    /// Of the last run that had any on.
    pub fn readings(&self) -> &[Gauged] {
        &self.readings
    }
}
