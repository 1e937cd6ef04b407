"""Faults over time on one subject, and the summary of all."""

import math
from pathlib import Path
from statistics import median

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from .arms import BASELINE, STANDARD_ARMS
from .measures import COUNTS, ByArm, all_trials, arm_order
from .standings import BEST_PEER, log_ratio_on
from .stats import counts_at

# Okabe and Ito's, which colour-blind readers can tell apart, and then more for ad-hoc arms.
_COLOURS = (
    *("#000000", "#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#d55e00", "#0072b2"),
    *("#882255", "#999933", "#332288", "#888888", "#44aa99"),
)
_MARKERS = "osD^v"
_STEPS = 150


def plot_faults(label: str, arms: ByArm, file: Path) -> None:
    figure = Figure(figsize=(8, 4.2), layout="constrained")
    axes = figure.subplots()
    names = [*STANDARD_ARMS, *(arm for arm in arms if arm not in STANDARD_ARMS)]
    for arm, trials in arms.items():
        times = [trial.faults.values() for trial in trials]
        # A crash can be saved a moment after the time is up.
        end = max(at for trial in trials for at in (trial.seconds, *trial.faults.values()))
        seconds = [end * step / _STEPS for step in range(_STEPS + 1)]
        counts = [counts_at(times, second) for second in seconds]
        colour = _COLOURS[names.index(arm) % len(_COLOURS)]
        least, most = [min(row) for row in counts], [max(row) for row in counts]
        axes.fill_between(seconds, least, most, step="post", color=colour, alpha=0.1, linewidth=0)
        line = "--" if arm == BASELINE else "-"
        medians = [median(row) for row in counts]
        axes.step(seconds, medians, line, where="post", color=colour, label=arm)
    axes.set(title=f"{label}: median and range", xlabel="Seconds", ylabel="Distinct faults")
    axes.margins(x=0)
    axes.set_ylim(0, max(1, axes.get_ylim()[1]))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    _save(figure, file)


def plot_summary(subjects: dict[str, ByArm], file: Path) -> None:
    def kind(label: str) -> tuple[bool, bool]:
        trial = all_trials(subjects[label])[0]
        return trial.planted > 0, trial.tuning

    labels = sorted(subjects, key=kind)
    arms = {t.arm for arms in subjects.values() for t in all_trials(arms) if t.bayzzer}
    figure = Figure(figsize=(8, 1.2 + 0.32 * len(labels)), layout="constrained")
    axes = figure.subplots()
    axes.axvline(1, color="black", linewidth=0.8)
    for place, arm in enumerate(sorted(arms, key=arm_order)):
        logs = [log_ratio_on(subjects[n], arm, BEST_PEER, COUNTS["crash_lines"]) for n in labels]
        ratios = [math.nan if log is None else math.exp(log) for log in logs]
        # Apart, so that equal ratios do not hide each other.
        rows = [row + 0.6 * ((place + 0.5) / len(arms) - 0.5) for row in range(len(labels))]
        marker, colour = _MARKERS[place % len(_MARKERS)], _COLOURS[(place + 1) % len(_COLOURS)]
        axes.plot(ratios, rows, marker, color=colour, label=arm, markersize=5)
    axes.set_xscale("log", base=2)
    axes.set_xlim(min(0.45, axes.get_xlim()[0]), max(2.2, axes.get_xlim()[1]))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_locator(NullLocator())
    names = [label + " (tuning)" * kind(label)[1] for label in labels]
    axes.set_yticks(range(len(labels)), names, parse_math=False)
    axes.set(xlabel="Crash lines, over the best peer's", ylim=(max(len(labels), 1) - 0.5, -0.5))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    if arms:
        figure.legend(loc="outside right center", frameon=False)
    _save(figure, file)


def _save(figure: Figure, file: Path) -> None:
    # The same trials give the same bytes, since the summary is committed.
    with rc_context({"svg.hashsalt": file.stem, "svg.fonttype": "none"}):
        figure.savefig(file, metadata={"Date": None})
