"""How trials are grouped."""

from collections import defaultdict
from collections.abc import Sequence

from .arms import STANDARD_ARMS
from .results import Trial

ByArm = dict[str, list[Trial]]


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
