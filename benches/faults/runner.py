"""Runs the missing trials in batches: all of a batch fuzz, and then all are triaged."""

import contextlib
import shutil
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .arms import Arm
from .builds import Builds
from .cache import cache_root
from .campaign import Campaign, Run, work_folder
from .errors import BenchmarkError
from .processes import CORES, say
from .ranking import priors_of
from .reach import line_starts
from .results import AimedTrial, Trial, read_trial, trial_file, write_priors, write_trial
from .toolchain import afl_fuzz_for, toolchain
from .triage import triage

_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Experiment:
    subjects: Sequence[Builds]
    arms: Sequence[Arm]
    trials: int
    seconds: int
    jobs: int
    results: Path
    keep: bool

    def campaigns(self) -> list[Campaign]:
        """Trial by trial, so that any beginning is balanced; neighbours change each time."""
        return [
            Campaign(builds, arm, number, self.seconds)
            for number in range(1, self.trials + 1)
            for builds in self.subjects
            for place in range(len(self.arms))
            if not builds.obstacle(arm := self.arms[(place + number - 1) % len(self.arms)])
        ]

    def file_of(self, campaign: Campaign) -> Path:
        return trial_file(self.results, campaign.builds.label, campaign.arm.name, campaign.number)

    def cores_for(self, batch: Sequence[Campaign]) -> Iterator[list[int]]:
        """Cores may differ, so each arm moves on by one from trial to trial."""
        free = CORES[: self.jobs]
        for campaign in batch:
            wish = self.arms.index(campaign.arm) + campaign.number
            yield [free.pop(wish % len(free)) for _ in range(campaign.arm.instances)]


def batches(campaigns: Sequence[Campaign], cores: int) -> list[list[Campaign]]:
    """Each campaign goes into the first batch that has cores for it."""
    filled: list[list[Campaign]] = [[] for _ in campaigns]
    free = [cores] * len(campaigns)
    for campaign in campaigns:
        place = next(place for place, room in enumerate(free) if room >= campaign.arm.instances)
        free[place] -= campaign.arm.instances
        filled[place].append(campaign)
    return [batch for batch in filled if batch]


def is_finished(file: Path, campaign: Campaign) -> bool:
    if not file.exists():
        return False
    trial = read_trial(file, AimedTrial) if campaign.aim else read_trial(file, Trial)
    if (trial.seconds, trial.settings) != (campaign.seconds, campaign.arm.settings):
        raise BenchmarkError(
            f"{file} ran for {trial.seconds} s with the settings {trial.settings}",
            "ask for the same again, or choose another --results folder",
        )
    return True


def build_for(campaigns: Sequence[Campaign]) -> None:
    """Builds everything now, so that no build runs beside a fuzzer."""
    for campaign in campaigns:
        campaign.builds.programs(campaign.arm)
        line_starts(campaign.builds.subject, campaign.builds.neutral)
        afl_fuzz_for(campaign.arm)


def _write_priors(results: Path, campaigns: Sequence[Campaign]) -> None:
    arms = {each.builds: each.arm for each in reversed(campaigns) if each.arm.uses_plugin}
    for builds, arm in arms.items():
        write_priors(results, builds.label, priors_of(toolchain(arm.build), builds.bayzzer(arm)))


def _describe(campaign: Campaign, trial: Trial) -> str:
    return (
        f"{campaign}: {len(trial.faults)} faults, {len(trial.crash_lines)} crash lines, "
        f"{trial.crashes} crashes ({trial.not_reproduced} not reproduced), "
        f"{len(trial.plugin_only_faults)} faults only with the plugin, {trial.edges} edges, "
        f"{trial.executions_per_second:.0f} executions/s"
    )


def keep(finished: Run, file: Path, results: Path) -> None:
    """In a folder that is named as its trial's file is."""
    kept = cache_root() / "campaigns" / results.name / file.relative_to(results).with_suffix("")
    shutil.rmtree(kept, ignore_errors=True)
    kept.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(finished.folder, kept)
    say(f"Kept {kept}")


def _run_batch(experiment: Experiment, batch: Sequence[Campaign]) -> None:
    with work_folder(len(batch)) as work:
        runs = [Run(campaign, Path(work, str(index))) for index, campaign in enumerate(batch)]
        with contextlib.ExitStack() as running:
            for run, cores in zip(runs, experiment.cores_for(batch), strict=True):
                running.enter_context(run.fuzzing(cores))
            while [run for run in runs if not run.has_ended()]:
                time.sleep(_POLL_SECONDS)
        for run in runs:
            trial, file = triage(run), experiment.file_of(run.campaign)
            write_trial(file, trial)
            say(_describe(run.campaign, trial))
            if experiment.keep:
                keep(run, file, experiment.results)


def run_experiment(experiment: Experiment, stop_after_minutes: float) -> None:
    deadline = time.monotonic() + 60 * stop_after_minutes
    for builds in experiment.subjects:
        for arm in experiment.arms:
            if obstacle := builds.obstacle(arm):
                say(f"Leaving {arm.name} out on {builds.label}: {obstacle}")
    missing = [c for c in experiment.campaigns() if not is_finished(experiment.file_of(c), c)]
    build_for(missing)
    _write_priors(experiment.results, missing)
    left = len(missing)
    say(f"{left} trials of {experiment.seconds} s to run, on {experiment.jobs} cores")
    longest_batch = float(experiment.seconds)
    for batch in batches(missing, experiment.jobs):
        start = time.monotonic()
        if start + longest_batch > deadline:
            say(f"Out of time; the same command runs the other {left} trials")
            return
        _run_batch(experiment, batch)
        left -= len(batch)
        longest_batch = max(longest_batch, time.monotonic() - start)
