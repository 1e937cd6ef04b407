"""Every figure of the report. `--json` prints these classes as they are."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from . import stats
from .ablation import Effect, effects
from .arms import BASELINE, DEFAULT, STANDARD_ARMS, WITHOUT
from .measures import COUNTS, ByArm, all_trials, figures_of
from .misses import Miss, misses_of
from .races import Outcome, Race, outcomes_of, races_of
from .results import AimedTrial, Priors, Trial, read_priors, unpack_lines
from .standings import Group, best_peer, groups_of, mean_of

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
    means: dict[str, float]
    afl_share: float | None
    worker_share: float | None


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
    best_peer: str | None
    """By crash lines."""
    value_flows: list[str]
    misses: list[Miss]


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
    commits: list[str]
    groups: dict[str, Group]
    aimed: dict[str, Outcome]
    races: list[Race]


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
    if BASELINE not in arms or arms[arm][0].instances > 1:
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
        if arms[other][0].instances == 1
    }


def _summarise_arm(arm: str, arms: ByArm) -> ArmSummary:
    trials = arms[arm]
    means = {name: mean_of(arms, arm, count) for name, count in COUNTS.items()}
    shares = figures_of(trials, lambda trial: trial.afl_share)
    in_worker = figures_of(trials, lambda trial: trial.worker_share)
    return ArmSummary(
        trials=len(trials),
        counts={name: _count(arm, arms, measure) for name, measure in MEASURES.items()},
        edges=median(trial.edges for trial in trials),
        executions_per_second=median(trial.executions_per_second for trial in trials),
        plugin_only_faults=median(len(trial.plugin_only_faults) for trial in trials),
        crashes=sum(trial.crashes for trial in trials),
        not_reproduced=sum(trial.not_reproduced for trial in trials),
        blame_unproven=sum(trial.blame_unproven for trial in trials),
        means={name: mean for name, mean in means.items() if mean is not None},
        afl_share=median(shares) if shares else None,
        worker_share=median(in_worker) if in_worker else None,
    )


def _discoveries(arms: ByArm) -> dict[str, dict[str, Discovery]]:
    def discovery(fault: str, trials: Sequence[Trial]) -> Discovery:
        times = [trial.faults[fault] for trial in trials if fault in trial.faults]
        return Discovery(len(times), stats.censored_median(times, len(trials)))

    faults = sorted({fault for trial in all_trials(arms) for fault in trial.faults})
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
    trials = all_trials(arms)
    return SubjectSummary(
        planted=trials[0].planted,
        tuning=trials[0].tuning,
        seconds=max(trial.seconds for trial in trials),
        arms={arm: _summarise_arm(arm, arms) for arm in arms},
        leads=_leads_of_default(arms),
        faults=_discoveries(arms),
        ranking=_ranking_quality(trials, priors),
        best_peer=best_peer(arms, COUNTS["crash_lines"]),
        value_flows=sorted({trial.value_flow for trial in trials if trial.value_flow}),
        misses=misses_of(arms),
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
            if all(arm in arms and arms[arm][0].instances == 1 for arms in groups)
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
        if len({getattr(trial, field) for trial in all_trials(arms)} - {""}) > 1:
            yield f"{label} mixes trials of different {plural}."
    for arm, trials in arms.items():
        if len({trial.bayzzer for trial in trials}) > 1:
            yield f"{arm} on {label} mixes builds of Bayzzer."
    if BASELINE not in arms and not any(WITHOUT in trial.settings for trial in all_trials(arms)):
        yield f"{label} has no trial of {BASELINE} to compare with."


def _aimed_warnings(aimed: Sequence[AimedTrial], subjects: dict[str, ByArm]) -> Iterator[str]:
    for label in sorted({trial.label for trial in aimed}):
        trials: list[Trial | AimedTrial] = [
            *(t for t in aimed if t.label == label),
            *all_trials(subjects.get(label, {})),
        ]
        if len({(trial.build, trial.hardware) for trial in trials}) > 1:
            yield f"The aimed trials on {label} and the others mix builds or machines."


def summarise(subjects: dict[str, ByArm], aimed: Sequence[AimedTrial], results: Path) -> Summary:
    trials = [trial for arms in subjects.values() for trial in all_trials(arms)]
    both: list[Trial | AimedTrial] = [*trials, *aimed]
    warnings = [text for label, arms in subjects.items() for text in _warnings(label, arms)]
    races = races_of(aimed, subjects)
    return Summary(
        hardware=sorted({trial.hardware for trial in both}),
        afl=sorted({trial.afl for trial in trials if trial.afl}),
        bayzzer=sorted({trial.bayzzer for trial in both if trial.bayzzer}),
        commits=sorted({trial.commit for trial in both if trial.bayzzer and trial.commit}),
        warnings=[*warnings, *_aimed_warnings(aimed, subjects)],
        groups=groups_of(subjects),
        aimed=outcomes_of(races),
        races=races,
        pools=_pools(subjects),
        effects={name: effects(trials, measure) for name, measure in MEASURES.items()},
        subjects={
            label: _summarise_subject(arms, read_priors(results, label))
            for label, arms in subjects.items()
        },
    )
