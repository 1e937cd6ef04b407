"""Counts over time, and how many times sooner one arm has them than another."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .stats import Ratio

Array = Any
"""One of numpy's, whose types are not read."""

# No fuzzer's start is timed more finely than this.
_FIRST_SECOND = 0.1
_STEPS_IN_A_DOUBLING = 4
# The later half of what the other arm has found, in equal parts.
_LEVELS = np.linspace(0.5, 1, 21)[1:] - 1e-9
_RESAMPLES = 400


@dataclass(frozen=True)
class Curves:
    """Of one arm on one subject: for each trial, its count at each of the times."""

    times: Array
    counts: Array

    def mean_at(self, second: float) -> float:
        return float(np.interp(math.log(second), np.log(self.times), self.counts.mean(axis=0)))

    def resampled(self, chance: Any) -> "Curves":
        return Curves(self.times, chance.choice(self.counts, len(self.counts)))

    def log_times_to(self, levels: Array) -> Array:
        """When the mean count first had each level, all of which it has in the end."""
        mean, logs = self.counts.mean(axis=0), np.log(self.times)
        after = np.searchsorted(mean, levels).clip(max=len(mean) - 1)
        before = (after - 1).clip(min=0)
        part = (levels - mean[before]) / (mean[after] - mean[before]).clip(min=1e-9)
        return logs[before] + part.clip(0, 1) * (logs[after] - logs[before])


def _times(seconds: float) -> Array:
    steps = math.ceil(_STEPS_IN_A_DOUBLING * math.log2(seconds / _FIRST_SECOND))
    return np.geomspace(_FIRST_SECOND, seconds, steps + 1)


def of_events(trials: Iterable[Iterable[float]], seconds: float) -> Curves:
    """From the second of each find."""
    times = _times(seconds)
    return Curves(times, np.array([np.searchsorted(sorted(t), times, "right") for t in trials]))


def of_samples(trials: Iterable[Sequence[Sequence[float]]], seconds: float) -> Curves:
    """From seconds and counts. The first is that of the seeds, which is no trial's own."""
    times, rows = _times(seconds), []
    for (_, start), *later in trials:
        at, counts = zip((_FIRST_SECOND, start), *later, strict=True)
        rows.append(np.interp(np.log(times), np.log(at), counts) - start)
    return Curves(times, np.array(rows))


def log_sooner(ours: Curves, theirs: Curves, length: float) -> float | None:
    """For what they have after that long; None if that is nothing.

    What we never find counts as the time that they took for our last find, over our whole time.
    """
    levels, end = theirs.mean_at(length) * _LEVELS, ours.times[-1]
    if not levels[0] > 0:
        return None
    last = ours.mean_at(end)
    behind = theirs.log_times_to(np.array([last or 1e-9]))[0] - math.log(end)
    gaps = theirs.log_times_to(levels) - ours.log_times_to(levels)
    return float(np.where(levels <= last, gaps, behind if last else min(behind, 0)).mean())


def log_lead(ours: Curves, theirs: Curves) -> float | None:
    """For trials of one length. Swapping the two only changes its sign."""
    length = min(ours.times[-1], theirs.times[-1])
    there, back = log_sooner(ours, theirs, length), log_sooner(theirs, ours, length)
    known = [gap for gap in (there, back and -back) if gap is not None]
    return sum(known) / len(known) if known else None


Pair = tuple[Curves, Curves]


def pooled(
    subjects: Sequence[Pair], log_of: Callable[[Curves, Curves], float | None], *, any_subject: bool
) -> Ratio | None:
    """The geometric mean, with a bootstrap interval over the trials.

    With `any_subject`, the subjects are drawn too, so it speaks of others like them.
    """

    def mean_log(pairs: Iterable[Pair]) -> float | None:
        logs = [log for pair in pairs if (log := log_of(*pair)) is not None]
        return sum(logs) / len(logs) if logs else None

    telling = [pair for pair in subjects if log_of(*pair) is not None]
    if (middle := mean_log(telling)) is None:
        return None
    has_trials = all(len(arm.counts) > 1 for pair in telling for arm in pair)
    if not has_trials and not (any_subject and len(telling) > 1):
        return Ratio(math.exp(middle), None, len(telling))
    chance, logs = np.random.default_rng(0), []
    for _ in range(_RESAMPLES):
        places = chance.integers(len(telling), size=len(telling))
        drawn = [telling[place] for place in places] if any_subject else telling
        logs.append(mean_log((a.resampled(chance), b.resampled(chance)) for a, b in drawn))
    least, most = np.exp(np.percentile([log for log in logs if log is not None], [2.5, 97.5]))
    return Ratio(math.exp(middle), (float(least), float(most)), len(telling))
