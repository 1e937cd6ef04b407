"""Runs aimed trials. Each ends at its trigger, so every core takes the next one by itself."""

import os
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path

from .builds import Builds
from .campaign import Campaign, Run, work_folder
from .errors import BenchmarkError
from .fuzzers import seconds_until
from .processes import CORES, say
from .ranking import executions_by_line
from .reach import first_reached, line_starts
from .replay import name_crashes
from .results import AimedTrial, aimed_trial_file, write_trial
from .runner import Experiment, build_for, is_finished, keep
from .triage import hardware

_POLL_SECONDS = 0.25


def _file_of(campaign: Campaign, results: Path) -> Path:
    label, line = campaign.builds.label, str(campaign.aim)
    return aimed_trial_file(results, label, line, campaign.arm.name, campaign.number)


def _hits(run: Run, inputs: Mapping[Path, float]) -> list[float]:
    """The times of those that crash the neutral build at the line."""
    builds = run.campaign.builds
    crashes = name_crashes(builds.subject, builds.neutral, list(inputs))
    return [inputs[file] for file, crash in crashes.items() if crash.line == run.campaign.aim]


def _fuzz_until_triggered(run: Run, core: int, stopping: threading.Event) -> list[float]:
    """Only the plugin's own triggers are replayed meanwhile: they are few, and it takes time."""
    seen: set[Path] = set()
    with run.fuzzing([core]):
        while True:
            has_ended = stopping.wait(_POLL_SECONDS) or run.has_ended()
            new = set(run.out.glob("*/bayzzer/triggers/*.input")) - seen
            seen |= new
            hits = _hits(run, {file: seconds_until(file, run.started_at) for file in new})
            if hits or has_ended:
                return hits


def _result(run: Run, hits: list[float]) -> AimedTrial:
    campaign, saved = run.campaign, run.saved()
    builds, arm, line = campaign.builds, campaign.arm, str(campaign.aim)
    triggered = min([*hits, *_hits(run, saved.crashes)], default=None)
    reached = [first_reached(builds.subject, builds.neutral, saved.queue).get(line), triggered]
    return AimedTrial(
        subject=builds.subject.name,
        planting_seed=builds.planting_seed,
        line=line,
        arm=arm.name,
        settings=arm.settings,
        number=campaign.number,
        seconds=campaign.seconds,
        hardware=hardware(),
        build=builds.key,
        bayzzer=run.tools.plugin_version(),
        commit=run.tools.commit(),
        value_flow=run.tools.ask("status", run.out)["value_flow"],
        reached=min((second for second in reached if second is not None), default=None),
        triggered=triggered,
        executions=executions_by_line(run.tools, builds.bayzzer(arm), run.out).get(line, 0),
    )


def _describe(trial: AimedTrial) -> str:
    times = {"reached": trial.reached, "triggered": trial.triggered}
    return ", ".join(f"not {k}" if at is None else f"{k} after {at} s" for k, at in times.items())


def _work(
    experiment: Experiment, due: Iterator[Campaign], core: int, stopping: threading.Event
) -> None:
    # This binds only the thread, and what it starts: its triage must not slow another's trial.
    os.sched_setaffinity(0, [core])
    while not stopping.is_set() and (campaign := next(due, None)):
        with work_folder(experiment.jobs) as work:
            run = Run(campaign, Path(work, "trial"))
            hits = _fuzz_until_triggered(run, core, stopping)
            if stopping.is_set():
                return
            trial, file = _result(run, hits), _file_of(campaign, experiment.results)
            write_trial(file, trial)
            say(f"{campaign}: {_describe(trial)}")
            if experiment.keep:
                keep(run, file, experiment.results)


def _check(campaign: Campaign) -> None:
    builds, arm = campaign.builds, campaign.arm
    if not arm.uses_plugin or arm.instances > 1:
        raise BenchmarkError(
            f"{arm.name} cannot be aimed",
            "name an arm with one instance of the plugin; the peers' times come from `run`",
        )
    starts = line_starts(builds.subject, builds.neutral)
    if not any(campaign.aim in lines for lines in starts.values()):
        raise BenchmarkError(
            f"{builds.label} has no code at {campaign.aim}",
            "give FILE:LINE as faults.md does, with the path from the source's top",
        )


def run_aimed(
    experiment: Experiment, lines: Mapping[Builds, Sequence[str]], stop_after_minutes: float
) -> None:
    last_start = time.monotonic() + 60 * stop_after_minutes - experiment.seconds
    campaigns = [
        Campaign(builds, arm, number, experiment.seconds, line)
        for number in range(1, experiment.trials + 1)
        for builds in experiment.subjects
        for line in lines[builds]
        for arm in experiment.arms
    ]
    missing = [c for c in campaigns if not is_finished(_file_of(c, experiment.results), c)]
    for campaign in missing:
        _check(campaign)
    build_for(missing)
    say(f"{len(missing)} aimed trials of up to {experiment.seconds} s to run")
    due = filter(lambda _: time.monotonic() <= last_start, missing)
    stopping = threading.Event()
    with ThreadPoolExecutor(experiment.jobs) as pool:
        try:
            cores = CORES[: experiment.jobs]
            workers = [pool.submit(_work, experiment, due, core, stopping) for core in cores]
            for worker in wait(workers, return_when=FIRST_EXCEPTION).done:
                worker.result()
        finally:
            stopping.set()
    if left := sum(not _file_of(campaign, experiment.results).exists() for campaign in missing):
        say(f"Out of time; the same command runs the other {left} trials")
