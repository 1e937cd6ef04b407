"""Runs aimed trials, each of which ends at its trigger."""

import dataclasses
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from .builds import Builds
from .campaign import Campaign, Run, work_folder
from .errors import BenchmarkError
from .fuzzers import seconds_until
from .processes import say
from .ranking import executions_by_line
from .replay import name_crashes
from .results import AimedTrial, aimed_trial_file, write_trial
from .runner import Experiment, build_for, in_time, is_finished, keep, on_cores
from .triage import hardware


def _file_of(campaign: Campaign, results: Path) -> Path:
    label, line = campaign.label, str(campaign.aim)
    return aimed_trial_file(results, label, line, campaign.arm.name, campaign.number)


def _hits(run: Run, inputs: Mapping[Path, float]) -> list[float]:
    """The times of those that crash the neutral build at the line."""
    builds = run.campaign.builds
    crashes = name_crashes(builds.subject, builds.neutral, list(inputs))
    return [inputs[file] for file, crash in crashes.items() if crash.line == run.campaign.aim]


def _fuzz_until_triggered(run: Run, cores: Sequence[int], stopping: threading.Event) -> list[float]:
    """Only the plugin's own triggers are replayed meanwhile: they are few, and it takes time."""
    seen: set[Path] = set()
    hits: list[float] = []

    def is_triggered() -> bool:
        new = set(run.out.glob("*/bayzzer/triggers/*.input")) - seen
        seen.update(new)
        hits.extend(_hits(run, {file: seconds_until(file, run.started_at) for file in new}))
        return bool(hits)

    run.fuzz(cores, stopping, is_triggered)
    is_triggered()
    return hits


def _result(run: Run, hits: list[float]) -> AimedTrial:
    campaign, saved = run.campaign, run.saved()
    builds, arm, line = campaign.builds, campaign.arm, str(campaign.aim)
    triggered = min([*hits, *_hits(run, saved.crashes)], default=None)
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
        grown=campaign.corpus.seconds if campaign.corpus else None,
        triggered=triggered,
        executions=executions_by_line(run.tools, builds.bayzzer(arm), run.out).get(line, 0),
    )


def run_aimed(
    experiment: Experiment, lines: Mapping[Builds, Sequence[str]], stop_after_minutes: float
) -> None:
    for arm in experiment.arms:
        if not arm.uses_plugin or arm.instances > 1:
            raise BenchmarkError(
                f"{arm.name} cannot be aimed",
                "name an arm with one instance of the plugin; the peers' times come from `run`",
            )
    results = experiment.results
    campaigns = [
        dataclasses.replace(campaign, aim=line)
        for campaign in experiment.campaigns()
        for line in lines[campaign.builds]
    ]
    missing = [c for c in campaigns if not is_finished(_file_of(c, results), c)]
    build_for(missing)

    def run_trial(campaign: Campaign, cores: Sequence[int], stopping: threading.Event) -> None:
        with work_folder(experiment.jobs) as work:
            run = Run(campaign, Path(work, "trial"))
            trial = _result(run, _fuzz_until_triggered(run, cores, stopping))
            write_trial(_file_of(campaign, results), trial)
            outcome = "missed" if trial.triggered is None else f"after {trial.triggered} s"
            say(f"{campaign}: {outcome}")
            if experiment.keep:
                keep(run, _file_of(campaign, results), results)

    say(f"{len(missing)} aimed trials of up to {experiment.seconds} s to run")
    deadline = time.monotonic() + 60 * stop_after_minutes
    on_cores(in_time(missing, deadline), run_trial, experiment.jobs)
    if left := sum(not _file_of(campaign, results).exists() for campaign in missing):
        say(f"Out of time; the same command runs the other {left} trials")
