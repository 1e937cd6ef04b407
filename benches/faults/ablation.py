"""What each part of Bayzzer is worth, from trials with some parts switched off.

Small effects drown in the trials' noise if each has trials of its own. So every mix has about half
of the small parts off, in a fractional factorial design, and every trial tells of each of them.
"""

import math
import random
from collections.abc import Callable, Iterable, Sequence, Sized
from dataclasses import dataclass

import numpy
from scipy.stats import t as student

from .arms import DEFAULT, PATCHED, STANDARD_ARMS, WITHOUT, Arm
from .results import Trial

# Each of these changes how all the others work, so it is in no mix.
_LARGE_CHANGES = {
    "no-tactics": {WITHOUT: "tactics"},
    "no-fresh-seeds": {WITHOUT: "fresh-seeds"},
    "patched": PATCHED,
}
_SMALL_PARTS = (
    "yields",
    "charges",
    "cheap-repeats",
    "calibration",
    "soft-failure",
    "focus",
    "boundaries",
    "brevity",
)
_SITE_PARTS = (
    "closest",
    "solving",
    "copying",
    "relatives",
    "reaching",
    "gauge-evidence",
    "propagation",
)


@dataclass(frozen=True)
class Effect:
    """What a change multiplies a count by, with its 95% interval."""

    factor: float
    least: float
    most: float


def _mixes(name: str, parts: Sequence[str], count: int) -> list[Arm]:
    """`count` is a power of two, and takes in `bayes` itself."""
    # Those with an odd number of bits come first: no two of them together look like a third.
    columns = sorted(range(1, count), key=lambda column: 1 - column.bit_count() % 2)

    def off(row: int) -> str:
        pairs = zip(parts, columns, strict=False)
        return ",".join(part for part, column in pairs if (row & column).bit_count() % 2)

    return [Arm(f"{name}{row:02}", {WITHOUT: off(row)}) for row in range(1, count)]


def _with_default(arms: Iterable[Arm]) -> list[Arm]:
    shuffled = [STANDARD_ARMS[DEFAULT], *arms]
    # In their own order, a part would be off on one core only, or only late in the run.
    random.Random(1).shuffle(shuffled)
    return shuffled


def ablation_arms() -> list[Arm]:
    """A large change has two arms, since no other arm tells of it."""
    alone = (
        Arm(name + copy, settings)
        for name, settings in _LARGE_CHANGES.items()
        for copy in ("", ".2")
    )
    return _with_default([*_mixes("mix", _SMALL_PARTS, 16), *alone])


def site_ablation_arms() -> list[Arm]:
    alone = [Arm("no-headroom", {WITHOUT: "headroom"}), STANDARD_ARMS["random"]]
    return _with_default([*_mixes("sites", _SITE_PARTS, 8), *alone])


def _changes(trial: Trial) -> set[str]:
    settings = dict(trial.settings.items() - STANDARD_ARMS[DEFAULT].settings.items())
    parts = settings.pop(WITHOUT, "").replace(",", " ").split()
    return {*(f"without {part}" for part in parts), *map("=".join, settings.items())}


def effects(trials: Sequence[Trial], measure: Callable[[Trial], Sized]) -> dict[str, Effect]:
    """Fits the logarithm of the count to the subject and the changes from `bayes`.

    Empty if no part was off, or if the trials cannot yet tell the changes apart.
    """
    trials = [trial for trial in trials if trial.bayzzer and trial.instances == 1]
    terms = [{t.label, *_changes(t)} for t in trials]
    names = sorted(set().union(*terms))
    design = numpy.array([[float(name in present) for name in names] for present in terms])
    freedom = len(trials) - len(names)
    if not any(WITHOUT in trial.settings for trial in trials) or freedom < 1:
        return {}
    # The half keeps a count of 0 finite.
    counts = [math.log(len(measure(trial)) + 0.5) for trial in trials]
    slopes, squares, rank, _ = numpy.linalg.lstsq(design, counts)
    if rank < len(names):
        return {}
    variances = squares[0] / freedom * numpy.linalg.inv(design.T @ design).diagonal()
    margins = student.ppf(0.975, freedom) * numpy.sqrt(variances)
    changes = set().union(*map(_changes, trials))
    return {
        name: Effect(math.exp(slope), math.exp(slope - margin), math.exp(slope + margin))
        for name, slope, margin in zip(names, slopes, margins, strict=True)
        if name in changes
    }
