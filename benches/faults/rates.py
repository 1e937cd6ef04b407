"""What a way of sharing time between seeds and edits is worth, by arithmetic on a frozen log."""

import json
import math
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from . import stats
from .arms import DEFAULT, STANDARD_ARMS, Arm
from .builds import Builds
from .curves import Array
from .errors import BenchmarkError
from .frozen import Fault, Log
from .processes import run
from .stats import Ratio
from .tables import number, ratio_cell, table
from .toolchain import toolchain

# A fault that came more often is found at once in any case.
_MOST_OF_A_RARE_FAULT = 200
# As in the plugin: the part of the sites that are targets, and the least that a run counts as.
_TARGETS = 0.25
_SHORTEST_RUN = 10e-6
# Likewise: what a point for repeated crashes adds to a seed, and the points that any edit has.
_WORTH_OF_A_POINT, _PRIOR_POINTS = 10, 4
# A fuzzer always spreads some of its time evenly, so no fault's rate falls to nothing.
_EVEN_PART = 0.1


@dataclass(frozen=True)
class Rates:
    """Of the rare faults, over their rate with equal time for each seed and edit."""

    rare_faults: dict[str, int]
    ratios: dict[str, Ratio]
    subjects: dict[str, dict[str, float]]


def _shares(weights: Array) -> Array:
    even = np.ones_like(weights, dtype=float) / weights.size
    return (
        even
        if not weights.any()
        else (1 - _EVEN_PART) * weights / weights.sum() + _EVEN_PART * even
    )


class _Scorer:
    def __init__(self, builds: Builds, log: Log) -> None:
        self.builds, self.log = builds, log
        self.rare = [f for f in log.faults if 0 < f.crashes.sum() <= _MOST_OF_A_RARE_FAULT]
        self.common = [f for f in log.faults if f.crashes.sum() > _MOST_OF_A_RARE_FAULT]
        self.pace = np.sqrt(_SHORTEST_RUN / log.run_seconds.clip(min=_SHORTEST_RUN))
        self.build = builds.bayzzer(STANDARD_ARMS[DEFAULT])
        self.rows = {row["site"]: row for row in self._rank(STANDARD_ARMS[DEFAULT])}

    def gain(self, seeds: Array, edits: Array | None = None, only: Fault | None = None) -> float:
        """The logarithm's mean, over the faults."""
        by_edit = _shares(np.ones(len(self.log.edits)) if edits is None else edits)
        shares, logs = np.outer(_shares(seeds), by_edit), []
        for fault in [only] if only else self.rare:
            rates = fault.crashes / self.log.seconds.clip(min=1e-9)
            logs.append(math.log((shares * rates).sum() / rates.mean()))
        return sum(logs) / len(logs)

    def gain_by_repeats(self, seeds: Array) -> float:
        """For each rare fault, only the crashes of the others are evidence."""

        def points(fault: Fault, axis: int) -> Array:
            total = np.zeros(self.log.seconds.shape[1 - axis])
            for other in self.log.faults:
                if other is not fault and other.crashes.any():
                    rates = other.crashes.sum(axis) / self.log.seconds.sum(axis)
                    total += math.log1p(other.crashes.sum()) * rates / rates.sum()
            return total

        logs = [
            self.gain(
                seeds * (1 + _WORTH_OF_A_POINT * points(fault, 1)),
                (points(fault, 0) + _PRIOR_POINTS) ** 2,
                only=fault,
            )
            for fault in self.rare
        ]
        return sum(logs) / len(logs)

    def by_sites(self, worth: Array) -> Array:
        """As the plugin does it: a site's worth is shared by the seeds that run it."""
        chosen = self.log.through[worth > 0]
        return (worth[worth > 0] / chosen.sum(axis=1)) @ chosen

    def sites_of(self, faults: Sequence[Fault]) -> Array:
        lines = {line for fault in faults for line in fault.lines}
        rows = map(self.rows.__getitem__, self.log.sites)
        return np.array([f"{self.build.source_file(r['file'])}:{r['line']}" in lines for r in rows])

    def by_ranking(self, rows: Sequence[Mapping[str, Any]]) -> Array:
        """Sites that have been triggered are no targets."""
        known = {row["site"]: row["probability"] for row in rows}
        worth = np.array([known.get(site, 0) for site in self.log.sites], dtype=float)
        worth *= ~self.sites_of(self.common)
        worth[np.argsort(-worth)[math.ceil(_TARGETS * len(worth)) :]] = 0
        return self.by_sites(worth)

    def by_arm(self, arm: Arm, *, with_evidence: bool) -> Array:
        triggered = np.array(self.log.sites)[self.sites_of(self.common)] if with_evidence else []
        with tempfile.NamedTemporaryFile("w") as evidence:
            evidence.write("".join(f"{site}\ttrue\n" for site in triggered))
            evidence.flush()
            return self.by_ranking(self._rank(arm, "--evidence", evidence.name))

    def _rank(self, arm: Arm, *options: str) -> Any:
        tool, program = toolchain(arm.build).bayzzer, self.builds.bayzzer(arm).program
        return json.loads(
            run([tool, "rank", program, "--json", *options], settings=arm.environment)
        )


def _edit_weights(text: str, edits: Sequence[str]) -> Array:
    try:
        given = {name: float(weight) for name, weight in (p.split("=") for p in text.split(","))}
    except ValueError:
        given = {}
    if not given or given.keys() - {*edits} or not all(0 <= w < math.inf for w in given.values()):
        raise BenchmarkError(
            f"{text!r} gives no edits weights", f"write cut=2, for {', '.join(edits)}"
        )
    return np.array([given.get(edit, 1) for edit in edits])


def _ranking_in(folder: Path, label: str) -> Any:
    file = folder / f"{label}.json"
    try:
        rows = json.loads(file.read_text(encoding="utf-8-sig"))
        return [{"site": row["site"], "probability": float(row["probability"])} for row in rows]
    except (ValueError, TypeError, KeyError) as error:
        raise BenchmarkError(
            f"{file} is no ranking", "write it as `bayzzer rank --json`"
        ) from error


def _gains(
    scorer: _Scorer, arms: Sequence[Arm], rankings: Sequence[Path], edits: Sequence[str]
) -> dict[str, float]:
    log, gain = scorer.log, scorer.gain
    even = np.ones(len(log.run_seconds))
    gains = {
        "Equal time": gain(even),
        "Fast seeds": gain(scorer.pace),
        "All sites alike": gain(scorer.by_sites(1.0 * ~scorer.sites_of(scorer.common))),
    }
    for arm in arms:
        gains[arm.name] = gain(scorer.by_arm(arm, with_evidence=False))
        informed = scorer.by_arm(arm, with_evidence=True)
        gains[f"{arm.name}, with the common faults"] = gain(informed)
        gains[f"{arm.name}, with repeated crashes"] = scorer.gain_by_repeats(informed)
    for folder in rankings:
        gains[str(folder)] = gain(scorer.by_ranking(_ranking_in(folder, scorer.builds.label)))
    for text in edits:
        gains[f"Edits: {text}"] = gain(even, _edit_weights(text, log.edits))

    def told(*faults: Fault) -> Array:
        return scorer.by_sites(1.0 * scorer.sites_of(faults))

    gains["A perfect ranking"] = gain(told(*scorer.rare))
    aimed = [gain(told(fault), only=fault) for fault in scorer.rare]
    return gains | {"Aimed at each fault": sum(aimed) / len(aimed)}


def score(
    logs: Mapping[Builds, Log], arms: Sequence[Arm], rankings: Sequence[Path], edits: Sequence[str]
) -> Rates:
    scorers = {builds.label: _Scorer(builds, log) for builds, log in logs.items()}
    gains = {label: _gains(s, arms, rankings, edits) for label, s in scorers.items() if s.rare}
    if not gains:
        raise BenchmarkError("no subject has a rare fault", "name others, or change --seconds")
    ways = next(iter(gains.values()))
    return Rates(
        {label: len(scorer.rare) for label, scorer in scorers.items()},
        {way: stats.geometric_mean([own[way] for own in gains.values()]) for way in ways},
        {label: {way: math.exp(own[way]) for way in ways} for label, own in gains.items()},
    )


def render_rates(rates: Rates) -> str:
    subjects = rates.subjects
    header = ["Time goes by", "All", *(f"{s} ({rates.rare_faults[s]})" for s in subjects)]
    rows = (
        [way, ratio_cell(ratio), *(number(own[way]) for own in subjects.values())]
        for way, ratio in rates.ratios.items()
    )
    legend = (
        "The rate of rare faults, over that with equal time for each seed and edit: geometric "
        "means, and a 95% interval over the subjects. In brackets are their rare faults."
    )
    return f"# Rates on frozen corpora\n\n{legend}\n\n{table(header, rows)}\n"
