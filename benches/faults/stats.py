"""The statistics of the report."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean, stdev

from scipy.stats import PermutationMethod, mannwhitneyu
from scipy.stats import t as student

Sample = Sequence[float]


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


def from_log(log: float | None) -> float | None:
    return None if log is None else math.exp(log)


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
