//! The memory in which a target says what it ran and where it crashed. The target can write
//! anything here, so nothing that is read back is used as an offset or a length.

use super::{
    Gauges,
    log::{Log, Logging},
    words::{WORD, Words, set_byte},
};
use crate::{
    error::{IoContext, Result},
    layout,
    mutate::Comparison,
    program::{BranchId, Logged, Program, SiteId},
};
use std::{
    fs::File,
    ops::Range,
    os::fd::{AsFd, AsRawFd, BorrowedFd},
    path::Path,
    process::Command,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Crash {
    /// None for an abort, stack exhaustion, or a fault in code that we did not build.
    pub site: Option<SiteId>,
    /// ASan's word for it, such as `heap-buffer-overflow`.
    pub kind: String,
}

pub struct ProbeMap {
    file: File,
    words: Words,
    /// The header and slots as the run-time must find them. The probes follow, then the
    /// branches' switches, their comparisons, and the gauges.
    directory: Vec<u64>,
    /// These two are in words.
    switches: Range<usize>,
    comparisons_end: usize,
    branch_count: usize,
}

impl ProbeMap {
    /// The variable that tells a target the number of the inherited descriptor.
    pub const VARIABLE: &str = layout::MAP_VARIABLE;

    pub fn create(program: &Program) -> Result<Self> {
        let units = program.units();
        let hits_offset = layout::MAP_SIZE + units.len() * layout::SLOT_SIZE;
        let branch_count: usize = units.iter().map(|unit| unit.branches.len()).sum();
        let switches_offset = hits_offset + program.probes().len().next_multiple_of(WORD);
        let comparisons_offset = switches_offset + branch_count.next_multiple_of(WORD);
        let comparison_at = |branch: usize| comparisons_offset + branch * layout::COMPARISON_SIZE;
        let mut directory = vec![0; hits_offset / WORD];
        let mut set = |offset: usize, value: u64| directory[offset / WORD] = value;
        set(layout::MAP_MAGIC_AT, layout::MAP_MAGIC);
        set(layout::MAP_FORMAT_AT, layout::FORMAT);
        set(layout::MAP_SLOTS_OFFSET_AT, layout::MAP_SIZE as u64);
        set(layout::MAP_SLOT_COUNT_AT, units.len() as u64);
        set(layout::MAP_NO_OFFSET_AT, u64::MAX);
        for (slot, unit) in (layout::MAP_SIZE..).step_by(layout::SLOT_SIZE).zip(units) {
            set(slot + layout::SLOT_UNIT_AT, unit.id);
            set(slot + layout::SLOT_HITS_OFFSET_AT, (hits_offset + unit.probes.start) as u64);
            set(slot + layout::SLOT_PROBE_COUNT_AT, unit.probes.len() as u64);
            let branch = unit.branches.start;
            set(slot + layout::SLOT_SWITCHES_OFFSET_AT, (switches_offset + branch) as u64);
            set(slot + layout::SLOT_COMPARISONS_OFFSET_AT, comparison_at(branch) as u64);
        }

        let size = comparison_at(branch_count).next_multiple_of(layout::LARGEST_PAGE)
            + layout::GAUGE_SPACE;
        let (file, words) = Words::sealed("bayzzer-probes", size)
            .cannot("create", Path::new("the shared probe map"))?;
        let switches = switches_offset / WORD..comparisons_offset / WORD;
        let comparisons_end = comparison_at(branch_count) / WORD;
        let map = Self { file, words, directory, switches, comparisons_end, branch_count };
        map.restore_directory();
        Ok(map)
    }

    pub fn descriptor(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }

    /// The map must outlive the command's start.
    pub(crate) fn lend_to(&self, command: &mut Command) {
        command.env(Self::VARIABLE, self.file.as_raw_fd().to_string());
        super::child::inherit(command, self.descriptor());
    }

    pub(crate) fn offset_of(&self, probe: usize) -> usize {
        self.directory.len() * WORD + probe
    }

    pub fn clear_hits(&self) {
        self.probe_words().iter().for_each(|word| word.store(0, Relaxed));
    }

    /// The indices of the probes that were hit since they were cleared.
    pub fn hits(&self) -> impl Iterator<Item = usize> {
        let words = self.probe_words().iter().map(|word| word.load(Relaxed));
        words.enumerate().filter(|&(_, word)| word != 0).flat_map(|(index, word)| {
            (index * WORD..)
                .zip(word.to_ne_bytes())
                .filter(|&(_, hit)| hit != 0)
                .map(|(probe, _)| probe)
        })
    }

    /// A probe that goes on has its comparison cleared.
    pub fn switch(&self, branches: &[BranchId], is_on: bool) {
        branches.iter().for_each(|&branch| self.set_switch(branch, is_on.into()));
    }

    pub fn switch_all_off(&self) {
        self.words[self.switches.clone()].iter().for_each(|word| word.store(0, Relaxed));
    }

    /// Switches every branch on, and has it log the strings that it compares.
    pub fn log_everywhere(&self) {
        let value = u64::from_ne_bytes([self.log().begin(Logging::NewStrings); WORD]);
        self.words[self.switches.clone()].iter().for_each(|word| word.store(value, Relaxed));
        self.words[self.switches.end..self.comparisons_end]
            .iter()
            .for_each(|word| word.store(0, Relaxed));
    }

    pub(crate) fn log_at(&self, branch: BranchId, logging: Logging) {
        self.set_switch(branch, self.log().begin(logging));
    }

    pub(crate) fn logged(&self) -> impl Iterator<Item = Logged> {
        self.log().entries()
    }

    pub fn comparison(&self, branch: BranchId) -> Comparison {
        let word = |offset: usize| self.comparison_words(branch)[offset / WORD].load(Relaxed);
        let digest = word(layout::COMPARISON_DIGEST_AT);
        let count = digest % (1 << layout::COUNT_BITS);
        Comparison { count, digest, difference: word(layout::COMPARISON_DIFFERENCE_AT) }
    }

    /// The crash since the last call, if there was one. The target must have stopped.
    pub fn take_crash(&self, program: &Program) -> Option<Crash> {
        let word = |offset: usize| self.words[offset / WORD].load(Relaxed);
        let outcome = word(layout::MAP_OUTCOME_AT);
        if outcome == layout::NO_CRASH {
            return None;
        }
        let site =
            program.site_at(word(layout::MAP_CRASH_UNIT_AT), word(layout::MAP_CRASH_ACCESS_AT));
        let kind = (0..layout::KIND_SIZE)
            .step_by(WORD)
            .flat_map(|offset| word(layout::MAP_CRASH_KIND_AT + offset).to_ne_bytes())
            .take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'-')
            .map(char::from)
            .collect();
        self.restore_directory();
        Some(Crash { site: site.filter(|_| outcome == layout::CRASH_AT_SITE), kind })
    }

    /// Tells the fork server whether AFL++'s next run is only to calibrate an entry once more.
    pub fn announce_run(&self, is_repeat: bool) {
        self.repeat().store(if is_repeat { layout::REPEAT_MAY_BE_SPARED } else { 0 }, Relaxed);
    }

    /// Whether it has then given the last run's counts again, and run nothing.
    pub fn was_run_spared(&self) -> bool {
        self.repeat().swap(0, Relaxed) == layout::REPEAT_WAS_SPARED
    }

    fn repeat(&self) -> &AtomicU64 {
        &self.gauges().0[layout::GAUGES_REPEAT_AT / WORD]
    }

    pub(crate) fn gauges(&self) -> Gauges<'_> {
        Gauges(&self.words[self.words.len() - layout::GAUGE_SPACE / WORD..])
    }

    fn log(&self) -> Log<'_> {
        let start = self.switches.start * WORD;
        let words = &self.gauges().0[layout::GAUGES_LOG_AT / WORD..];
        Log { words, switches: start..start + self.branch_count }
    }

    fn set_switch(&self, branch: BranchId, value: u8) {
        set_byte(&self.words[self.switches.clone()], branch.index(), value);
        if value != 0 {
            self.comparison_words(branch).iter().for_each(|word| word.store(0, Relaxed));
        }
    }

    fn restore_directory(&self) {
        self.gauges().announce();
        for (word, &value) in self.words.iter().zip(&self.directory) {
            word.store(value, Relaxed);
        }
    }

    fn probe_words(&self) -> &[AtomicU64] {
        &self.words[self.directory.len()..self.switches.start]
    }

    fn comparison_words(&self, branch: BranchId) -> &[AtomicU64] {
        let size = layout::COMPARISON_SIZE / WORD;
        &self.words[self.switches.end + branch.index() * size..][..size]
    }
}
