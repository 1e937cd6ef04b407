"""Faults over time."""

from pathlib import Path
from statistics import median

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .arms import BASELINE, STANDARD_ARMS
from .stats import counts_at
from .summary import ByArm

# Okabe and Ito's, which colour-blind readers can tell apart, and then more for ad-hoc arms.
_COLOURS = (
    *("#000000", "#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#d55e00", "#0072b2"),
    *("#882255", "#999933", "#332288", "#888888"),
)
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
    # The same trials give the same bytes, since the plots are committed.
    with rc_context({"svg.hashsalt": label, "svg.fonttype": "none"}):
        figure.savefig(file, metadata={"Date": None})
