"""Every figure of the report. `--json` prints these classes as they are."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from . import stats
from .ablation import Effect, effects
from .arms import BASELINE, DEFAULT, STANDARD_ARMS, WITHOUT
from .results import Priors, Trial, read_priors, subject_label, unpack_lines

ByArm = dict[str, list[Trial]]
Measure = Callable[[Trial], dict[str, float]]
MEASURES: dict[str, Measure] = {
    "faults": lambda trial: trial.faults,
    "crash_lines": lambda trial: trial.crash_lines,
}


@dataclass(frozen=True)
class Count:
    """Distinct faults or crash lines; from `ratio` on, against the baseline."""

    median: float
    least: int
    most: int
    ratio: float | None = None
    p: float | None = None
    a12: float | None = None
    seconds_to_baseline: float | None = None


@dataclass(frozen=True)
class ArmSummary:
    trials: int
    counts: dict[str, Count]
    edges: float
    executions_per_second: float
    plugin_only_faults: float
    crashes: int
    not_reproduced: int
    blame_unproven: int


@dataclass(frozen=True)
class Lead:
    """Of one arm over another."""

    ratio: float | None
    p: float | None
    a12: float


@dataclass(frozen=True)
class Discovery:
    trials: int
    median_seconds: float | None


@dataclass(frozen=True)
class RankingQuality:
    reached_lines: int
    crashed_lines: int
    area_under_curve: dict[str, float]


@dataclass(frozen=True)
class SubjectSummary:
    planted: int
    tuning: bool
    seconds: int
    arms: dict[str, ArmSummary]
    leads: dict[str, dict[str, Lead]]
    faults: dict[str, dict[str, Discovery]]
    ranking: RankingQuality | None


@dataclass(frozen=True)
class PooledCount:
    sum_of_medians: float
    ratio: float | None
    interval: tuple[float, float] | None
    seconds_to_baseline: float | None


@dataclass(frozen=True)
class Pool:
    subjects: list[str]
    arms: dict[str, dict[str, PooledCount]]


@dataclass(frozen=True)
class Summary:
    hardware: list[str]
    afl: list[str]
    bayzzer: list[str]
    warnings: list[str]
    pools: dict[str, Pool]
    effects: dict[str, dict[str, Effect]]
    subjects: dict[str, SubjectSummary]


def arm_order(arm: str) -> tuple[int, str]:
    return [*STANDARD_ARMS, arm].index(arm), arm


def group_trials(trials: Sequence[Trial]) -> dict[str, ByArm]:
    subjects: dict[str, ByArm] = defaultdict(dict)
    for trial in sorted(trials, key=lambda trial: arm_order(trial.arm)):
        label = subject_label(trial.subject, trial.planting_seed)
        subjects[label].setdefault(trial.arm, []).append(trial)
    return dict(sorted(subjects.items()))


def _all_trials(arms: ByArm) -> list[Trial]:
    return [trial for trials in arms.values() for trial in trials]


def _sizes(trials: Sequence[Trial], measure: Measure) -> list[int]:
    return [len(measure(trial)) for trial in trials]


def _catch_up(arm: str, subjects: Sequence[ByArm], measure: Measure) -> float | None:
    goal = stats.sum_of_medians(_sizes(arms[BASELINE], measure) for arms in subjects)
    times = [[list(measure(trial).values()) for trial in arms[arm]] for arms in subjects]
    return stats.time_to_count(times, goal) if goal else None


def _lead(arm: str, other: str, arms: ByArm, measure: Measure) -> Lead:
    ours, theirs = _sizes(arms[arm], measure), _sizes(arms[other], measure)
    ratio = median(ours) / median(theirs) if median(theirs) else None
    return Lead(ratio, stats.mann_whitney_p(ours, theirs), stats.a12(ours, theirs))


def _count(arm: str, arms: ByArm, measure: Measure) -> Count:
    sizes = _sizes(arms[arm], measure)
    spread = median(sizes), min(sizes), max(sizes)
    if BASELINE not in arms:
        return Count(*spread)
    seconds = _catch_up(arm, [arms], measure)
    if arm == BASELINE:
        return Count(*spread, seconds_to_baseline=seconds)
    lead = _lead(arm, BASELINE, arms, measure)
    return Count(*spread, lead.ratio, lead.p, lead.a12, seconds)


def _leads_of_default(arms: ByArm) -> dict[str, dict[str, Lead]]:
    """A lead over plain AFL++ may be the mutations'; these show what the ranking adds."""
    return {
        other: {name: _lead(DEFAULT, other, arms, measure) for name, measure in MEASURES.items()}
        for other in arms
        if DEFAULT in arms and other in STANDARD_ARMS.keys() - {BASELINE, DEFAULT}
    }


def _summarise_arm(arm: str, arms: ByArm) -> ArmSummary:
    trials = arms[arm]
    return ArmSummary(
        trials=len(trials),
        counts={name: _count(arm, arms, measure) for name, measure in MEASURES.items()},
        edges=median(trial.edges for trial in trials),
        executions_per_second=median(trial.executions_per_second for trial in trials),
        plugin_only_faults=median(len(trial.plugin_only_faults) for trial in trials),
        crashes=sum(trial.crashes for trial in trials),
        not_reproduced=sum(trial.not_reproduced for trial in trials),
        blame_unproven=sum(trial.blame_unproven for trial in trials),
    )


def _discoveries(arms: ByArm) -> dict[str, dict[str, Discovery]]:
    def discovery(fault: str, trials: Sequence[Trial]) -> Discovery:
        times = [trial.faults[fault] for trial in trials if fault in trial.faults]
        return Discovery(len(times), stats.censored_median(times, len(trials)))

    faults = sorted({fault for trial in _all_trials(arms) for fault in trial.faults})
    return {f: {arm: discovery(f, trials) for arm, trials in arms.items()} for f in faults}


def _ranking_quality(trials: Sequence[Trial], priors: Priors) -> RankingQuality | None:
    ranked = {line for model in priors.values() for line in model}
    crashed = ranked & {line for trial in trials for line in trial.crash_lines}
    others = ranked & {line for trial in trials for line in unpack_lines(trial.reached)} - crashed
    if not crashed or not others:
        return None
    areas = {
        name: stats.a12([model[line] for line in crashed], [model[line] for line in others])
        for name, model in priors.items()
    }
    return RankingQuality(len(crashed) + len(others), len(crashed), areas)


def _summarise_subject(arms: ByArm, priors: Priors) -> SubjectSummary:
    trials = _all_trials(arms)
    return SubjectSummary(
        planted=trials[0].planted,
        tuning=trials[0].tuning,
        seconds=max(trial.seconds for trial in trials),
        arms={arm: _summarise_arm(arm, arms) for arm in arms},
        leads=_leads_of_default(arms),
        faults=_discoveries(arms),
        ranking=_ranking_quality(trials, priors),
    )


def _pooled_count(arm: str, subjects: Sequence[ByArm], measure: Measure) -> PooledCount:
    samples = [_sizes(arms[arm], measure) for arms in subjects]
    baselines = [_sizes(arms[BASELINE], measure) for arms in subjects]
    total, baseline = stats.sum_of_medians(samples), stats.sum_of_medians(baselines)
    seconds = _catch_up(arm, subjects, measure)
    if arm == BASELINE or not baseline:
        return PooledCount(total, None, None, seconds)
    interval = stats.pooled_ratio_interval(samples, baselines)
    return PooledCount(total, total / baseline, interval, seconds)


def _pool(subjects: dict[str, ByArm]) -> Pool:
    """Of the arms that ran on all of them, since other sums cannot be compared."""
    groups = list(subjects.values())
    return Pool(
        list(subjects),
        {
            arm: {name: _pooled_count(arm, groups, measure) for name, measure in MEASURES.items()}
            for arm in groups[0]
            if all(arm in arms for arms in groups)
        },
    )


def _pools(subjects: dict[str, ByArm]) -> dict[str, Pool]:
    members: dict[str, dict[str, ByArm]] = {"reporting": {}, "tuning": {}}
    for label, arms in subjects.items():
        if BASELINE in arms:
            members["tuning" if arms[BASELINE][0].tuning else "reporting"][label] = arms
    return {name: _pool(group) for name, group in members.items() if group}


def _warnings(label: str, arms: ByArm) -> Iterator[str]:
    shared = {"build": "builds", "seconds": "lengths", "hardware": "machines", "afl": "AFL++s"}
    for field, plural in shared.items():
        if len({getattr(trial, field) for trial in _all_trials(arms)}) > 1:
            yield f"{label} mixes trials of different {plural}."
    for arm, trials in arms.items():
        if len({trial.bayzzer for trial in trials}) > 1:
            yield f"{arm} on {label} mixes builds of Bayzzer."
    if BASELINE not in arms and not any(WITHOUT in trial.settings for trial in _all_trials(arms)):
        yield f"{label} has no trial of {BASELINE} to compare with."


def summarise(subjects: dict[str, ByArm], results: Path) -> Summary:
    trials = [trial for arms in subjects.values() for trial in _all_trials(arms)]
    return Summary(
        hardware=sorted({trial.hardware for trial in trials}),
        afl=sorted({trial.afl for trial in trials}),
        bayzzer=sorted({trial.bayzzer for trial in trials if trial.bayzzer}),
        warnings=[text for label, arms in subjects.items() for text in _warnings(label, arms)],
        pools=_pools(subjects),
        effects={name: effects(trials, measure) for name, measure in MEASURES.items()},
        subjects={
            label: _summarise_subject(arms, read_priors(results, label))
            for label, arms in subjects.items()
        },
    )
