"""Runs the missing trials in batches: all of a batch fuzz, and then all are triaged."""

import contextlib
import shutil
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .arms import Arm
from .builds import Builds
from .cache import cache_root
from .campaign import Campaign
from .errors import BenchmarkError
from .processes import CORES, say
from .ranking import priors_of
from .results import Trial, read_trial, trial_file, write_priors, write_trial
from .toolchain import afl_fuzz_for, toolchain
from .triage import triage

_MEMORY_DISK = Path("/dev/shm")
_ROOM_PER_CAMPAIGN = 2**30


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
            Campaign(builds, self.arms[(place + number - 1) % len(self.arms)], number, self.seconds)
            for number in range(1, self.trials + 1)
            for builds in self.subjects
            for place in range(len(self.arms))
        ]

    def file_of(self, campaign: Campaign) -> Path:
        return trial_file(self.results, campaign.label, campaign.arm.name, campaign.number)

    def cores_for(self, batch: Sequence[Campaign]) -> list[int]:
        """Cores may differ, so each arm moves on by one from trial to trial."""
        free = CORES[: self.jobs]
        wishes = [self.arms.index(campaign.arm) + campaign.number for campaign in batch]
        return [free.pop(wish % len(free)) for wish in wishes]


def _is_finished(experiment: Experiment, campaign: Campaign) -> bool:
    file = experiment.file_of(campaign)
    if not file.exists():
        return False
    trial = read_trial(file)
    if (trial.seconds, trial.settings) != (campaign.seconds, campaign.arm.settings):
        raise BenchmarkError(
            f"{file} ran for {trial.seconds} s with the settings {trial.settings}",
            "ask for the same again, or choose another --results folder",
        )
    return True


def _prepare(experiment: Experiment, campaigns: Sequence[Campaign]) -> None:
    """Builds everything now, so that no build runs beside a fuzzer."""
    ranked = set()
    for campaign in campaigns:
        campaign.builds.program(campaign.arm.variant)
        afl_fuzz_for(campaign.arm)
        if campaign.arm.uses_plugin and campaign.label not in ranked:
            ranked.add(campaign.label)
            write_priors(experiment.results, campaign.label, priors_of(campaign.builds.bayzzer))


def _describe(campaign: Campaign, trial: Trial) -> str:
    return (
        f"{campaign}: {len(trial.faults)} faults, {len(trial.crash_lines)} crash lines, "
        f"{trial.crashes} crashes ({trial.not_reproduced} not reproduced), "
        f"{len(trial.plugin_only_faults)} faults only with the plugin, {trial.edges} edges, "
        f"{trial.executions_per_second:.0f} executions/s"
    )


def _keep(experiment: Experiment, campaign: Campaign, folder: Path) -> None:
    kept = cache_root() / "campaigns" / experiment.results.name / campaign.label
    kept /= f"{campaign.arm.name}-{campaign.number}"
    shutil.rmtree(kept, ignore_errors=True)
    kept.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(folder, kept)
    say(f"Kept {kept}")


def _run_batch(experiment: Experiment, batch: Sequence[Campaign]) -> None:
    room = shutil.disk_usage(_MEMORY_DISK).free if _MEMORY_DISK.is_dir() else 0
    place = _MEMORY_DISK if room > _ROOM_PER_CAMPAIGN * len(batch) else None
    plugin = toolchain().plugin_version()
    with tempfile.TemporaryDirectory(prefix="bayzzer-benchmark-", dir=place) as work:
        folders = [Path(work, str(index)) for index in range(len(batch))]
        with contextlib.ExitStack() as running:
            cores = experiment.cores_for(batch)
            fuzzers = [
                running.enter_context(campaign.fuzzing(folder, core))
                for campaign, folder, core in zip(batch, folders, cores, strict=True)
            ]
            for campaign, fuzzer, folder in zip(batch, fuzzers, folders, strict=True):
                campaign.wait(fuzzer, folder)
        for campaign, folder in zip(batch, folders, strict=True):
            trial = triage(campaign, folder, plugin if campaign.arm.uses_plugin else None)
            write_trial(experiment.file_of(campaign), trial)
            say(_describe(campaign, trial))
            if experiment.keep:
                _keep(experiment, campaign, folder)


def run_experiment(experiment: Experiment, stop_after_minutes: float) -> None:
    deadline = time.monotonic() + 60 * stop_after_minutes
    missing = [c for c in experiment.campaigns() if not _is_finished(experiment, c)]
    _prepare(experiment, missing)
    say(f"{len(missing)} trials of {experiment.seconds} s to run, {experiment.jobs} at a time")
    longest_batch = float(experiment.seconds)
    for done in range(0, len(missing), experiment.jobs):
        start = time.monotonic()
        if start + longest_batch > deadline:
            say(f"Out of time; the same command runs the other {len(missing) - done} trials")
            return
        _run_batch(experiment, missing[done : done + experiment.jobs])
        longest_batch = max(longest_batch, time.monotonic() - start)
