"""The headline: each arm against the best peer on each subject, pooled over the subjects."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import mean

from .arms import BASELINE, DEFAULT
from .measures import COUNTS, ByArm, Figure, all_trials, arm_order, figures_of, peers_among
from .results import Trial
from .stats import Ratio, geometric_mean, log_ratio

BEST_PEER = "best peer"
# In the order of the report. A subject is real if nothing is planted in it.
_GROUPS: dict[str, Callable[[Trial], bool]] = {
    "real, reporting half": lambda trial: not trial.planted and not trial.tuning,
    "real, tuning half": lambda trial: not trial.planted and trial.tuning,
    "real, both halves": lambda trial: not trial.planted,
    "planted, reporting": lambda trial: trial.planted > 0 and not trial.tuning,
    "planted, tuning": lambda trial: trial.planted > 0 and trial.tuning,
}
# These tell what the ranking adds, and what a perfect one would.
_CONTROLS = {DEFAULT: ["random"], "oracle": ["random", DEFAULT]}


@dataclass(frozen=True)
class Standing:
    arm: str
    against: str
    ratios: dict[str, Ratio]
    """By count."""


@dataclass(frozen=True)
class Group:
    subjects: list[str]
    standings: list[Standing]


def mean_of(arms: ByArm, arm: str, count: Figure) -> float | None:
    figures = figures_of(arms.get(arm, []), count)
    return mean(figures) if figures else None


def best_peer(arms: ByArm, count: Figure, instances: int = 1) -> str | None:
    """The first of equals."""
    peers = [peer for peer in peers_among(arms, instances) if figures_of(arms[peer], count)]
    return max(peers, key=lambda peer: mean(figures_of(arms[peer], count)), default=None)


def log_ratio_on(arms: ByArm, arm: str, against: str, count: Figure) -> float | None:
    """None if either has no trial, or if neither found anything."""
    if arm not in arms:
        return None
    other = best_peer(arms, count, arms[arm][0].instances) if against == BEST_PEER else against
    ours, theirs = mean_of(arms, arm, count), mean_of(arms, other or "", count)
    if ours is None or theirs is None or ours == theirs == 0:
        return None
    return log_ratio(ours, theirs)


def _rivals(trial: Trial) -> list[str]:
    if trial.instances > 1:
        return [BEST_PEER] if trial.bayzzer else []
    if not trial.bayzzer:
        return [] if trial.arm == BASELINE else [BASELINE]
    return [BEST_PEER, BASELINE, *_CONTROLS.get(trial.arm, [])]


def _standings(subjects: list[ByArm]) -> Iterator[Standing]:
    examples = {arm: trials[0] for arms in subjects for arm, trials in arms.items()}
    for arm in sorted(examples, key=lambda arm: (arm != DEFAULT, arm_order(arm))):
        for against in _rivals(examples[arm]):
            ratios = {}
            for name, count in COUNTS.items():
                found = [log_ratio_on(arms, arm, against, count) for arms in subjects]
                if logs := [log for log in found if log is not None]:
                    ratios[name] = geometric_mean(logs)
            if ratios:
                yield Standing(arm, against, ratios)


def groups_of(subjects: dict[str, ByArm]) -> dict[str, Group]:
    groups: dict[str, Group] = {}
    for name, belongs in _GROUPS.items():
        labels = [label for label, arms in subjects.items() if belongs(all_trials(arms)[0])]
        if labels and labels not in [group.subjects for group in groups.values()]:
            groups[name] = Group(labels, list(_standings([subjects[label] for label in labels])))
    return groups
