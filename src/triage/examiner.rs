//! Which runs it takes to tell what is wrong with an input.

use super::{DEFAULT_TIMEOUT_SECONDS, Place};
use crate::{
    error::{Error, Result},
    layout::ALLOCATION_LIMIT,
    replay::{
        Address, Ending, LEAK, NO_LEAK_CHECK, RunRecord, Runner, STACK_EXHAUSTION, Symptom,
        interrupted,
    },
    store::Category,
};
use once_cell::sync::Lazy;
use parking_lot::Mutex;
use regex::Regex;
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
/// A hang among many is found by halving, and each half that has it takes this long.
const LIMIT_OF_MANY: Duration = Duration::from_secs(1);
/// For each saved crash.
pub(crate) const USUAL_TRIES: usize = 3;
/// Without frame pointers, only slow unwinding finds who allocated.
const MEMORY_OPTIONS: &str = "detect_leaks=1:fast_unwind_on_malloc=0:allocator_may_return_null=0";
const QUICK_STACKS: &str = "fast_unwind_on_malloc=1";
const SHOW_SIGNALS: &str = "handle_abort=1:handle_sigill=1:handle_sigtrap=1";
const PAST_OWN_HANDLERS: &str =
    "handle_abort=2:handle_segv=2:handle_sigbus=2:handle_sigfpe=2:handle_sigill=2";
/// A replay keeps locals apart from the stack, which then lasts longer than under the fuzzer.
const ON_THE_STACK: &str = "detect_stack_use_after_return=0";
/// A leak is known again by this many frames: the allocator's, and its nearest callers'.
const LEAK_FRAMES: usize = 6;
/// The stacks that tell leaks apart slow a search tenfold. So it first tracks down so many inputs
/// whose leaks turn out to be known.
const MOST_REPEATED_LEAKS: usize = 8;

#[derive(Clone)]
pub(crate) enum Verdict {
    /// With the exit code.
    Clean(i32),
    /// Never empty.
    Faulty(Vec<Sighting>),
    /// It was to crash, and neither did nor ended.
    TimedOut,
}

#[derive(Clone)]
pub(crate) struct Sighting {
    pub symptom: Symptom,
    pub category: Category,
    /// The site's, if the run-time named one.
    pub site: Option<Place>,
    /// Sanitizer options that show it, beyond the campaign's.
    pub options: String,
    /// Set if only that one of the campaign's other builds shows it.
    pub other_program: Option<usize>,
    /// The input has also been seen to pass on this build.
    pub is_unsteady: bool,
}

/// What one run on no input shows of the program.
struct Habits {
    /// After it has opened its input. Under AFL++ this may be paid once, and does not count towards a time limit.
    start_time: Duration,
    memory_options: String,
}

pub(crate) struct Examiner {
    pub runner: Runner,
    habits: OnceLock<Habits>,
    seen_leaks: Mutex<HashSet<Vec<Address>>>,
    /// How many inputs have shown no leaks but those.
    repeated_leaks: AtomicUsize,
    /// Once that has failed, it is not tried again.
    leak_check_failure: OnceLock<Error>,
    /// 0 until the first search.
    in_a_process: AtomicUsize,
}

/// What one process has shown of many inputs.
enum Many {
    /// So many of the first have no news.
    Sound(usize),
    /// Some of so many has, and the run after this is to be of the `first` so many.
    Suspect { count: usize, first: usize },
}

type GiveUp<'a> = &'a dyn Fn() -> bool;

impl Examiner {
    pub fn new(runner: Runner) -> Self {
        let (habits, seen_leaks, repeated_leaks, leak_check_failure, in_a_process) =
            Default::default();
        Self { runner, habits, seen_leaks, repeated_leaks, leak_check_failure, in_a_process }
    }

    pub fn crash_limit(&self) -> Duration {
        Duration::from_secs(DEFAULT_TIMEOUT_SECONDS).max(2 * self.runner.record.hang_limit)
    }

    pub fn hang_limit(&self, give_up: GiveUp) -> Duration {
        self.runner.record.hang_limit + self.habits(give_up).start_time
    }

    /// How to run its input so that it shows.
    pub fn record_for(&self, sighting: &Sighting) -> RunRecord {
        let record = (*self.runner.record).clone().on_other_program(sighting.other_program);
        record.with_options(&sighting.options)
    }

    /// For an input that was saved as a crash. That may depend on chance, so it gets so many `tries`.
    pub fn crash(
        &self,
        input: &[u8],
        tries: usize,
        limit: Duration,
        give_up: GiveUp,
    ) -> Result<Verdict> {
        let others = (0..self.runner.record.other_programs.len()).map(|other| (Some(other), ""));
        let again = [ON_THE_STACK, ""].into_iter().cycle().take(tries - 1).map(|it| (None, it));
        let mut verdict = Verdict::TimedOut;
        for (turn, (other_program, options)) in
            [(None, "")].into_iter().chain(others).chain(again).enumerate()
        {
            let runner = match other_program {
                Some(number) => self.runner.on_other_program(number),
                None => self.runner.changed(|record| record.with_options(options)),
            };
            match runner.run(input, limit, give_up)? {
                Ending::Faulty(symptoms) => {
                    let sighting = |symptom: Symptom| {
                        let needs_stack = symptom.kind == STACK_EXHAUSTION && !options.is_empty();
                        let mut sighting = self.sighting(symptom, Category::Crash);
                        sighting.is_unsteady = turn > 0 && other_program.is_none() && !needs_stack;
                        sighting.options += if needs_stack { options } else { "" };
                        Sighting { other_program, ..sighting }
                    };
                    return Ok(Verdict::Faulty(symptoms.into_iter().map(sighting).collect()));
                }
                Ending::TimedOut(_) => return Ok(Verdict::TimedOut),
                Ending::Finished(code) => verdict = Verdict::Clean(code),
            }
        }
        Ok(verdict)
    }

    /// One run as the campaign made them. To outlast `limit` is to hang.
    pub fn plain(&self, input: &[u8], limit: Duration, give_up: GiveUp) -> Result<Verdict> {
        let sighting = |symptom: Symptom| {
            let category = if symptom.kind == LEAK { Category::Leak } else { Category::Crash };
            self.sighting(symptom, category)
        };
        Ok(match self.runner.run(input, limit, give_up)? {
            Ending::Finished(code) => Verdict::Clean(code),
            Ending::Faulty(symptoms) => {
                Verdict::Faulty(symptoms.into_iter().map(sighting).collect())
            }
            Ending::TimedOut(mut symptom) => {
                symptom.detail = outlasts(limit);
                Verdict::Faulty(vec![self.sighting(*symptom, Category::Hang)])
            }
        })
    }

    /// For an input that the fuzzer has seen to hang: it is stopped after `wait`, which may be short.
    pub fn locate_hang(&self, input: &[u8], wait: Duration, give_up: GiveUp) -> Result<Verdict> {
        let mut verdict = self.plain(input, wait, give_up)?;
        if let Verdict::Faulty(sightings) = &mut verdict
            && sightings[0].category == Category::Hang
        {
            sightings[0].symptom.detail = outlasts(self.runner.record.hang_limit);
        }
        Ok(verdict)
    }

    /// For inputs of which most are sound: one verdict for each. A leak that an earlier input has
    /// shown may be passed over. The `timeout` is in place of [`Self::hang_limit`].
    pub fn search(
        &self,
        inputs: &[&[u8]],
        checks_memory: bool,
        timeout: Option<Duration>,
        give_up: GiveUp,
    ) -> Vec<Result<Verdict>> {
        let limit_of_many = timeout.unwrap_or(self.runner.record.hang_limit).min(LIMIT_OF_MANY);
        // Inputs up to `suspects` are known to hold news, and are halved until it is found.
        let (mut verdicts, mut suspects, mut first) = (Vec::new(), 0, None);
        while let rest @ [input, ..] = &inputs[verdicts.len()..] {
            let (done, usual) = (verdicts.len(), self.usual_count());
            let count = if suspects > done { (suspects - done) / 2 } else { usual.min(rest.len()) };
            let (count, began, mut is_clean) =
                (first.take().unwrap_or(count), Instant::now(), true);
            if give_up() {
                verdicts.push(Err(interrupted()));
            } else if let Some(failure) = self.leak_check_failure.get().filter(|_| checks_memory) {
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
                verdicts.push(verdict);
            } else {
                match self.run_many(&rest[..count], checks_memory, limit_of_many, give_up) {
                    Many::Sound(sound) => {
                        verdicts.resize_with(done + sound, || Ok(Verdict::Clean(0)))
                    }
                    Many::Suspect { count, first: next } => {
                        (suspects, first, is_clean) = (done + count, Some(next), false);
                        self.in_a_process.store(next.max(1), Relaxed);
                    }
                }
            }
            if is_clean && count == usual {
                let room = limit_of_many.div_duration_f32(3 * began.elapsed()) as usize;
                self.in_a_process.store(usual * room.clamp(1, MOST_GROWTH), Relaxed);
            }
        }
        verdicts
    }

    fn usual_count(&self) -> usize {
        match self.in_a_process.load(Relaxed) {
            0 if self.runner.takes_bundles() => usize::MAX,
            0 => BATCH,
            count => count,
        }
    }

    /// In one process, within no more time than one of them may take.
    fn run_many(
        &self,
        inputs: &[&[u8]],
        checks_memory: bool,
        limit: Duration,
        give_up: GiveUp,
    ) -> Many {
        let options = match checks_memory {
            false => "",
            // A bundle keeps the limit itself, which spares the run that asks for the program's own.
            true if self.runner.takes_bundles() => MEMORY_OPTIONS,
            true => &self.habits(give_up).memory_options,
        };
        let is_quick = self.repeated_leaks.load(Relaxed) < MOST_REPEATED_LEAKS;
        let stacks = if is_quick { QUICK_STACKS } else { "" };
        let runner = self.runner.changed(|it| it.with_options(options).with_options(stacks));
        let ended = runner.limiting_allocations(checks_memory).run_many(inputs, limit, give_up);
        let halved = |count| Many::Suspect { count, first: count / 2 };
        let Ok((ending, reach)) = ended else { return halved(inputs.len()) };
        let is_seen = |symptom: &Symptom| {
            symptom.kind == LEAK && !is_quick && self.seen_leaks.lock().contains(&leak_key(symptom))
        };
        match ending {
            Ending::Finished(_) => Many::Sound(reach.begun),
            Ending::Faulty(symptoms) if symptoms.iter().all(is_seen) => Many::Sound(reach.begun),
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
            let _ = self.leak_check_failure.set(error.clone());
        }
        let Ending::Faulty(symptoms) = ending? else { return Ok(Verdict::Clean(0)) };
        let leaks = symptoms.iter().filter(|symptom| symptom.kind == LEAK);
        let are_new =
            Vec::from_iter(leaks.map(|leak| self.seen_leaks.lock().insert(leak_key(leak))));
        let is_repeat = !are_new.is_empty() && !are_new.contains(&true);
        self.repeated_leaks.fetch_add(is_repeat.into(), Relaxed);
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

    pub fn sighting(&self, symptom: Symptom, category: Category) -> Sighting {
        let site =
            symptom.trigger.as_ref().and_then(|trigger| Some((trigger, self.runner.program()?)));
        Sighting {
            site: site.map(|((site, _), program)| program.site(*site).into()),
            options: match symptom {
                Symptom { is_caught: true, .. } => PAST_OWN_HANDLERS.into(),
                Symptom { is_quiet: true, .. } => SHOW_SIGNALS.into(),
                _ => String::new(),
            },
            is_unsteady: false,
            other_program: None,
            symptom,
            category,
        }
    }

    fn habits(&self, give_up: GiveUp) -> &Habits {
        static OWN_LIMIT: Lazy<Regex> = Lazy::new(|| {
            Regex::new(r"max_allocation_size_mb\n.*Current Value: (0x)?0*[1-9a-f]")
                .expect("the pattern is a constant")
        });
        self.habits.get_or_init(|| {
            // With this, the sanitizer lists its options, those that the program sets included.
            let runner = self.runner.changed(|record| record.with_options("help=1"));
            let trace = runner.trace(&[b""], self.crash_limit(), give_up, |_, _| {}).ok();
            let has_limit = trace.as_ref().is_some_and(|trace| {
                OWN_LIMIT.is_match(&trace.stderr) || OWN_LIMIT.is_match(&trace.log)
            });
            let ended = trace.filter(|trace| trace.status.is_some());
            Habits {
                start_time: ended.map(|trace| trace.running_time).unwrap_or_default(),
                memory_options: match has_limit {
                    true => MEMORY_OPTIONS.to_owned(),
                    false => format!("{MEMORY_OPTIONS}:max_allocation_size_mb={ALLOCATION_LIMIT}"),
                },
            }
        })
    }
}

fn outlasts(limit: Duration) -> String {
    format!("still running after {:.1} s", limit.as_secs_f64())
}

fn leak_key(leak: &Symptom) -> Vec<Address> {
    leak.stack.iter().take(LEAK_FRAMES).cloned().collect()
}
