//! Switches on what a batch is to watch, reads it, and switches it off again.

use crate::{
    error::Result,
    findings::{Flag, flags_by_block},
    program::{BranchId, Edge, Operands, Program},
    secrets::Secrets,
    shared::{Logging, ProbeMap},
    steer::{Readings, Watch},
};
use std::sync::Arc;

/// In a survey, each gauge follows 2 to the this many accesses.
const IN_A_SURVEY: u8 = 8;

pub(crate) struct Probes {
    pub map: ProbeMap,
    pub program: Arc<Program>,
    /// Those without which some flagged block cannot be seen to run.
    witnesses: Vec<BranchId>,
    /// The solvers would copy one into the queue, so they are not shown it.
    secrets: Arc<Secrets>,
    /// By site: the number of its probe.
    of_sites: Arc<[Option<u32>]>,
}

impl Probes {
    pub fn new(
        map: ProbeMap,
        program: Arc<Program>,
        flags: &[Flag],
        secrets: Arc<Secrets>,
    ) -> Self {
        let flagged = flags_by_block(flags);
        let (mut witnesses, mut of_sites) = (Vec::new(), vec![None; program.site_count()]);
        for (number, probe) in (0..).zip(program.probes()) {
            let mut blocks = probe.blocks.iter();
            match probe.branch {
                Some(branch) => {
                    witnesses.extend(blocks.any(|it| flagged.contains_key(it)).then_some(branch))
                }
                None => {
                    let sites = blocks.flat_map(|&block| &program.flow.block(block).sites);
                    sites.for_each(|site| of_sites[site.index()] = Some(number));
                }
            }
        }
        Self { map, program, witnesses, secrets, of_sites: of_sites.into() }
    }

    /// [`Watch::Blocks`] then misses none, and runs are slower.
    pub fn seeing_every_block(self) -> Self {
        Self {
            witnesses: self.program.probes().iter().filter_map(|probe| probe.branch).collect(),
            ..self
        }
    }

    /// The same, for another process.
    pub fn with_new_map(&self) -> Result<Self> {
        let (program, witnesses) = (Arc::clone(&self.program), self.witnesses.clone());
        Ok(Self {
            map: ProbeMap::create(&program)?,
            program,
            witnesses,
            secrets: Arc::clone(&self.secrets),
            of_sites: Arc::clone(&self.of_sites),
        })
    }

    /// The offset in the map of the probe that the worker is to watch, or 0.
    pub fn through(&self, watch: &Watch) -> usize {
        let Watch::Through(site) = watch else { return 0 };
        self.of_sites[site.index()].map_or(0, |probe| self.map.offset_of(probe as usize))
    }

    pub fn switch_on(&self, watch: &Watch) {
        let (map, gauges) = (&self.map, self.map.gauges());
        match watch {
            Watch::Nothing | Watch::Features | Watch::Through(_) => {}
            Watch::Gauges(all) => {
                gauges.clear_readings();
                all.iter().for_each(|&(switch, allowance)| gauges.set(switch, allowance));
            }
            Watch::Blocks => {
                map.clear_hits();
                map.switch(&self.witnesses, true);
            }
            Watch::Everything => {
                map.clear_hits();
                map.log_everywhere();
                gauges.clear_readings();
                gauges.set_all(IN_A_SURVEY);
            }
            Watch::Exit(exit) => map.log_at(exit.branch, Logging::All { exit: exit.number }),
            Watch::Branches(branches) => map.switch(branches, true),
        }
    }

    fn has_secret(&self, operands: &Operands) -> bool {
        let has_one = |bytes: &[u8]| self.secrets.found_in(bytes).is_some();
        match operands {
            Operands::Bytes { left, right, .. } => has_one(left) || has_one(right),
            Operands::Numbers(numbers) => [numbers.left, numbers.right]
                .iter()
                .any(|word| has_one(&word.to_le_bytes()) || has_one(&word.to_be_bytes())),
        }
    }

    /// `run_of` says which run left a reading its least room.
    pub fn read(
        &self,
        watch: &Watch,
        run_of: impl Fn(usize, Edge) -> usize,
        readings: &mut Readings,
    ) {
        let (map, gauges) = (&self.map, self.map.gauges());
        let gauged = || gauges.readings(&self.program);
        let logged = || map.logged().filter(|each| !self.has_secret(&each.operands));
        match watch {
            Watch::Nothing | Watch::Features | Watch::Through(_) => {}
            Watch::Gauges(all) => {
                readings.gauged.extend(gauged().map(|(at, it)| (run_of(at, it.bound.edge), it)));
                all.iter().for_each(|&(switch, _)| gauges.set(switch, 0));
            }
            Watch::Blocks => {
                readings.coverage = self.program.coverage(map.hits());
                map.switch(&self.witnesses, false);
            }
            Watch::Everything => {
                readings.coverage = self.program.coverage(map.hits());
                readings.gauged = gauged().map(|(_, each)| (0, each)).collect();
                readings.logged = logged().collect();
                // This also undoes whatever the program has written to the switches.
                map.switch_all_off();
                gauges.set_all(0);
            }
            Watch::Exit(exit) => {
                readings.logged = logged().collect();
                map.switch(&[exit.branch], false);
            }
            Watch::Branches(branches) => {
                readings.compared = branches.iter().map(|&it| map.comparison(it)).collect();
                map.switch(branches, false);
            }
        }
    }
}
