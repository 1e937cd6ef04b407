//! Which runs it takes to tell what is wrong with an input.

use super::{DEFAULT_TIMEOUT_SECONDS, Place, search::Searches};
use crate::{
    error::Result,
    layout::ALLOCATION_LIMIT,
    replay::{Ending, LEAK, RunRecord, Runner, STACK_EXHAUSTION, Symptom},
    store::Category,
};
use once_cell::sync::Lazy;
use regex::Regex;
use std::{sync::OnceLock, time::Duration};

/// For each saved crash.
pub(crate) const USUAL_TRIES: usize = 3;
/// Through code without frame pointers, only slow unwinding finds who allocated.
pub(super) const MEMORY_OPTIONS: &str =
    "detect_leaks=1:fast_unwind_on_malloc=0:allocator_may_return_null=0";
const SHOW_SIGNALS: &str = "handle_abort=1:handle_sigill=1:handle_sigtrap=1";
const PAST_OWN_HANDLERS: &str =
    "handle_abort=2:handle_segv=2:handle_sigbus=2:handle_sigfpe=2:handle_sigill=2";
/// A replay keeps locals apart from the stack, which then lasts longer than under the fuzzer.
const ON_THE_STACK: &str = "detect_stack_use_after_return=0";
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
pub(super) struct Habits {
    /// After it has opened its input. Under AFL++ this may be paid once, and does not count towards a time limit.
    start_time: Duration,
    pub memory_options: String,
}

pub(crate) struct Examiner {
    pub runner: Runner,
    habits: OnceLock<Habits>,
    pub(super) searches: Searches,
}

pub(super) type GiveUp<'a> = &'a dyn Fn() -> bool;

impl Examiner {
    pub fn new(runner: Runner) -> Self {
        Self { runner, habits: OnceLock::new(), searches: Searches::default() }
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

    pub(super) fn habits(&self, give_up: GiveUp) -> &Habits {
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
