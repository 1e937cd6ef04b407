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

/// What is known of the blocks that some inputs allocate.
#[derive(Clone, Copy, PartialEq)]
enum Blocks {
    Uncounted,
    /// As many were freed. That proves nothing, since those may have been an earlier input's.
    Balanced,
    Kept,
}

/// The terms of [`Examiner::search`].
#[derive(Clone, Copy)]
struct Terms<'a> {
    checks_memory: bool,
    timeout: Option<Duration>,
    give_up: GiveUp<'a>,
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
        self.halve(inputs, Blocks::Uncounted, Terms { checks_memory, timeout, give_up })
    }

    fn halve(&self, inputs: &[&[u8]], blocks: Blocks, terms: Terms) -> Vec<Result<Verdict>> {
        let Terms { checks_memory, timeout, give_up } = terms;
        let limit_of_many = timeout.unwrap_or(self.runner.record.hang_limit).min(LIMIT_OF_MANY);
        // Inputs up to `suspects` are known to hold news, and are halved until it is found.
        let (mut verdicts, mut suspects, mut first) = (Vec::new(), 0, None);
        while let rest @ [input, ..] = &inputs[verdicts.len()..] {
            let (done, usual) = (verdicts.len(), self.usual_count());
            let count = if suspects > done { (suspects - done) / 2 } else { usual.min(rest.len()) };
            let is_alone = blocks == Blocks::Kept && self.wants_more_leaks();
            let count = if is_alone { 1 } else { first.take().unwrap_or(count) };
            let (began, mut is_clean) = (Instant::now(), true);
            if give_up() {
                verdicts.push(Err(interrupted()));
            } else if let Some(failure) =
                self.searches.leak_check_failure.get().filter(|_| checks_memory)
            {
                let unproven = |verdict| match verdict {
                    Ok(Verdict::Clean(_)) => Err(failure.clone()),
                    other => other,
                };
                verdicts
                    .extend(self.search(rest, false, timeout, give_up).into_iter().map(unproven));
            } else if count <= 1 || !self.runner.record.takes_many() {
                let hang_limit = timeout.unwrap_or_else(|| self.hang_limit(give_up));
                let verdict = match checks_memory {
                    true => self.check_memory(input, hang_limit, give_up),
                    false => self.plain(input, hang_limit, give_up),
                };
                is_clean = matches!(verdict, Ok(Verdict::Clean(_)));
                suspects *= usize::from(is_clean);
                self.searches.vain_runs.fetch_add((is_alone && is_clean).into(), Relaxed);
                verdicts.push(verdict);
            } else {
                match self.run_many(&rest[..count], blocks, limit_of_many, terms) {
                    Many::Sound(sound) => {
                        verdicts.resize_with(done + sound, || Ok(Verdict::Clean(0)))
                    }
                    Many::Leaky(marks) => verdicts.extend(self.part(rest, &marks, terms)),
                    Many::Suspect { count, first: next } => {
                        (suspects, first, is_clean) = (done + count, Some(next), false);
                        self.searches.in_a_process.store(next.max(1), Relaxed);
                    }
                }
            }
            if is_clean && count == usual {
                let room =
                    limit_of_many.div_duration_f32(BUDGETS_IN_LIMIT * began.elapsed()) as usize;
                self.searches.in_a_process.store(usual * room.clamp(1, MOST_GROWTH), Relaxed);
            }
        }
        verdicts
    }

    /// Of as many inputs as there are marks.
    fn part(&self, inputs: &[&[u8]], have_kept: &[bool], terms: Terms) -> Vec<Result<Verdict>> {
        let mut parts = [Blocks::Balanced, Blocks::Kept].map(|blocks| {
            let own =
                inputs.iter().zip(have_kept).filter(|&(_, &it)| it == (blocks == Blocks::Kept));
            self.halve(&Vec::from_iter(own.map(|(&input, _)| input)), blocks, terms).into_iter()
        });
        have_kept.iter().filter_map(|&has_kept| parts[usize::from(has_kept)].next()).collect()
    }

    fn wants_more_leaks(&self) -> bool {
        self.searches.vain_runs.load(Relaxed) < MOST_VAIN_RUNS
    }

    fn usual_count(&self) -> usize {
        match self.searches.in_a_process.load(Relaxed) {
            0 if self.runner.takes_bundles() => usize::MAX,
            0 => BATCH,
            count => count,
        }
    }

    /// In one process, within no more time than one of them may take.
    fn run_many(
        &self,
        inputs: &[&[u8]],
        blocks: Blocks,
        limit: Duration,
        Terms { checks_memory, give_up, .. }: Terms,
    ) -> Many {
        let options = match checks_memory {
            false => "",
            // A bundle keeps the limit itself, which spares the run that asks for the program's own.
            true if self.runner.takes_bundles() => MEMORY_OPTIONS,
            true => &self.habits(give_up).memory_options,
        };
        let counts = blocks == Blocks::Uncounted && checks_memory && self.runner.takes_bundles();
        let is_quick = counts || self.wants_more_leaks();
        let stacks = if is_quick { QUICK_STACKS } else { "" };
        let runner = self.runner.changed(|it| it.with_options(options).with_options(stacks));
        let ended = runner.limiting_allocations(checks_memory).run_many(inputs, limit, give_up);
        let halved = |count| Many::Suspect { count, first: count / 2 };
        let Ok((ending, reach)) = ended else { return halved(inputs.len()) };
        let is_seen = |symptom: &Symptom| {
            symptom.kind == LEAK
                && !is_quick
                && self.searches.seen_leaks.lock().contains(&leak_key(symptom))
        };
        match (ending, reach.has_kept_blocks) {
            (Ending::Finished(_), _) => Many::Sound(reach.begun),
            (Ending::Faulty(symptoms), _) if symptoms.iter().all(is_seen) => {
                Many::Sound(reach.begun)
            }
            (Ending::Faulty(symptoms), Some(marks)) if counts && symptoms[0].kind == LEAK => {
                Many::Leaky(marks)
            }
            // Those before it are yet to be seen to end well.
            _ if reach.is_in_the_last => {
                Many::Suspect { count: reach.begun, first: reach.begun - 1 }
            }
            _ => halved(reach.begun),
        }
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
