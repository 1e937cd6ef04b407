"""What each of the plugin's parts is worth, from trials in which about half of them are off."""

from collections.abc import Sequence

from .arms import Arm
from .comparison import TITLES, Comparison, compare
from .measures import ByArm
from .tables import code, ratio_cell, table

_VARIABLE = "BAYZZER_WITHOUT"


def mixes(parts: Sequence[str]) -> list[Arm]:
    """The rows of a Hadamard matrix: of any two parts, each state meets each equally often."""
    arms = []
    for row in range(1 << len(parts).bit_length()):
        off = [part for column, part in enumerate(parts, 1) if (row & column).bit_count() % 2]
        arms.append(Arm(f"mix{row}", {_VARIABLE: ",".join(off)} if off else {}))
    return arms


def worth(by_label: dict[str, ByArm], part: str) -> Comparison:
    """All trials with the part, against all without it."""
    split: dict[str, ByArm] = {}
    for label, arms in by_label.items():
        for trial in (trial for trials in arms.values() for trial in trials):
            is_off = part in trial.settings.get(_VARIABLE, "").split(",")
            split.setdefault(label, {}).setdefault("off" if is_off else part, []).append(trial)
    return compare(split, "off", part)


def render_parts(worths: Sequence[Comparison]) -> str:
    rows = [[code(it.change), *(ratio_cell(it.ratios[name]) for name in TITLES)] for it in worths]
    return table(["With", *TITLES.values()], rows) + "\n"
