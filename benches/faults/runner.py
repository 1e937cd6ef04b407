"""Runs the missing trials. Each core fuzzes and triages one after another, by itself."""

import os
import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from .arms import Arm
from .builds import Builds
from .cache import cache_root, key_of
from .campaign import Campaign, Corpus, Run, work_folder
from .errors import BenchmarkError
from .grown import grown_corpus
from .processes import CORES, say
from .results import AimedTrial, Trial, read_trial, trial_file, write_trial
from .toolchain import afl_fuzz_for
from .triage import hardware, triage

Item = TypeVar("Item")
Work = Callable[[Item, Sequence[int], threading.Event], object]
"""It gets its cores, and should return soon once the event is set."""


@dataclass(frozen=True)
class Experiment:
    subjects: Sequence[Builds]
    arms: Sequence[Arm]
    trials: int
    seconds: int
    peer_trials: int
    peer_seconds: int
    grown: int | None
    """The seconds for which each subject's corpus has been grown."""
    jobs: int
    results: Path
    keep: bool

    def campaigns(self) -> list[Campaign]:
        """Trial by trial, so that any beginning is balanced; neighbours change each time."""
        corpora = grown_corpora(self.subjects, self.grown, self.jobs) if self.grown else {}
        return [
            Campaign(builds, arm, number, seconds, corpora.get(builds))
            for number in range(1, max(self.trials, self.peer_trials) + 1)
            for builds in self.subjects
            for place in range(len(self.arms))
            if not builds.obstacle(arm := self.arms[(place + number - 1) % len(self.arms)])
            for seconds in [self.seconds if arm.uses_plugin else self.peer_seconds]
            if number <= (self.trials if arm.uses_plugin else self.peer_trials)
        ]

    def file_of(self, campaign: Campaign) -> Path:
        return trial_file(self.results, campaign.label, campaign.arm.name, campaign.number)


def on_cores(items: Iterable[Item], work: Work[Item], jobs: int, width: int = 1) -> None:
    """Each item gets `width` of the cores, and all that it starts stays on those."""
    stopping, due = threading.Event(), iter(items)

    def take_turns(cores: Sequence[int]) -> None:
        os.sched_setaffinity(0, cores)  # this binds only the thread
        while not stopping.is_set() and (item := next(due, None)):
            work(item, cores, stopping)

    with ThreadPoolExecutor(jobs) as pool:
        try:
            starts = range(0, jobs - width + 1, width)
            lanes = [pool.submit(take_turns, CORES[start : start + width]) for start in starts]
            for lane in wait(lanes, return_when=FIRST_EXCEPTION).done:
                lane.result()
        finally:
            stopping.set()


def grown_corpora(subjects: Sequence[Builds], seconds: int, jobs: int) -> dict[Builds, Corpus]:
    corpora: dict[Builds, Corpus] = {}
    for builds in subjects:
        builds.bayzzer(Arm(""))

    def grow(builds: Builds, cores: Sequence[int], stopping: threading.Event) -> None:
        corpora[builds] = grown_corpus(builds, seconds, cores, stopping)

    on_cores(subjects, grow, jobs)
    return corpora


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
        afl_fuzz_for(campaign.arm)


def in_time(campaigns: Sequence[Campaign], deadline: float) -> Iterator[Campaign]:
    return filter(lambda campaign: time.monotonic() + campaign.seconds <= deadline, campaigns)


def keep(finished: Run, file: Path, results: Path) -> None:
    """In a folder that is named as its trial's file is."""
    kept = cache_root() / "campaigns" / results.name / file.relative_to(results).with_suffix("")
    shutil.rmtree(kept, ignore_errors=True)
    kept.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(finished.folder, kept)
    say(f"Kept {kept}")


def _cached(campaign: Campaign) -> Path:
    """No change to Bayzzer changes a peer's trial, so every results folder can have it."""
    corpus = campaign.corpus and campaign.corpus.folder.name
    key = key_of(campaign.builds.key, campaign.arm, campaign.seconds, corpus, hardware())
    return trial_file(
        cache_root() / "peers" / key, campaign.label, campaign.arm.name, campaign.number
    )


def run_experiment(experiment: Experiment, stop_after_minutes: float) -> None:
    for builds in experiment.subjects:
        for arm in experiment.arms:
            if obstacle := builds.obstacle(arm):
                say(f"Leaving {arm.name} out on {builds.label}: {obstacle}")
    missing = []
    for campaign in experiment.campaigns():
        if is_finished(file := experiment.file_of(campaign), campaign):
            continue
        if not campaign.arm.uses_plugin and not experiment.keep and _cached(campaign).exists():
            write_trial(file, read_trial(_cached(campaign), Trial))
        else:
            missing.append(campaign)
    build_for(missing)

    def run_trial(campaign: Campaign, cores: Sequence[int], stopping: threading.Event) -> None:
        with work_folder(experiment.jobs) as work:
            run = Run(campaign, Path(work, "trial"))
            run.fuzz(cores, stopping)
            trial, file = triage(run), experiment.file_of(campaign)
            for place in [file, *[_cached(campaign)] * (not campaign.arm.uses_plugin)]:
                write_trial(place, trial)
            say(
                f"{campaign}: {len(trial.crash_lines)} crash lines, {trial.edges} edges, "
                f"{trial.executions_per_second:.0f} runs a second"
            )
            if experiment.keep:
                keep(run, file, experiment.results)

    minutes = sum(each.seconds * each.arm.instances for each in missing) / 60 / experiment.jobs
    say(f"{len(missing)} trials to run, for {minutes:.0f} minutes and their triage")
    deadline = time.monotonic() + 60 * stop_after_minutes
    for width in sorted({campaign.arm.instances for campaign in missing}):
        alike = [campaign for campaign in missing if campaign.arm.instances == width]
        on_cores(in_time(alike, deadline), run_trial, experiment.jobs, width)
    if left := sum(not experiment.file_of(campaign).exists() for campaign in missing):
        say(f"Out of time; the same command runs the other {left} trials")
