//! Says what is to happen at each of AFL++'s calls.
//!
//! For each entry, AFL++ runs its own early stages, then the plugin's stage, then its havoc. In
//! ours, the engine works and survivors are handed over. In the others, AFL++'s mutants run for as
//! long as its share of the time lasts; after that they are lent to the engine, and dropped.

use super::{
    chain::Chain,
    classifier::{Arrival, Classifier, Reason},
    delivery::Delivery,
    new_seeds,
    primer::Primer,
    short_entries::{self, PaddedSeeds},
    steering::{Steering, Step},
    turns::Account,
};
use crate::{
    error::Error,
    files,
    mutate::Cutter,
    steer::task::Borrow,
    store::AflFolder,
    toolchain::{LARGEST_INPUT, Lengths},
};
use std::{
    cell::OnceCell,
    collections::HashMap,
    fs::File,
    path::{Path, PathBuf},
    time::Instant,
};

/// So many bytes run in place of a mutant that cannot be dropped.
const STAND_IN: usize = 64;
const FEWEST_CALLS: u32 = 64;
const MOST_CALLS: u32 = 1 << 20;
const FAILURES_IN_TRIMMING: u32 = 8;

/// How the user has set AFL++ up.
pub(super) struct Options {
    pub afl_folder: PathBuf,
    pub lengths: Lengths,
    /// Its entries are what runs, so padding or cutting one changes nothing but its length.
    pub are_entries_plain: bool,
    /// It saves a mutant as its operators left it, even where it ran a longer or shorter one.
    pub saves_unfitted: bool,
    pub chain: Chain,
    /// Where it writes each input, unless the program takes them from shared memory.
    pub input_file: PathBuf,
}

struct Entry {
    /// AFL++'s own, if it announces every entry in order.
    number: u32,
    /// It has come from the worker, or is too short to be cut.
    is_shrunk: bool,
    /// AFL++ would read past its end to lengthen it.
    is_withheld: bool,
}

/// Where AFL++ is with its present entry.
#[derive(Clone, Copy, PartialEq)]
enum Lap {
    /// Before our stage, and whether its mutants run.
    Early(bool),
    /// With the calls so far.
    Ours(u32),
    Late,
}

pub(super) struct Adapter {
    steering: Steering,
    options: Options,
    classifier: Classifier,
    entries: HashMap<PathBuf, Entry>,
    padded: PaddedSeeds,
    primer: Primer,
    /// The havoc mutant that AFL++ is making only grows a buffer.
    is_priming: bool,
    /// Calibrating a find swaps two of AFL++'s buffers, and the stages before havoc go on with a
    /// pointer to the wrong one, which havoc may free. Bytes from elsewhere make it look again.
    has_stale_buffer: bool,
    lap: Lap,
    /// How often AFL++ is to call in our stage. It asks beforehand.
    calls: u32,
    trims: bool,
    cutter: Option<Cutter>,
    running: Option<(Reason, Instant)>,
    /// The last input that ran; and that as we passed it on, if a later mutator may change it.
    input: Vec<u8>,
    passed_on: Vec<u8>,
    delivery: OnceCell<Option<Delivery>>,
    /// What AFL++ gets in our stage. FrameShift writes its entry's fields there, at any offset.
    given: Box<[u8]>,
    /// That input as it should be, until it has been put back.
    intact: Option<Vec<u8>>,
    /// For other bytes that AFL++ gets.
    spare: Vec<u8>,
    /// It marks the instance as running.
    _lock: File,
}

impl Adapter {
    pub fn new(steering: Steering, options: Options, lock: File) -> Self {
        let (classifier, entries, padded, primer, is_priming, trims, cutter) = Default::default();
        let (running, input, passed_on, delivery, intact, spare) = Default::default();
        Self {
            steering,
            options,
            classifier,
            entries,
            padded,
            primer,
            is_priming,
            has_stale_buffer: false,
            lap: Lap::Early(true),
            calls: FEWEST_CALLS,
            trims,
            cutter,
            running,
            input,
            passed_on,
            delivery,
            given: vec![0; LARGEST_INPUT].into(),
            intact,
            spare,
            _lock: lock,
        }
    }

    pub fn is_in_dry_run(&self) -> bool {
        self.classifier.is_in_dry_run()
    }

    /// Says whether it has rewritten the file.
    pub fn announce(&mut self, file: &Path) -> bool {
        self.after_run();
        let arrival = self.classifier.announced(file);
        let Options { afl_folder, lengths, are_entries_plain, .. } = &self.options;
        let is_short = *are_entries_plain && short_entries::is_short(file, *lengths);
        let is_padded = is_short
            && arrival == Arrival::Initial
            && self.padded.pad(file, *lengths, afl_folder).is_ok();
        // An import is already in AFL++'s memory, and cannot be padded.
        self.take_in(file, arrival, is_short && arrival == Arrival::Imported);
        is_padded
    }

    /// Only a patched AFL++ asks: the number of the entry that the engine has exploited last.
    pub fn pick(&mut self) -> Option<u32> {
        // Our own stage comes only with an entry that AFL++ has drawn, so the two take turns.
        let seed = self.steering.engine.world.last_exploited.take()?;
        let entry = self.entries.get(self.steering.journal.recorder.files.path(seed)?)?;
        (!entry.is_withheld).then_some(entry.number)
    }

    pub fn accepts(&mut self, file: &Path) -> bool {
        self.move_on();
        if self.is_in_dry_run() {
            self.steering.began_fuzzing(self.options.chain.has_post_processor());
        }
        self.classifier.offered();
        // Older releases do not announce the entries that they take from other instances.
        if !self.entries.contains_key(file) {
            self.take_in(file, Arrival::Imported, false);
        }
        let (entry, is_due) = (&self.entries[file], self.steering.turns.is_due(Account::Stages));
        self.trims = is_due && !entry.is_shrunk && self.options.are_entries_plain;
        self.lap = Lap::Early(is_due);
        !entry.is_withheld
    }

    /// AFL++'s own trimming takes hundreds of runs, and ours a few. Says whether it has begun.
    pub fn begin_trimming(&mut self, entry: &[u8]) -> bool {
        let cutter = || Cutter::new(entry, None, self.options.lengths.least, FAILURES_IN_TRIMMING);
        self.cutter = self.trims.then(cutter).filter(|cutter| cutter.write(&mut self.spare));
        self.cutter.is_some()
    }

    pub fn next_cut(&mut self) -> &[u8] {
        &self.spare
    }

    /// Says whether there is another cut.
    pub fn after_cut(&mut self, is_as_good: bool) -> bool {
        self.after_run();
        self.cutter.iter_mut().for_each(|cutter| cutter.observe(is_as_good));
        self.cutter.take_if(|cutter| !cutter.write(&mut self.spare));
        self.cutter.is_some()
    }

    /// Returns how often AFL++ is to call [`Self::next_input`].
    pub fn begin_stage(&mut self) -> u32 {
        self.move_on();
        let may_run = self.primer.is_ready() || !self.options.chain.has_post_processor();
        self.lap = if may_run { Lap::Ours(0) } else { Lap::Late };
        self.calls * u32::from(may_run)
    }

    /// No bytes skip the call. `entry` is AFL++'s present one.
    pub fn next_input(&mut self, entry: &[u8]) -> &[u8] {
        let Lap::Ours(calls) = self.lap else { return &self.given[..0] };
        self.after_run();
        self.lap = Lap::Ours(calls + 1);
        let mut input = self.intact.take().unwrap_or_default();
        match self.steering.next() {
            Step::Run(ours) => ours.clone_into(&mut input),
            Step::Pulse => {
                self.options.lengths.copy_fitted(entry, &mut input);
                self.pay(Account::Havoc);
            }
            Step::Leave => {
                (self.lap, self.calls) = (Lap::Late, (2 * calls).clamp(FEWEST_CALLS, MOST_CALLS));
                self.pay(Account::Loans);
                return &self.given[..0];
            }
        }
        if calls + 1 == self.calls {
            self.calls = (2 * self.calls).min(MOST_CALLS);
        }
        self.classifier.operator();
        let given = &mut self.given[..input.len()];
        given.copy_from_slice(self.intact.insert(input));
        given
    }

    /// Call before AFL++'s buffer is looked at, which may be ours.
    pub fn undo_frameshift(&mut self) {
        // Then the change may be that mutator's.
        if self.options.chain.has_earlier_post_processor {
            return;
        }
        if let (Some(intact), Lap::Ours(_)) = (&self.intact, self.lap) {
            self.given[..intact.len()].copy_from_slice(intact);
        }
    }

    pub fn begin_havoc(&mut self) {
        self.move_on();
        self.classifier.began_havoc();
        (self.lap, self.has_stale_buffer) = (Lap::Late, true);
    }

    pub fn before_operator<'a>(&'a mut self, buffer: &'a [u8], max_size: usize) -> &'a [u8] {
        self.after_run();
        let (lengths, is_stale) =
            (self.options.lengths, std::mem::take(&mut self.has_stale_buffer));
        if self.classifier.operator() && self.options.chain.has_post_processor() {
            self.is_priming = !is_stale && self.primer.must_grow(buffer.as_ptr().addr());
        }
        if self.is_priming {
            self.primer.filler(max_size)
        } else if self.options.saves_unfitted && lengths.fit(buffer.len()) != buffer.len() {
            fitted(&mut self.spare, buffer, lengths)
        } else if is_stale {
            buffer.clone_into(&mut self.spare);
            &self.spare
        } else {
            buffer
        }
    }

    /// Returns what is to run; no bytes drop it.
    pub fn before_run<'a>(&'a mut self, buffer: &'a [u8]) -> &'a [u8] {
        self.after_run();
        let lengths = self.options.lengths;
        let buffer = if self.is_in_dry_run() { self.padded.as_it_was(buffer) } else { buffer };
        let mut cut = &buffer[..buffer.len().min(lengths.greatest)];
        let is_same_input = self.input == cut || self.passed_on == cut;
        let reason = self.classifier.run(is_same_input);
        let is_ours = reason == Reason::Mutant && self.intact.take().is_some();
        let is_afls = !is_ours && matches!(reason, Reason::Mutant | Reason::OwnStage);
        if is_afls || reason == Reason::Import {
            self.steering.settle();
        }
        let is_unfit = self.options.saves_unfitted && lengths.fit(buffer.len()) != buffer.len();
        let is_filler = std::mem::take(&mut self.is_priming);
        if is_filler {
            cut = &cut[..cut.len().min(STAND_IN)];
        } else if buffer.is_empty() || (is_afls && reason == Reason::Mutant && is_unfit) {
            return &[];
        } else if is_afls && !self.runs_for_afl() {
            self.steering.engine.task::<Borrow>().into_iter().for_each(|task| task.lend(cut));
            self.classifier.dropped();
            return &[];
        } else if reason == Reason::Import {
            self.pay(Account::Free);
        }
        // AFL++ would lengthen it from past the end of its buffer. Before havoc, it leaves its own
        // buffers as they were only with that one setting.
        let pads = is_afls
            && cut.len() < lengths.least
            && (reason == Reason::Mutant || self.options.saves_unfitted);
        let swaps = is_afls
            && reason == Reason::Mutant
            && self.options.chain.has_post_processor()
            && !self.primer.is_ready();
        let is_repeat = is_same_input && matches!(reason, Reason::NewEntry | Reason::Calibration);
        // AFL++ takes its time limit from the dry run.
        self.steering.announce_run(is_repeat && !self.is_in_dry_run());
        self.running = Some((reason, Instant::now()));
        if is_filler || pads || swaps {
            return fitted(&mut self.input, cut, lengths);
        }
        cut.clone_into(&mut self.input);
        buffer
    }

    /// Accounts for the last run, unless that has been done.
    pub fn after_run(&mut self) {
        let Some((reason, began)) = self.running.take() else { return };
        let time = began.elapsed();
        self.follow_later_mutators();
        // AFL++ only warns of a seed that crashes.
        if self.steering.ran(&self.input, time, reason != Reason::Import) && self.is_in_dry_run() {
            let saved =
                AflFolder(&self.options.afl_folder).add_crash(&self.input, self.steering.age());
            saved.unwrap_or_else(|error| self.report(error));
        }
    }

    pub fn stop(&mut self) {
        self.after_run();
        if self.steering.stop(AflFolder(&self.options.afl_folder)) {
            new_seeds::forgo_fast_resume(&self.options.afl_folder);
        }
    }

    pub fn report(&mut self, error: Error) {
        self.steering.report(error);
    }

    fn move_on(&mut self) {
        self.after_run();
        self.steering.settle();
        self.intact = None;
    }

    fn take_in(&mut self, file: &Path, arrival: Arrival, is_withheld: bool) {
        let is_found = arrival == Arrival::Found;
        let is_ours = is_found && self.steering.take_entry(file);
        let is_shrunk = is_ours && self.steering.turns.has_worker;
        let number = self.entries.len() as u32;
        self.entries.insert(file.to_owned(), Entry { number, is_shrunk, is_withheld });
        let bytes = (!is_ours).then(|| files::read_start(file, LARGEST_INPUT).ok()).flatten();
        if let Some(bytes) = bytes.filter(|bytes| !bytes.is_empty()) {
            self.steering.adopt(file, &bytes, is_found);
        }
    }

    /// Whether AFL++'s next mutant is to run, and at whose cost.
    fn runs_for_afl(&mut self) -> bool {
        let turns = &self.steering.turns;
        let (account, is_due) = match self.lap {
            _ if self.cutter.is_some() => (Account::Stages, true),
            Lap::Early(runs) => {
                (Account::Stages, runs && turns.may_finish_stages(self.steering.age()))
            }
            _ => (Account::Havoc, turns.is_due(Account::Havoc)),
        };
        // Plain AFL++ never hands a mutator an empty input, so a later one may not bear it.
        let runs = is_due || self.options.chain.has_post_processor();
        if let Lap::Early(_) = self.lap {
            self.lap = Lap::Early(runs);
        }
        if runs || self.steering.turns.payer() != Account::Loans {
            self.pay(if runs { account } else { Account::Loans });
        }
        runs
    }

    fn pay(&mut self, account: Account) {
        self.steering.turns.begin(account, &mut self.steering.engine);
    }

    /// A trigger that we keep must be what ran.
    fn follow_later_mutators(&mut self) {
        let Options { chain, input_file, .. } = &self.options;
        let open = || chain.has_later_post_processor().then(|| Delivery::open(input_file.clone()));
        let Some(delivery) = self.delivery.get_or_init(open) else { return };
        self.input.clone_into(&mut self.passed_on);
        if !delivery.read(&mut self.input) {
            self.passed_on.clone_into(&mut self.input);
        }
    }
}

fn fitted<'a>(spare: &'a mut Vec<u8>, bytes: &[u8], lengths: Lengths) -> &'a [u8] {
    lengths.copy_fitted(bytes, spare);
    spare
}
