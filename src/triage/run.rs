//! Replays all inputs, and sorts them into faults and inputs that are set aside.

use super::{
    BATCH, BinaryState, Checkout, Crashes, Diagnosis, GroupBy, Groups, Identity, Inputs,
    KnownFaults, Place, Reason, SetAside, Symbols, Triage, USUAL_TRIES, Verdict, alike, copies,
    inputs::{Input, Origin},
    parallel::Workers,
};
use crate::{
    error::{Error, Result},
    progress::Steps,
    store::{AflFolder, Category, Replay, Unrepeated},
};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

/// A trigger stands for all crashes at its site, so it must pass so often to count as fixed.
const TRIES_OF_A_TRIGGER: usize = 20;
/// Of the reasons why inputs could not be checked.
const MOST_CAUSES: usize = 5;
/// Fewer crashes are each replayed. Of more that have one kind and stack, so many speak for all.
const FEW_CRASHES: usize = 200;
const SAMPLES_OF_A_SET: usize = 3;
/// The inputs that are searched at once, and so are in memory together.
const MOST_SEARCHED: usize = 4096;
const MOST_BYTES_SEARCHED: usize = 32 << 20;

#[non_exhaustive]
pub struct Request<'a> {
    pub checkout: &'a Checkout,
    pub known: Option<&'a KnownFaults>,
    /// For each run, in place of the campaign's limits.
    pub timeout: Option<Duration>,
    pub group_by: GroupBy,
    /// Whether sound inputs are searched for leaks and oversized allocations too.
    pub checks_memory: bool,
    /// How many run at once. A program may share a file or a lock with its other copies, so by
    /// default they are as many as its campaign had instances.
    pub jobs: Option<usize>,
    /// Where the faults' inputs are copied to. The report then names the copies.
    pub inputs_folder: Option<&'a Path>,
}

impl<'a> Request<'a> {
    pub fn new(checkout: &'a Checkout) -> Self {
        Self {
            checkout,
            known: None,
            timeout: None,
            group_by: GroupBy::Stack,
            checks_memory: true,
            jobs: None,
            inputs_folder: None,
        }
    }
}

/// None until the input has run. An error has no cause if the program is unusable.
type Outcome = Option<std::result::Result<Verdict, Option<Error>>>;

struct Run<'a> {
    inputs: &'a [Input],
    request: &'a Request<'a>,
    workers: Workers,
    steps: Steps,
    outcomes: Vec<Outcome>,
    symbols: Symbols,
}

impl Triage {
    pub fn of(inputs: &Inputs, request: &Request) -> Result<Self> {
        let unusable =
            |input: &Input| (input.source.state == BinaryState::Unusable).then_some(Err(None));
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let mut run = Run {
            inputs: &inputs.all,
            request,
            workers: Workers::start(
                request.jobs.unwrap_or(inputs.instances.unwrap_or(1).min(cores)),
            )?,
            steps: Steps::start(),
            outcomes: inputs.all.iter().map(unusable).collect(),
            symbols: Symbols::default(),
        };
        let mut triage = Self { checked_memory: request.checks_memory, ..Self::default() };
        triage.crashes.binary = inputs.binary;
        inputs.notes.iter().for_each(|note| triage.crashes.note(note.clone()));
        run.replay_alike_crashes()?;
        run.replay_suspects()?;
        run.search()?;
        if run.forget_early_failures() {
            run.replay_suspects()?;
            run.search()?;
        }
        run.note_failing_exits(&mut triage.crashes);
        run.wait_for_slow_crashes()?;
        run.remember_unrepeated();
        run.set_aside(&mut triage)?;
        for group in run.groups().all {
            let identity = |diagnosis| Identity::of(diagnosis, request.checkout);
            let mut fault = group.diagnosis.fault.clone();
            fault.fingerprints = identity(&group.diagnosis);
            if let Some((at, record)) = &group.diagnosis.shown_by {
                let path = run.path_of(*at, &fault.kind, &mut triage.crashes)?;
                fault.command = record.shell_command(&path);
                fault.harness =
                    record.program.file_name().unwrap_or_default().display().to_string();
                fault.input = path.to_string_lossy().into_owned();
            }
            fault.known = request.known.map(|known| {
                group
                    .variants
                    .values()
                    .any(|each| known.contains(&identity(each), request.group_by))
            });
            let list = triage.list_for(group.diagnosis.category);
            let time = |seconds: Option<f64>| seconds.unwrap_or(f64::INFINITY);
            list.insert(
                list.partition_point(|each| time(each.seconds) <= time(fault.seconds)),
                fault,
            );
        }
        triage.crashes.in_doubt = !triage.unrepeated.is_empty() || triage.unexamined > 0;
        triage.crashes.notes.extend(run.symbols.failure);
        Ok(triage)
    }
}

impl Run<'_> {
    fn numbers(&self, is_wanted: impl Fn(&Input, &Outcome) -> bool) -> Vec<usize> {
        (0..self.inputs.len())
            .filter(|&at| is_wanted(&self.inputs[at], &self.outcomes[at]))
            .collect()
    }

    fn hang_limit(&self, input: &Input) -> Duration {
        let give_up = || self.workers.is_interrupted();
        self.request.timeout.unwrap_or_else(|| input.source.examiner.hang_limit(&give_up))
    }

    /// A set whose samples differ in any way is left to be replayed whole.
    fn replay_alike_crashes(&mut self) -> Result<()> {
        let mut due = self.numbers(|it, outcome| outcome.is_none() && it.origin == Origin::Crash);
        let (inputs, mut sets) = (self.inputs, Vec::new());
        let source = |at: &usize| Arc::as_ptr(&inputs[*at].source);
        due.sort_by_key(source);
        for own in due.chunk_by(|a, b| source(a) == source(b)).filter(|own| own.len() > FEW_CRASHES)
        {
            self.steps.begin(format!("sorting {} crashes", own.len()));
            let give_up = || self.workers.is_interrupted();
            sets.extend(
                alike::sets(&inputs[own[0]].source, inputs, own, give_up).unwrap_or_default(),
            );
        }
        let samples = |set: &Vec<usize>| {
            Vec::from_iter(set.iter().copied().step_by(set.len().div_ceil(SAMPLES_OF_A_SET)))
        };
        self.replay(sets.iter().flat_map(samples).collect())?;
        for set in &sets {
            let look = |at: usize| match &self.outcomes[at] {
                Some(Ok(Verdict::Faulty(all))) if all.len() == 1 && !all[0].is_unsteady => {
                    Some((&all[0].symptom.kind, &all[0].symptom.stack))
                }
                _ => None,
            };
            if look(set[0]).is_some() && samples(set).into_iter().all(|at| look(at) == look(set[0]))
            {
                let outcome = self.outcomes[set[0]].clone();
                set.iter().for_each(|&at| self.outcomes[at].clone_from(&outcome));
            }
        }
        Ok(())
    }

    fn replay_suspects(&mut self) -> Result<()> {
        // A whole corpus is searched as a queue is, many inputs to a process.
        let is_corpus = self.numbers(|input, _| input.origin == Origin::Named).len() > BATCH;
        let due = self.numbers(|input, outcome| {
            let is_searched = is_corpus && input.source.examiner.runner.record.takes_many();
            outcome.is_none()
                && input.origin <= if is_searched { Origin::Hang } else { Origin::Named }
        });
        self.replay(due)
    }

    fn replay(&mut self, due: Vec<usize>) -> Result<()> {
        let verdicts = self.workers.map(&due, |count, &at| {
            self.steps.begin(format!("replaying input {} of {}", count + 1, due.len()));
            let (input, give_up) = (&self.inputs[at], || self.workers.is_interrupted());
            let (examiner, content) = (&input.source.examiner, input.content()?);
            if input.origin != Origin::Crash {
                return examiner.plain(&content, self.hang_limit(input), &give_up);
            }
            let limit = self.request.timeout.unwrap_or(examiner.crash_limit());
            let tries = if input.trigger.is_some() { TRIES_OF_A_TRIGGER } else { USUAL_TRIES };
            examiner.crash(&content, tries, limit, &give_up)
        })?;
        for (at, verdict) in due.into_iter().zip(verdicts) {
            self.outcomes[at] = Some(verdict.map_err(Some));
        }
        Ok(())
    }

    /// An input that the program refused unread counts once it has read another. Says whether any
    /// is to run again.
    fn forget_early_failures(&mut self) -> bool {
        let due = self.numbers(|input, outcome| {
            let runner = &input.source.examiner.runner;
            matches!(outcome, Some(Err(Some(_)))) && runner.has_taken_an_input()
        });
        due.iter().for_each(|&at| self.outcomes[at] = None);
        !due.is_empty()
    }

    /// So that no later build takes them for fixed.
    fn remember_unrepeated(&self) {
        let due = self.numbers(|input, outcome| match outcome {
            Some(Ok(Verdict::Clean(_))) => input.is_sure,
            Some(Ok(Verdict::Faulty(sightings))) => sightings[0].is_unsteady,
            _ => false,
        });
        let folder_of = |at: &usize| self.inputs[*at].folder.as_ref();
        for alike in due
            .chunk_by(|a, b| folder_of(a).map(|it| it.path()) == folder_of(b).map(|it| it.path()))
        {
            let contents =
                Vec::from_iter(alike.iter().filter_map(|&at| self.inputs[at].content().ok()));
            folder_of(&alike[0]).inspect(|it| Unrepeated::add(it, contents.iter().map(|it| &**it)));
        }
    }

    /// That of its copy, if there is to be one. `label` starts the copy's name.
    fn path_of(&self, at: usize, label: &str, crashes: &mut Crashes) -> Result<PathBuf> {
        let input = &self.inputs[at];
        let Some(folder) = self.request.inputs_folder else { return Ok(input.path.clone()) };
        Ok(copies::save(input, &format!("{label}-"), folder)?.unwrap_or_else(|note| {
            crashes.note(note);
            input.path.clone()
        }))
    }

    /// A program that is called wrongly may take its input for something else.
    fn note_failing_exits(&self, crashes: &mut Crashes) {
        let named = self.numbers(|input, _| input.source.examiner.runner.record.is_also_stdin);
        let has_failed = |&at: &usize| matches!(self.outcomes[at], Some(Ok(Verdict::Clean(1..))));
        if !named.is_empty() && named.iter().all(has_failed) {
            crashes.note("The program refused every input, with an exit code. If it needs arguments, give them after --.".into());
        }
    }

    /// Through the queue, where a replay sees more than the fuzzer did; and for faults of memory,
    /// through all that has been sound so far.
    fn search(&mut self) -> Result<()> {
        let checks_memory = self.request.checks_memory;
        let mut due = self.numbers(|input, outcome| match outcome {
            None => true,
            Some(outcome) => {
                checks_memory && !input.is_sure && matches!(outcome, Ok(Verdict::Clean(_)))
            }
        });
        let source = |at: &usize| Arc::as_ptr(&self.inputs[*at].source);
        due.sort_by_key(source);
        let batches = due.chunk_by(|left, right| source(left) == source(right)).flat_map(|alike| {
            let takes_many = self.inputs[alike[0]].source.examiner.runner.record.takes_many();
            let (mut count, mut bytes) = (0, 0);
            let inputs = self.inputs;
            alike.chunk_by(move |_, &next| {
                (count, bytes) = (count + 1, bytes + inputs[next].length);
                let goes_on = takes_many && count < MOST_SEARCHED && bytes < MOST_BYTES_SEARCHED;
                (count, bytes) = if goes_on { (count, bytes) } else { (0, 0) };
                goes_on
            })
        });
        let batches: Vec<_> = batches.collect();
        let verdicts = self.workers.map(&batches, |count, batch| {
            let done = 100 * count / batches.len();
            self.steps.begin(format!("searching {} more inputs, {done}% done", due.len()));
            let first = &self.inputs[batch[0]];
            let contents: Vec<_> = batch.iter().map(|&at| self.inputs[at].content()).collect();
            let readable: Vec<&[u8]> = contents.iter().flatten().map(|each| &**each).collect();
            let (limit, give_up) = (self.request.timeout, || self.workers.is_interrupted());
            let mut verdicts =
                first.source.examiner.search(&readable, checks_memory, limit, &give_up).into_iter();
            let verdict = |content: &Result<_>| match content {
                Ok(_) => verdicts.next(),
                Err(error) => Some(Err(error.clone())),
            };
            Vec::from_iter(contents.iter().filter_map(verdict))
        })?;
        for (&at, verdict) in due.iter().zip(verdicts.into_iter().flatten()) {
            // A crash that passes now stays that, whatever became of its search.
            if verdict.is_ok() || self.inputs[at].origin != Origin::Crash {
                self.outcomes[at] = Some(verdict.map_err(Some));
            }
        }
        Ok(())
    }

    /// One input of each hang gets the time that a crash would, in case it is one.
    fn wait_for_slow_crashes(&mut self) -> Result<()> {
        if self.request.timeout.is_some() {
            return Ok(());
        }
        let groups = self.groups().all;
        let hangs = groups.iter().filter(|group| group.diagnosis.category == Category::Hang);
        let mut due =
            Vec::from_iter(hangs.filter_map(|group| Some(group.diagnosis.shown_by.as_ref()?.0)));
        due.retain(|&at| {
            self.hang_limit(&self.inputs[at]) < self.inputs[at].source.examiner.crash_limit()
        });
        let verdicts = self.workers.map(&due, |count, &at| {
            self.steps.begin(format!("giving more time to hang {} of {}", count + 1, due.len()));
            let (examiner, give_up) =
                (&self.inputs[at].source.examiner, || self.workers.is_interrupted());
            let started = std::time::Instant::now();
            let verdict =
                examiner.plain(&self.inputs[at].content().ok()?, examiner.crash_limit(), &give_up);
            Some((verdict.ok()?, started.elapsed()))
        })?;
        for (at, longer) in due.into_iter().zip(verdicts) {
            let (Some((longer, time)), Some(Ok(Verdict::Faulty(sightings)))) =
                (longer, &mut self.outcomes[at])
            else {
                continue;
            };
            match longer {
                Verdict::Faulty(later) if later[0].category == Category::Crash => {
                    *sightings = later
                }
                Verdict::Faulty(later) if later[0].category == Category::Hang => {
                    sightings[0].symptom.detail = later[0].symptom.detail.clone();
                }
                _ => {
                    sightings[0].symptom.detail =
                        format!("ends only after {:.1} s", time.as_secs_f64())
                }
            }
        }
        Ok(())
    }

    fn groups(&mut self) -> Groups {
        self.steps.begin("looking up source lines".into());
        let sightings = self.outcomes.iter().flat_map(|outcome| match outcome {
            Some(Ok(Verdict::Faulty(sightings))) => &sightings[..],
            _ => &[],
        });
        self.symbols.look_up(sightings.flat_map(|sighting| sighting.symptom.addresses()));
        let mut groups = Groups::new(self.request.group_by);
        for (at, (input, outcome)) in self.inputs.iter().zip(&self.outcomes).enumerate() {
            let examiner = &input.source.examiner;
            let mut add = |mut diagnosis: Diagnosis, record| {
                diagnosis.shown_by = Some((at, record));
                diagnosis.fault.seconds = input.seconds;
                groups.add(diagnosis);
            };
            match (outcome, input.trigger.as_ref().filter(|trigger| trigger.replay.counts())) {
                (Some(Ok(Verdict::Faulty(sightings))), _) => {
                    // A leak in a recursion is reported for each depth, and its input counts once.
                    let mut own = Groups::new(self.request.group_by);
                    for sighting in sightings {
                        let diagnosis = Diagnosis::of(sighting, &self.symbols);
                        if own.add(diagnosis.clone()) {
                            add(diagnosis, examiner.record_for(sighting).into());
                        }
                    }
                }
                (Some(Err(_)), Some(trigger)) => {
                    add(Diagnosis::recorded(trigger), Arc::clone(&examiner.runner.record));
                }
                _ => {}
            }
        }
        groups
    }

    fn set_aside(&self, triage: &mut Triage) -> Result<()> {
        let mut slow = 0;
        for (at, (input, outcome)) in self.inputs.iter().zip(&self.outcomes).enumerate() {
            let (Some(outcome), record) = (outcome, input.trigger.as_ref()) else { continue };
            let is_unchecked = AflFolder::is_unchecked(&input.path);
            // Any of these may be a crash, and a time-out that has had no second run too.
            let may_crash = matches!(input.origin, Origin::Crash | Origin::Named) || is_unchecked;
            if let Err(Some(error)) = outcome
                && triage.unchecked.len() < MOST_CAUSES
                && triage.unchecked.iter().all(|other| other.cause != error.cause)
            {
                triage.crashes.note(format!("Some inputs could not be checked: {}.", error.cause));
                triage.unchecked.push(error.clone());
            }
            let reason = match outcome {
                Err(_) if record.is_some_and(|trigger| trigger.replay.counts()) => continue,
                Err(_) if may_crash => Reason::NotReplayed,
                Ok(Verdict::TimedOut) => Reason::TimedOut,
                Ok(Verdict::Clean(_)) if input.origin == Origin::Crash => Reason::NoCrash,
                _ => {
                    triage.unexamined += usize::from(outcome.is_err());
                    let is_clean = matches!(outcome, Ok(Verdict::Clean(_)));
                    slow += usize::from(is_clean && input.origin == Origin::Hang && !is_unchecked);
                    continue;
                }
            };
            let mut path = input.path.clone();
            if reason != Reason::NoCrash || input.is_sure {
                path = self.path_of(at, "unrepeated", &mut triage.crashes)?;
                triage.unrepeated.push(path.to_string_lossy().into_owned());
            }
            if reason == Reason::NoCrash && input.is_sure {
                triage.crashes.note(match record.map(|trigger| trigger.replay) {
                    _ if input.source.state == BinaryState::Rebuilt => "An input that passes now also passed alone on the build that it crashed, so that shows no fix.",
                    Some(Replay::Confirmed) => "An input that crashed alone during the campaign no longer does. It may need variables or files that the campaign had.",
                    _ => "This same build crashed under the fuzzer on an input that passes alone. The crash may need the state that earlier inputs left, or the campaign's variables or mutators.",
                }.into());
            }
            triage.crashes.set_aside.push(SetAside {
                reason,
                command: input.source.examiner.runner.record.shell_command(&path),
                input: path.to_string_lossy().into_owned(),
                kind: record.map(|trigger| trigger.kind.clone()),
                place: record.map(Place::from).unwrap_or_default(),
            });
        }
        if slow > 0 {
            triage.crashes.note(format!("{slow} of the saved hangs now end in time."));
        }
        Ok(())
    }
}
