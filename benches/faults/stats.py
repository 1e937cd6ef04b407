"""The statistics of the report."""

import math
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import mean, median, stdev

from scipy.stats import PermutationMethod, mannwhitneyu, rankdata
from scipy.stats import t as student

Sample = Sequence[float]
_RESAMPLES = 2000


@dataclass(frozen=True)
class Ratio:
    ratio: float
    interval: tuple[float, float] | None
    """95%. None from a single sample."""
    samples: int


def log_ratio(ours: float, theirs: float) -> float:
    """The half keeps a count of 0 finite, and pulls small counts' ratios a little towards 1."""
    return math.log((ours + 0.5) / (theirs + 0.5))


def geometric_mean(logs: Sample) -> Ratio:
    """From logarithms of ratios, with Student's interval."""
    middle, count = mean(logs), len(logs)
    if count < 2:
        return Ratio(math.exp(middle), None, count)
    margin = student.ppf(0.975, count - 1) * stdev(logs) / math.sqrt(count)
    return Ratio(math.exp(middle), (math.exp(middle - margin), math.exp(middle + margin)), count)


def a12(first: Sample, second: Sample) -> float:
    """The chance that one of `first` exceeds one of `second`, with ties as half.

    For the scores of hits and of misses, this is the area under the ROC curve.
    """
    rank_sum = float(rankdata([*first, *second])[: len(first)].sum())
    return (rank_sum - len(first) * (len(first) + 1) / 2) / (len(first) * len(second))


def mann_whitney_p(first: Sample, second: Sample) -> float | None:
    """Two-sided. Counts tie often and samples are small, so it permutes them."""
    if min(len(first), len(second)) < 2:
        return None
    method = PermutationMethod(n_resamples=9999, rng=0)
    return float(mannwhitneyu(first, second, method=method).pvalue)


def censored_median(times: Sample, trials: int) -> float | None:
    """The time by which half of the trials had succeeded; None if fewer ever did."""
    needed = math.ceil(trials / 2)
    return sorted(times)[needed - 1] if len(times) >= needed else None


def counts_at(trials: Iterable[Iterable[float]], second: float) -> list[int]:
    return [sum(time <= second for time in times) for times in trials]


def sum_of_medians(samples: Iterable[Sample]) -> float:
    return sum(map(median, samples))


def time_to_count(subjects: Sequence[Sequence[Sample]], count: float) -> float | None:
    """When the subjects' median numbers of events first add up to `count`."""
    moments = sorted({0.0, *(time for trials in subjects for times in trials for time in times)})
    totals = ((at, sum_of_medians(counts_at(trials, at) for trials in subjects)) for at in moments)
    return next((at for at, total in totals if total >= count), None)


def pooled_ratio_interval(
    samples: Sequence[Sample], baselines: Sequence[Sample]
) -> tuple[float, float] | None:
    """A 95% bootstrap interval of the ratio of sums of medians, resampling each sample apart."""
    if min(map(len, [*samples, *baselines])) < 2:
        return None
    chance = random.Random(0)

    def resampled(groups: Sequence[Sample]) -> float:
        return sum_of_medians(chance.choices(group, k=len(group)) for group in groups)

    pairs = [(resampled(samples), resampled(baselines)) for _ in range(_RESAMPLES)]
    if not all(baseline for _, baseline in pairs):
        return None
    ratios = sorted(total / baseline for total, baseline in pairs)
    tail = _RESAMPLES // 40
    return ratios[tail], ratios[-tail - 1]
