//! Passes each of AFL++'s calls on to the instance, as what the classifier says that it is.

use super::{
    chain::Chain,
    classifier::{Arrival, Classifier, Reason},
    delivery::Delivery,
    entries::Entries,
    picker::Picker,
    primer::{Primer, Readiness},
    second_runs::SecondRuns,
    short_entries::{self, PaddedSeeds},
};
use crate::{
    error::Error,
    instance::{Instance, RunKind},
    store::AflFolder,
    toolchain::Lengths,
};
use std::{
    cell::OnceCell,
    fs::File,
    path::{Path, PathBuf},
};

/// So many bytes run in place of a mutant that cannot be dropped.
const STAND_IN: usize = 64;

/// What becomes of the havoc mutant that AFL++ is making.
#[derive(Clone, Copy, PartialEq)]
enum Mutant {
    /// It only grows a buffer.
    Priming,
    /// The picked seed's job is over before AFL++'s count of its mutants.
    Surplus,
    Wanted,
}

/// How the user has set AFL++ up.
pub(super) struct Options {
    pub afl_folder: PathBuf,
    pub lengths: Lengths,
    /// Its entries are what runs, so padding one changes nothing but its length.
    pub pads_entries: bool,
    /// It saves a mutant as its operators left it, even where it ran a longer or shorter one.
    pub saves_unfitted: bool,
    pub may_defer_second_runs: bool,
    pub chain: Chain,
    /// Where it writes each input, unless the program takes them from shared memory.
    pub input_file: PathBuf,
}

pub(super) struct Adapter {
    instance: Instance,
    options: Options,
    classifier: Classifier,
    entries: Entries,
    padded: PaddedSeeds,
    primer: Primer,
    picker: Picker,
    second_runs: SecondRuns,
    mutant: Mutant,
    running: Option<Reason>,
    /// Only if a later mutator may change what we pass on.
    delivery: OnceCell<Option<Delivery>>,
    /// The last input, as it was before that mutator's turn.
    passed_on: Vec<u8>,
    /// For bytes that have to be fitted to the lengths.
    spare: Vec<u8>,
    /// It marks the instance as running.
    _lock: File,
}

impl Adapter {
    pub fn new(instance: Instance, options: Options, lock: File) -> Self {
        Self {
            instance,
            second_runs: SecondRuns::new(options.may_defer_second_runs),
            options,
            classifier: Classifier::default(),
            entries: Entries::default(),
            padded: PaddedSeeds::default(),
            primer: Primer::default(),
            picker: Picker::default(),
            mutant: Mutant::Wanted,
            running: None,
            delivery: OnceCell::new(),
            passed_on: Vec::new(),
            spare: Vec::new(),
            _lock: lock,
        }
    }

    pub fn is_in_dry_run(&self) -> bool {
        self.classifier.is_in_dry_run()
    }

    /// Says whether it has rewritten the file.
    pub fn announce(&mut self, file: &Path) -> bool {
        self.after_run();
        let seed = self.entries.seed_of(file, &mut self.instance);
        let Options { afl_folder, lengths, pads_entries, .. } = &self.options;
        let is_short = *pads_entries && short_entries::is_short(file, *lengths);
        let arrival = self.classifier.announced(file);
        if arrival == Arrival::Initial {
            self.entries.expect_in_dry_run(seed, file);
            return is_short && self.padded.pad(file, *lengths, afl_folder).is_ok();
        }
        self.entries.runs_next = Some(seed);
        self.instance.queued(seed, arrival == Arrival::Imported);
        // It is already in AFL++'s memory, and cannot be padded.
        if is_short && arrival == Arrival::Imported {
            self.entries.withhold(seed);
        }
        false
    }

    /// Only a patched AFL++ asks: the number of the entry to fuzz next, and its mutants.
    pub fn pick(&mut self) -> Option<(u32, u32)> {
        self.after_run();
        self.instance.settle();
        let age = self.instance.age();
        let seed = self.instance.scheduler().pick(age);
        // A seed that only we keep is substituted, for as many mutants, in the entry of the last job.
        let is_queued = |&seed: &_| self.entries.number_of(seed).is_some();
        let entry = seed.and_then(|seed| Some(seed).filter(is_queued).or(self.picker.last()));
        let seed = self.picker.pick(entry)?;
        Some((self.entries.number_of(seed)?, self.instance.scheduler().mutants_left()))
    }

    pub fn accepts(&mut self, file: &Path) -> bool {
        self.after_run();
        self.instance.settle();
        if self.is_in_dry_run() {
            self.entries.end_dry_run();
            self.instance.began_fuzzing();
        }
        self.classifier.offered();
        let seed = self.entries.seed_of(file, &mut self.instance);
        if self.entries.number_of(seed).is_none() {
            return false;
        }
        if self.picker.is_patched() {
            self.instance.scheduler().accept(seed);
            return true;
        }
        self.instance.scheduler().accepts(seed)
    }

    pub fn begin_havoc(&mut self) {
        self.after_run();
        self.classifier.began_havoc();
        self.primer.interrupt();
        self.picker.began_havoc();
        self.instance.scheduler().began_havoc();
    }

    /// Substitution: the first operator of a mutant gets the job's seed for AFL++'s entry.
    pub fn before_operator<'a>(&'a mut self, buffer: &'a [u8], max_size: usize) -> &'a [u8] {
        self.after_run();
        let mut bytes = buffer;
        if !self.classifier.operator() {
            self.instance.after_operator(buffer);
        } else {
            let readiness = self.primer.check(buffer);
            self.mutant =
                if readiness == Readiness::Grow { Mutant::Priming } else { Mutant::Wanted };
            if readiness == Readiness::Ready {
                let allows =
                    |seed| self.picker.allows(seed) || self.entries.number_of(seed).is_none();
                let (is_ours, substitute) = self.instance.begin_mutant(allows);
                if !is_ours && self.picker.has_picked() {
                    self.mutant = Mutant::Surplus;
                }
                bytes = substitute.map_or(buffer, |seed| &seed[..seed.len().min(max_size)]);
            }
        }
        if self.mutant == Mutant::Priming {
            return self.primer.filler(max_size);
        }
        let lengths = self.options.lengths;
        if self.options.saves_unfitted && lengths.fit(bytes.len()) != bytes.len() {
            return fitted(&mut self.spare, bytes, lengths);
        }
        bytes
    }

    /// Returns what is to run; no bytes drop it.
    pub fn before_run<'a>(&'a mut self, buffer: &'a [u8]) -> &'a [u8] {
        self.after_run();
        let lengths = self.options.lengths;
        let buffer = if self.is_in_dry_run() { self.padded.as_it_was(buffer) } else { buffer };
        let cut = &buffer[..buffer.len().min(lengths.greatest)];
        let run = self.classifier.run(|| self.instance.input() == cut || self.passed_on == cut);
        let is_unfit = self.options.saves_unfitted && lengths.fit(buffer.len()) != buffer.len();
        if buffer.is_empty()
            || (run == Reason::Mutant && (self.mutant != Mutant::Wanted || is_unfit))
        {
            self.instance.drop_mutant();
            // Plain AFL++ never hands a mutator an empty input, so a later one may not bear it.
            let rest = &cut[..cut.len().min(if self.delivery().is_some() { STAND_IN } else { 0 })];
            if !rest.is_empty() {
                self.running = Some(run);
                self.instance.run(RunKind::Own, rest);
            }
            return rest;
        }
        self.running = Some(run);
        let seed = |seed: Option<_>| seed.map_or(RunKind::Own, RunKind::Seed);
        let kind = match run {
            Reason::Mutant if self.instance.run_mutant(buffer, lengths) => {
                return self.instance.input();
            }
            Reason::Mutant => return buffer,
            Reason::SecondRun if self.defer_second_run() => {
                self.instance.run_seed_instead(lengths);
                return self.instance.input();
            }
            Reason::SecondRun | Reason::Calibration => RunKind::Repeat,
            Reason::DryRun => seed(self.entries.recognise(buffer)),
            Reason::NewEntry => seed(self.entries.runs_next.take()),
            Reason::Import => RunKind::Import,
            Reason::OwnStage => RunKind::Own,
        };
        // AFL++ would lengthen it from past the end of a short entry. Only with this setting does it
        // leave its own buffers as they were, once we have given it another.
        if run == Reason::OwnStage && self.options.saves_unfitted && buffer.len() < lengths.least {
            self.instance.run(kind, fitted(&mut self.spare, buffer, lengths));
            return self.instance.input();
        }
        self.instance.run(kind, cut);
        buffer
    }

    /// Accounts for the last execution, unless that has been done.
    pub fn after_run(&mut self) {
        let Some(run) = self.running.take() else { return };
        self.follow_later_mutators();
        let Some(ended) = self.instance.end_run() else { return };
        // What a chained mutator makes could pass for a cut.
        if run == Reason::OwnStage && self.options.pads_entries {
            let length = self.instance.input().len();
            self.instance.scheduler().ran_own_stage(length, ended.time);
        }
        let is_rationed =
            run == Reason::SecondRun && self.instance.is_unqueued_edit() && !ended.has_crashed;
        self.second_runs.count(ended.time, is_rationed);
        // AFL++ only warns of a seed that crashes.
        if ended.has_crashed && self.is_in_dry_run() {
            let saved = self.afl_folder().add_crash(self.instance.input(), self.instance.age());
            saved.unwrap_or_else(|error| self.report(error));
        }
    }

    pub fn stop(&mut self) {
        self.after_run();
        self.instance.stop();
    }

    pub fn report(&mut self, error: Error) {
        self.instance.report(error);
    }

    fn delivery(&self) -> Option<&Delivery> {
        let Options { chain, input_file, .. } = &self.options;
        let open = || chain.has_later_post_processor().then(|| Delivery::open(input_file.clone()));
        self.delivery.get_or_init(open).as_ref()
    }

    /// A trigger or a seed that we keep must be what ran.
    fn follow_later_mutators(&mut self) {
        self.delivery();
        let Some(Some(delivery)) = self.delivery.get() else { return };
        self.instance.input().clone_into(&mut self.passed_on);
        if delivery.read(&mut self.spare) {
            self.instance.amend_input(&self.spare);
        }
    }

    fn afl_folder(&self) -> AflFolder<'_> {
        AflFolder(&self.options.afl_folder)
    }

    /// Says whether the input is safely saved for later.
    fn defer_second_run(&self) -> bool {
        self.instance.is_unqueued_edit()
            && self.second_runs.is_over_ration()
            && self.afl_folder().add_unchecked(self.instance.input(), self.instance.age()).is_ok()
    }
}

fn fitted<'a>(spare: &'a mut Vec<u8>, bytes: &[u8], lengths: Lengths) -> &'a [u8] {
    lengths.copy_fitted(bytes, spare);
    spare
}
