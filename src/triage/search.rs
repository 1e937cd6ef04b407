//! Finds the few faulty inputs among many, in as few processes as it can.

use super::{
    Examiner, Sighting, Verdict,
    examiner::{GiveUp, MEMORY_OPTIONS},
};
use crate::{
    error::{Error, Result},
    replay::{Address, BUDGETS_IN_LIMIT, Ending, LEAK, NO_LEAK_CHECK, Symptom, interrupted},
    store::Category,
};
use parking_lot::Mutex;
use std::{
    collections::HashSet,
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
/// A leak is known again by this many frames: the allocator's, and its nearest callers'.
const LEAK_FRAMES: usize = 6;
/// The stacks that tell leaks apart slow a search tenfold. So it first runs so many inputs alone
/// that turn out to have no new leak.
const MOST_VAIN_RUNS: usize = 8;

/// What an examiner's searches have learnt so far.
#[derive(Default)]
pub(super) struct Searches {
    seen_leaks: Mutex<HashSet<Vec<Address>>>,
    /// How many suspects have shown no leaks but those.
    vain_runs: AtomicUsize,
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
    /// Some of the first have leaked. For each: whether it allocated more blocks than it freed.
    Leaky(Vec<bool>),
}

#[derive(Clone, Copy)]
struct Search<'a> {
    examiner: &'a Examiner,
    checks_memory: bool,
    timeout: Option<Duration>,
    give_up: GiveUp<'a>,
    /// Its inputs have been parted by whether they keep blocks.
    is_parted: bool,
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
            let (began, mut is_clean) = (Instant::now(), true);
            if let Some(failure) = self.leak_check_failure() {
                let unproven = |verdict| match verdict {
                    Ok(Verdict::Clean(_)) => Err(failure.clone()),
                    other => other,
                };
                let plain = Self { checks_memory: false, ..self };
                verdicts.extend(plain.halve(rest).into_iter().map(unproven));
            } else if count <= 1 || !runner.record.takes_many() || (self.give_up)() {
                let verdict = self.run_alone(input);
                is_clean = matches!(verdict, Ok(Verdict::Clean(_)));
                suspects *= usize::from(is_clean);
                verdicts.push(verdict);
            } else {
                match self.run_many(&rest[..count], limit_of_many) {
                    Many::Sound(sound) => {
                        verdicts.resize_with(done + sound, || Ok(Verdict::Clean(0)))
                    }
                    Many::Leaky(have_kept) => verdicts.extend(self.part(rest, &have_kept)),
                    Many::Suspect { count, first: next } => {
                        (suspects, first, is_clean) = (done + count, Some(next), false);
                        searches.in_a_process.store(next.max(1), Relaxed);
                    }
                }
            }
            if is_clean && count == usual {
                let room =
                    limit_of_many.div_duration_f32(BUDGETS_IN_LIMIT * began.elapsed()) as usize;
                searches.in_a_process.store(usual * room.clamp(1, MOST_GROWTH), Relaxed);
            }
        }
        verdicts
    }

    /// Of as many inputs as there are marks. One that has kept no blocks is searched too, since those
    /// that it freed may have been an earlier input's.
    fn part(self, inputs: &[&[u8]], have_kept: &[bool]) -> Vec<Result<Verdict>> {
        let (search, searches) = (Self { is_parted: true, ..self }, &self.examiner.searches);
        let [others, keepers] = [false, true].map(|mark| {
            let own = inputs.iter().zip(have_kept).filter(|&(_, &it)| it == mark);
            Vec::from_iter(own.map(|(&input, _)| input))
        });
        let (of_others, mut of_keepers) = (search.halve(&others), Vec::new());
        let goes_on = || searches.wants_more_leaks() && self.leak_check_failure().is_none();
        for input in keepers.iter().take_while(|_| goes_on()) {
            let verdict = search.run_alone(input);
            searches.vain_runs.fetch_add(matches!(verdict, Ok(Verdict::Clean(_))).into(), Relaxed);
            of_keepers.push(verdict);
        }
        of_keepers.extend(search.halve(&keepers[of_keepers.len()..]));
        let mut parts = [of_others.into_iter(), of_keepers.into_iter()];
        have_kept.iter().filter_map(|&has_kept| parts[usize::from(has_kept)].next()).collect()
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
        let Self { examiner: Examiner { runner, searches, .. }, checks_memory, give_up, .. } = self;
        let options = match checks_memory {
            false => "",
            // A bundle keeps the limit itself, which spares the run that asks for the program's own.
            true if runner.takes_bundles() => MEMORY_OPTIONS,
            true => &self.examiner.habits(give_up).memory_options,
        };
        let may_part = !self.is_parted && checks_memory && runner.takes_bundles();
        let is_quick = may_part || searches.wants_more_leaks();
        let stacks = if is_quick { QUICK_STACKS } else { "" };
        let runner = runner.changed(|it| it.with_options(options).with_options(stacks));
        let ended = runner.watching_heap(checks_memory).run_many(inputs, limit, give_up);
        let halved = |count| Many::Suspect { count, first: count / 2 };
        let Ok((ending, reach)) = ended else { return halved(inputs.len()) };
        let is_seen = |symptom: &Symptom| {
            symptom.kind == LEAK
                && !is_quick
                && searches.seen_leaks.lock().contains(&leak_key(symptom))
        };
        let begun = reach.have_kept_blocks.len();
        match ending {
            Ending::Finished(_) => Many::Sound(begun),
            Ending::Faulty(symptoms) if symptoms.iter().all(is_seen) => Many::Sound(begun),
            Ending::Faulty(symptoms) if may_part && symptoms[0].kind == LEAK => {
                Many::Leaky(reach.have_kept_blocks)
            }
            // Those before it are yet to be seen to end well.
            _ if reach.is_in_the_last => Many::Suspect { count: begun, first: begun - 1 },
            _ => halved(begun),
        }
    }
}

impl Searches {
    fn wants_more_leaks(&self) -> bool {
        self.vain_runs.load(Relaxed) < MOST_VAIN_RUNS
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
        Search { examiner: self, checks_memory, timeout, give_up, is_parted: false }.halve(inputs)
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
        let are_new = Vec::from_iter(
            leaks.map(|leak| self.searches.seen_leaks.lock().insert(leak_key(leak))),
        );
        let is_repeat = !are_new.is_empty() && !are_new.contains(&true);
        self.searches.vain_runs.fetch_add(is_repeat.into(), Relaxed);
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

fn leak_key(leak: &Symptom) -> Vec<Address> {
    leak.stack.iter().take(LEAK_FRAMES).cloned().collect()
}
