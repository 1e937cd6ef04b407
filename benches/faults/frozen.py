"""The log of all crashes on a corpus that does not grow. It is made once, and kept."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .arms import DEFAULT, STANDARD_ARMS
from .builds import Builds
from .cache import key_of, once
from .campaign import Corpus, work_folder
from .causes import merged
from .curves import Array
from .processes import run, say
from .replay import kin_of, name_crashes
from .toolchain import toolchain

_VERSION = 1


@dataclass(frozen=True)
class Fault:
    lines: list[str]
    crashes: Array
    """By seed and edit."""


@dataclass(frozen=True)
class Log:
    edits: list[str]
    seconds: Array
    """By seed and edit."""
    run_seconds: Array
    """By seed."""
    sites: list[str]
    through: Array
    """By site and seed: whether the seed runs it."""
    faults: list[Fault]


def _record(builds: Builds, corpus: Corpus, seconds: int, folder: Path) -> None:
    say(f"Counting the crashes of {builds.label}, for {seconds} s")
    program = builds.bayzzer(STANDARD_ARMS[DEFAULT]).program
    options = ["-i", str(corpus.folder / "queue"), "-o", str(folder), "-V", str(seconds), "--"]
    with work_folder(1) as work:
        tool, arguments = toolchain().bayzzer, builds.subject.arguments
        run([tool, "frozen", *options, program, *arguments], folder=Path(work))
    examples = [file for file in folder.iterdir() if file.name.isdecimal()]
    crashes = name_crashes(builds.subject, builds.neutral, examples)
    lines = {file.name: crash.line for file, crash in crashes.items()}
    kin = kin_of(builds.subject, builds.neutral, crashes)
    (folder / "places.json").write_text(json.dumps([lines, kin]))


def frozen_log(builds: Builds, corpus: Corpus, seconds: int) -> Log:
    key = key_of(_VERSION, corpus.folder.name, builds.bayzzer(STANDARD_ARMS[DEFAULT]).key, seconds)
    folder = once(
        f"{builds.subject.name}/frozen-{key}", lambda to: _record(builds, corpus, seconds, to)
    )
    log = json.loads((folder / "log.json").read_text())
    lines, kin = json.loads((folder / "places.json").read_text())
    seeds, cause_of = log["seeds"], merged([kin])
    spent = np.array([seed["seconds"] for seed in seeds])
    faults = {
        cause: Fault([line for line in cause_of if cause_of[line] == cause], np.zeros_like(spent))
        for cause in sorted(set(cause_of.values()))
    }
    for (place, seed, edit), count in log["crashes"]:
        # A place whose input does not crash alone is no fault.
        if line := lines.get(str(place)):
            faults[cause_of[line]].crashes[seed, edit] += count
    through = np.zeros((len(log["sites"]), len(seeds)), dtype=bool)
    for number, seed in enumerate(seeds):
        through[seed["sites"], number] = True
    is_reached = through.any(axis=1)
    sites = [site for site, reached in zip(log["sites"], is_reached, strict=True) if reached]
    run_seconds = np.array([seed["run_seconds"] for seed in seeds])
    return Log(log["tactics"], spent, run_seconds, sites, through[is_reached], [*faults.values()])
