"""Two arms with trials of one length, on the same subjects."""

from dataclasses import dataclass
from statistics import mean

from . import curves, stats
from .errors import BenchmarkError
from .measures import ByArm
from .standings import MEASURES, Subject
from .stats import Ratio
from .tables import code, number, ratio_cell, table

_SPEED = "executions_per_second"
TITLES = {"faults": "Faults, times sooner", "edges": "Edges, times sooner", _SPEED: "Speed"}


@dataclass(frozen=True)
class Comparison:
    base: str
    change: str
    pairs: int
    ratios: dict[str, Ratio | None]
    """Above 1, the change is better. The intervals speak of these subjects alone."""
    subjects: dict[str, dict[str, float | None]]


def compare(by_label: dict[str, ByArm], base: str, change: str) -> Comparison:
    subjects = {
        label: Subject(arms) for label, arms in by_label.items() if {base, change} <= {*arms}
    }
    if not subjects:
        raise BenchmarkError(
            f"no subject has a trial of both {base} and {change}",
            "allow more time, or name a subject on which both can run",
        )
    ratios, rows = {}, {label: dict[str, float | None]() for label in subjects}
    for name, measure in MEASURES.items():
        pairs = {
            label: (after, before)
            for label, subject in subjects.items()
            if (after := measure(subject, change)) and (before := measure(subject, base))
        }
        for label, pair in pairs.items():
            rows[label][name] = stats.from_log(curves.log_lead(*pair))
        ratios[name] = curves.pooled(list(pairs.values()), curves.log_lead, any_subject=False)
    speeds = []
    for label, subject in subjects.items():
        logs = [
            stats.log_ratio(after.executions_per_second, before.executions_per_second)
            for before, after in zip(subject.arms[base], subject.arms[change], strict=False)
        ]
        rows[label][_SPEED] = stats.from_log(mean(logs))
        speeds += logs
    return Comparison(
        base, change, len(speeds), ratios | {_SPEED: stats.geometric_mean(speeds)}, rows
    )


def render_comparison(comparison: Comparison) -> str:
    rows = [
        [label, *(number(ratios.get(name)) for name in TITLES)]
        for label, ratios in comparison.subjects.items()
    ]
    rows.append(["All", *(ratio_cell(comparison.ratios[name]) for name in TITLES)])
    parts = [
        f"# {code(comparison.change)} against {code(comparison.base)}",
        f"From {comparison.pairs} trials of each. The last row has geometric means, with their 95% "
        "intervals.",
        table(["Subject", *TITLES.values()], rows),
    ]
    return "\n\n".join(parts) + "\n"
