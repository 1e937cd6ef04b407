//! Finds the few faulty inputs among many, in as few processes as it can.

use super::{
    Examiner, Sighting, Verdict,
    examiner::{GiveUp, MEMORY_OPTIONS},
};
use crate::{
    error::{Error, Result},
    replay::{
        Address, BUDGETS_IN_LIMIT, Ending, LEAK, LEAK_FRAMES, NO_LEAK_CHECK, Reach, Traced,
        interrupted,
    },
    store::Category,
};
use parking_lot::Mutex;
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

/// So many inputs are first searched in one process, unless that can stop in time by itself. Their
/// number then follows their speed.
pub(crate) const BATCH: usize = 32;
const MOST_GROWTH: usize = 32;
/// Each process that has a hang among many takes this long, and halving makes several.
const LIMIT_OF_MANY: Duration = Duration::from_secs(1);
const QUICK_STACKS: &str = "fast_unwind_on_malloc=1";

/// What an examiner's searches have learnt so far.
#[derive(Default)]
pub(super) struct Searches {
    /// The first frames of each leak that an input has shown alone.
    seen_leaks: Mutex<BTreeSet<Vec<Address>>>,
    /// Once that has failed, it is not tried again.
    leak_check_failure: OnceLock<Error>,
    /// 0 until a process has shown how many it can take.
    in_a_process: AtomicUsize,
}

/// What one process has shown of many inputs.
enum Many {
    /// So many of the first have no news.
    Sound(usize),
    /// Some of so many has, and the run after this is to be of the `first` so many.
    Suspect { count: usize, first: usize },
    /// So many of the first have no news but these leaks.
    Leaky { count: usize, leaks: Vec<Traced> },
}

#[derive(Clone, Copy)]
struct Search<'a> {
    examiner: &'a Examiner,
    checks_memory: bool,
    timeout: Option<Duration>,
    give_up: GiveUp<'a>,
    /// Of the allocations. They slow a run severalfold; the quick ones lack frames, or have false
    /// ones, where code keeps no frame pointer.
    has_exact_stacks: bool,
}

impl Search<'_> {
    fn halve(self, inputs: &[&[u8]]) -> Vec<Result<Verdict>> {
        let Examiner { runner, searches, .. } = self.examiner;
        let limit_of_many = self.timeout.unwrap_or(runner.record.hang_limit).min(LIMIT_OF_MANY);
        // Inputs up to `suspects` are known to hold news, and are halved until it is found.
        let (mut verdicts, mut suspects, mut first) = (Vec::new(), 0, None);
        while let rest @ [input, ..] = &inputs[verdicts.len()..] {
            let (done, usual) = (verdicts.len(), self.usual_count());
            let count = if suspects > done { (suspects - done) / 2 } else { usual.min(rest.len()) };
            let count = first.take().unwrap_or(count);
            let (began, mut has_no_news) = (Instant::now(), true);
            if let Some(failure) = self.leak_check_failure() {
                let unproven = |verdict| match verdict {
                    Ok(Verdict::Clean(_)) => Err(failure.clone()),
                    other => other,
                };
                let plain = Self { checks_memory: false, ..self };
                verdicts.extend(plain.halve(rest).into_iter().map(unproven));
            } else if count <= 1 || !runner.record.takes_many() || (self.give_up)() {
                let leaks = || searches.seen_leaks.lock().len();
                let (seen, verdict) = (leaks(), self.run_alone(input));
                has_no_news = matches!(verdict, Ok(Verdict::Clean(_)))
                    || (is_leak(&verdict) && leaks() == seen);
                suspects *= usize::from(has_no_news);
                verdicts.push(verdict);
            } else {
                match self.run_many(&rest[..count], limit_of_many) {
                    Many::Sound(sound) => {
                        verdicts.resize_with(done + sound, || Ok(Verdict::Clean(0)))
                    }
                    Many::Leaky { count, leaks } => {
                        verdicts.extend(self.confirm(&rest[..count], &leaks))
                    }
                    Many::Suspect { count, first: next } => {
                        (suspects, first, has_no_news) = (done + count, Some(next), false);
                        searches.in_a_process.store(next.max(1), Relaxed);
                    }
                }
            }
            if has_no_news && count == usual {
                let room =
                    limit_of_many.div_duration_f32(BUDGETS_IN_LIMIT * began.elapsed()) as usize;
                searches.in_a_process.store(usual * room.clamp(1, MOST_GROWTH), Relaxed);
            }
        }
        verdicts
    }

    /// Runs each leak's inputs alone, until one has shown it. A quick stack gets one try; the inputs
    /// of those that stay unknown are searched again, with exact ones.
    fn confirm(self, inputs: &[&[u8]], leaks: &[Traced]) -> Vec<Result<Verdict>> {
        let mut verdicts = BTreeMap::new();
        for leak in leaks.iter().filter(|leak| self.can_tell(leak)) {
            let tries = if self.has_exact_stacks { usize::MAX } else { 1 };
            let own = leak.inputs.iter().flatten().take(tries);
            for &at in own.take_while(|_| !self.has_seen(leak)) {
                let verdict = verdicts.entry(at).or_insert_with(|| self.run_alone(inputs[at]));
                if leak.is_ring && is_leak(verdict) {
                    break;
                }
            }
        }
        if !self.has_exact_stacks {
            let unknown = leaks.iter().filter(|leak| !self.has_seen(leak));
            let suspects = BTreeSet::from_iter(unknown.flat_map(|leak| &leak.inputs));
            let is_suspect = |at: &usize| suspects.contains(&Some(*at)) || suspects.contains(&None);
            let due = (0..inputs.len()).filter(|at| is_suspect(at) && !verdicts.contains_key(at));
            let (due, again): (Vec<_>, Vec<_>) = due.map(|at| (at, inputs[at])).unzip();
            let exact = Self { has_exact_stacks: true, ..self };
            verdicts.extend(due.into_iter().zip(exact.halve(&again)));
        }
        (0..inputs.len()).map(|at| verdicts.remove(&at).unwrap_or(Ok(Verdict::Clean(0)))).collect()
    }

    /// A short quick stack may have broken off.
    fn can_tell(self, leak: &Traced) -> bool {
        self.has_exact_stacks || leak.stack.len() == LEAK_FRAMES
    }

    fn has_seen(self, leak: &Traced) -> bool {
        let seen = self.examiner.searches.seen_leaks.lock();
        let next = seen.range(leak.stack.clone()..).next();
        self.can_tell(leak) && next.is_some_and(|stack| stack.starts_with(&leak.stack))
    }

    fn leak_check_failure(&self) -> Option<&Error> {
        self.examiner.searches.leak_check_failure.get().filter(|_| self.checks_memory)
    }

    fn usual_count(self) -> usize {
        match self.examiner.searches.in_a_process.load(Relaxed) {
            0 if self.examiner.runner.takes_bundles() => usize::MAX,
            0 => BATCH,
            count => count,
        }
    }

    fn run_alone(self, input: &[u8]) -> Result<Verdict> {
        let Self { examiner, give_up, .. } = self;
        if give_up() {
            return Err(interrupted());
        }
        let hang_limit = self.timeout.unwrap_or_else(|| examiner.hang_limit(give_up));
        match self.checks_memory {
            true => examiner.check_memory(input, hang_limit, give_up),
            false => examiner.plain(input, hang_limit, give_up),
        }
    }

    /// In one process, within no more time than one of them may take.
    fn run_many(self, inputs: &[&[u8]], limit: Duration) -> Many {
        let Self { examiner: Examiner { runner, .. }, checks_memory, give_up, .. } = self;
        let options = match checks_memory {
            false => "",
            // A bundle keeps the limit itself, which spares the run that asks for the program's own.
            true if runner.takes_bundles() => MEMORY_OPTIONS,
            true => &self.examiner.habits(give_up).memory_options,
        };
        let stacks = if self.has_exact_stacks { "" } else { QUICK_STACKS };
        let runner = runner.changed(|it| it.with_options(options).with_options(stacks));
        let ended = runner.watching_heap(checks_memory).run_many(inputs, limit, give_up);
        let halved = |count| Many::Suspect { count, first: count / 2 };
        let Ok((ending, reach)) = ended else { return halved(inputs.len()) };
        let Reach { begun, is_in_the_last, leaks } = reach;
        let has_no_input = |leak: &Traced| leak.inputs.contains(&None) && !self.has_seen(leak);
        match (ending, leaks) {
            (Ending::Finished(_), _) => Many::Sound(begun),
            (_, Some(leaks)) if self.has_exact_stacks && leaks.iter().any(has_no_input) => {
                halved(begun)
            }
            (_, Some(leaks)) if checks_memory => Many::Leaky { count: begun, leaks },
            // Those before it are yet to be seen to end well.
            _ if is_in_the_last => Many::Suspect { count: begun, first: begun - 1 },
            _ => halved(begun),
        }
    }
}

impl Examiner {
    /// For inputs of which most are sound: one verdict for each. A leak that an earlier input has
    /// shown may be passed over. The `timeout` is in place of [`Self::hang_limit`].
    pub fn search(
        &self,
        inputs: &[&[u8]],
        checks_memory: bool,
        timeout: Option<Duration>,
        give_up: GiveUp,
    ) -> Vec<Result<Verdict>> {
        Search { examiner: self, checks_memory, timeout, give_up, has_exact_stacks: false }
            .halve(inputs)
    }

    fn check_memory(&self, input: &[u8], hang_limit: Duration, give_up: GiveUp) -> Result<Verdict> {
        let options = &self.habits(give_up).memory_options;
        let runner = self.runner.changed(|record| record.with_options(options));
        let mut ending = runner.run(input, hang_limit, give_up);
        match &ending {
            Ok(Ending::Finished(code)) => return Ok(Verdict::Clean(*code)),
            Ok(Ending::Faulty(symptoms)) if symptoms[0].kind == LEAK => {}
            // Anything else may happen without our options too, and is then the campaign's own.
            _ => match self.plain(input, hang_limit, give_up)? {
                Verdict::Clean(_) => {}
                faulty => return Ok(faulty),
            },
        }
        if let Ok(Ending::TimedOut(_)) = ending {
            ending = runner.run(input, self.crash_limit().max(2 * hang_limit), give_up);
        }
        if let Err(error) = &ending
            && error.cause == NO_LEAK_CHECK
        {
            let _ = self.searches.leak_check_failure.set(error.clone());
        }
        let Ending::Faulty(symptoms) = ending? else { return Ok(Verdict::Clean(0)) };
        let leaks = symptoms.iter().filter(|symptom| symptom.kind == LEAK);
        let starts = leaks.map(|leak| leak.stack.iter().take(LEAK_FRAMES).cloned().collect());
        self.searches.seen_leaks.lock().extend(starts);
        let sightings = symptoms.into_iter().filter_map(|symptom| {
            let category = match &symptom {
                leak if leak.kind == LEAK => Category::Leak,
                other => other.is_oversized().then_some(Category::Memory)?,
            };
            Some(Sighting { options: options.to_owned(), ..self.sighting(symptom, category) })
        });
        let sightings: Vec<_> = sightings.collect();
        Ok(if sightings.is_empty() { Verdict::Clean(0) } else { Verdict::Faulty(sightings) })
    }
}

fn is_leak(verdict: &Result<Verdict>) -> bool {
    matches!(verdict, Ok(Verdict::Faulty(all)) if all[0].category == Category::Leak)
}
