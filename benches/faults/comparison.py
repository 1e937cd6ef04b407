"""Two arms that ran side by side, pair by pair."""

from dataclasses import dataclass
from statistics import mean

from .errors import BenchmarkError
from .measures import COUNTS, TITLES, ByArm, Figure, figures_of
from .stats import Ratio, geometric_mean, log_ratio
from .tables import NONE, ratio_cell, table

_FIGURES: dict[str, Figure] = COUNTS | {
    "edges": lambda trial: trial.edges,
    "executions_per_second": lambda trial: trial.executions_per_second,
}


@dataclass(frozen=True)
class Comparison:
    base: str
    change: str
    pairs: int
    ratios: dict[str, Ratio]
    """The change's figure over the base's. A pair in which both have 0 is left out."""
    subjects: dict[str, dict[str, tuple[float, float]]]
    """The base's mean and the change's, for each figure."""


def compare(subjects: dict[str, ByArm], base: str, change: str) -> Comparison:
    pairs = {
        label: found
        for label, arms in subjects.items()
        if (
            found := [
                (before, after)
                for before in arms.get(base, [])
                for after in arms.get(change, [])
                if before.number == after.number
            ]
        )
    }
    if not pairs:
        raise BenchmarkError(
            f"no subject has a trial of both {base} and {change}",
            "allow more time, or name a subject on which both can run",
        )
    ratios = {}
    means: dict[str, dict[str, tuple[float, float]]] = {label: {} for label in pairs}
    for name, figure in _FIGURES.items():
        logs = []
        for label, own in pairs.items():
            rows = [row for pair in own if len(row := figures_of(pair, figure)) == 2]
            logs += [log_ratio(after, before) for before, after in rows if before or after]
            if rows:
                means[label][name] = mean(row[0] for row in rows), mean(row[1] for row in rows)
        if logs:
            ratios[name] = geometric_mean(logs)
    return Comparison(base, change, sum(map(len, pairs.values())), ratios, means)


def _pair_cell(pair: tuple[float, float] | None) -> str:
    return ", ".join(f"{x:.0f}" if x >= 100 else f"{x:.3g}" for x in pair) if pair else NONE


def render_comparison(comparison: Comparison) -> str:
    rows = [
        [label, *(_pair_cell(means.get(name)) for name in _FIGURES)]
        for label, means in comparison.subjects.items()
    ]
    rows.append(["Ratio", *(ratio_cell(comparison.ratios.get(name)) for name in _FIGURES)])
    parts = [
        f"# `{comparison.change}` against `{comparison.base}`",
        f"Each cell has the means of `{comparison.base}` and `{comparison.change}`. The ratio is "
        f"the geometric mean over {comparison.pairs} pairs of trials, with its 95% interval.",
        table(["Subject", *(TITLES[name] for name in _FIGURES)], rows),
    ]
    return "\n\n".join(parts) + "\n"
