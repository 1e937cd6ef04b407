"""What is counted in a trial, and how trials are grouped."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from .arms import STANDARD_ARMS
from .results import Trial

ByArm = dict[str, list[Trial]]
Figure = Callable[[Trial], float | None]
"""None for a trial that did not record it."""


def _crash_functions(trial: Trial) -> int | None:
    """One line of a macro may define many functions, and is still one cause."""
    functions = trial.crash_functions
    return None if functions is None else min(len(functions), len(trial.crash_lines))


COUNTS: dict[str, Figure] = {
    "faults": lambda trial: len(trial.faults),
    "crash_lines": lambda trial: len(trial.crash_lines),
    "crash_functions": _crash_functions,
    "with_plugin_only": lambda trial: len(trial.faults) + len(trial.plugin_only_faults),
}
TITLES = {
    "faults": "Faults",
    "crash_lines": "Crash lines",
    "crash_functions": "Crashing functions",
    "with_plugin_only": "With those only the plugin kept",
    "edges": "Edges",
    "executions_per_second": "Executions a second",
}


def figures_of(trials: Sequence[Trial], figure: Figure) -> list[float]:
    return [value for trial in trials if (value := figure(trial)) is not None]


def arm_order(arm: str) -> tuple[int, str]:
    return [*STANDARD_ARMS, arm].index(arm), arm


def group_trials(trials: Sequence[Trial]) -> dict[str, ByArm]:
    subjects: dict[str, ByArm] = defaultdict(dict)
    for trial in sorted(trials, key=lambda trial: arm_order(trial.arm)):
        subjects[trial.label].setdefault(trial.arm, []).append(trial)
    return dict(sorted(subjects.items()))


def all_trials(arms: ByArm) -> list[Trial]:
    return [trial for trials in arms.values() for trial in trials]


def peers_among(arms: ByArm, instances: int = 1) -> ByArm:
    """The arms without the plugin that had so many cores."""
    return {
        arm: trials
        for arm, trials in arms.items()
        if not trials[0].bayzzer and trials[0].instances == instances
    }
