"""Every figure of the report. `--json` prints these classes as they are."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import mean

from . import curves, stats
from .arms import BASELINE, DEFAULT, RANDOM
from .causes import causes_in, merged
from .curves import Curves
from .measures import ByArm, all_trials, peers_among
from .races import Outcome, Race, outcomes_of, races_of
from .results import AimedTrial, Trial
from .stats import Ratio

BEST_PEER = "best peer"
_LENGTHS = (10, 60, 600, 3600)


@dataclass(frozen=True)
class ArmSummary:
    """Its counts are means, at the end."""

    trials: int
    seconds: int
    faults: float
    crash_lines: float
    edges: float
    executions_per_second: float
    worker_share: float | None
    not_reproduced: int


class Subject:
    """The trials of all arms on one subject, which share their causes."""

    def __init__(self, arms: ByArm) -> None:
        self.arms = arms
        cause_of = merged(trial.kin or {} for trial in all_trials(arms))
        self.causes = {arm: [causes_in(t, cause_of) for t in arms[arm]] for arm in arms}

    def seconds(self, arm: str) -> int:
        return min(trial.seconds for trial in self.arms[arm])

    def faults(self, arm: str) -> Curves | None:
        return curves.of_events((t.values() for t in self.causes[arm]), self.seconds(arm))

    def edges(self, arm: str) -> Curves | None:
        samples = [trial.edge_times for trial in self.arms[arm] if trial.edge_times]
        return curves.of_samples(samples, self.seconds(arm)) if samples else None

    def rival(self, arm: str, against: str, measure: "Measure", length: int) -> str | None:
        """The best peer has the most after that long; of two alike, it is the sooner."""
        if against != BEST_PEER:
            fits = against in self.arms and self.seconds(against) >= length
            return against if fits and self.arms[against][0].instances == self.cores(arm) else None
        peers = [p for p in peers_among(self.arms, self.cores(arm)) if self.seconds(p) >= length]
        merits = {
            peer: (curve.mean_at(length), curve.counts[:, curve.times <= length].mean())
            for peer in peers
            if (curve := measure(self, peer))
        }
        return max(merits, key=merits.__getitem__, default=None)

    def cores(self, arm: str) -> int:
        return self.arms[arm][0].instances

    def summary(self, arm: str) -> ArmSummary:
        trials = self.arms[arm]
        shares = [share for trial in trials if (share := trial.worker_share) is not None]
        return ArmSummary(
            trials=len(trials),
            seconds=self.seconds(arm),
            faults=mean(map(len, self.causes[arm])),
            crash_lines=mean(len(trial.crash_lines) for trial in trials),
            edges=mean(trial.edges for trial in trials),
            executions_per_second=mean(trial.executions_per_second for trial in trials),
            worker_share=mean(shares) if shares else None,
            not_reproduced=sum(trial.not_reproduced for trial in trials),
        )


Measure = Callable[[Subject, str], Curves | None]
MEASURES: dict[str, Measure] = {"faults": Subject.faults, "edges": Subject.edges}


@dataclass(frozen=True)
class Gap:
    """On one subject."""

    rival: str
    sooner: float | None
    is_behind: bool
    """Its trials ended with less than the rival had."""


@dataclass(frozen=True)
class Standing:
    """How many times sooner an arm has what another has after `length` seconds, by measure."""

    arm: str
    against: str
    length: int
    sooner: dict[str, Ratio | None]
    subjects: dict[str, dict[str, Gap]]


def _standing(subjects: dict[str, Subject], arm: str, against: str, length: int) -> Standing:
    log_of = functools.partial(curves.log_sooner, length=length)
    standing = Standing(arm, against, length, {}, {})
    for name, measure in MEASURES.items():
        pairs, gaps = [], standing.subjects.setdefault(name, {})
        for label, subject in subjects.items():
            rival = subject.rival(arm, against, measure, length) if arm in subject.arms else None
            if rival and (ours := measure(subject, arm)) and (theirs := measure(subject, rival)):
                pairs.append((ours, theirs))
                is_behind = ours.mean_at(ours.times[-1]) < theirs.mean_at(length)
                gaps[label] = Gap(rival, stats.from_log(log_of(ours, theirs)), is_behind)
        standing.sooner[name] = curves.pooled(pairs, log_of, any_subject=True)
    return standing


def _standings(subjects: dict[str, Subject]) -> Iterator[Standing]:
    trials = [trial for subject in subjects.values() for trial in all_trials(subject.arms)]
    for arm in dict.fromkeys(trial.arm for trial in trials if trial.bayzzer):
        for against in (BEST_PEER, BASELINE, *[RANDOM] * (arm == DEFAULT)):
            rivals = [t for t in trials if against in (t.arm, not t.bayzzer and BEST_PEER)]
            own = {trial.seconds for trial in rivals}
            for length in sorted(own | {each for each in _LENGTHS if each < max(own, default=0)}):
                standing = _standing(subjects, arm, against, length)
                if any(standing.subjects.values()):
                    yield standing


def _group_of(trial: Trial) -> str:
    half = "tuning" if trial.tuning else "reporting"
    return ", ".join([half, *["planted"] * bool(trial.planted), *["grown"] * bool(trial.grown)])


def _warnings(label: str, arms: ByArm, aimed: Sequence[AimedTrial]) -> Iterator[str]:
    trials: list[Trial | AimedTrial] = [*all_trials(arms), *(t for t in aimed if t.label == label)]
    for field, plural in {"build": "builds", "hardware": "machines"}.items():
        if len({getattr(trial, field) for trial in trials} - {""}) > 1:
            yield f"{label} mixes trials of different {plural}."
    for arm, own in arms.items():
        if len({(trial.bayzzer, trial.seconds) for trial in own}) > 1:
            yield f"{arm} on {label} mixes lengths, or builds of Bayzzer."


@dataclass(frozen=True)
class Discovery:
    trials: int
    median_seconds: float | None


@dataclass(frozen=True)
class Summary:
    hardware: list[str]
    commits: list[str]
    warnings: list[str]
    groups: dict[str, list[Standing]]
    subjects: dict[str, dict[str, ArmSummary]]
    faults: dict[str, dict[str, dict[str, Discovery]]]
    """By subject, cause and arm."""
    aimed: dict[str, Outcome]
    races: list[Race]


def _discoveries(subject: Subject) -> dict[str, dict[str, Discovery]]:
    def discovery(cause: str, trials: Sequence[dict[str, float]]) -> Discovery:
        times = [trial[cause] for trial in trials if cause in trial]
        return Discovery(len(times), stats.censored_median(times, len(trials)))

    found = sorted({cause for trials in subject.causes.values() for t in trials for cause in t})
    return {c: {arm: discovery(c, trials) for arm, trials in subject.causes.items()} for c in found}


def summarise(by_label: dict[str, ByArm], aimed: Sequence[AimedTrial]) -> Summary:
    subjects = {label: Subject(arms) for label, arms in by_label.items()}
    groups: dict[str, dict[str, Subject]] = {}
    for label, subject in subjects.items():
        groups.setdefault(_group_of(all_trials(subject.arms)[0]), {})[label] = subject
    trials: list[Trial | AimedTrial] = [*aimed]
    trials += (trial for arms in by_label.values() for trial in all_trials(arms))
    races = races_of(aimed, by_label)
    return Summary(
        hardware=sorted({trial.hardware for trial in trials}),
        commits=sorted({trial.commit for trial in trials if trial.bayzzer and trial.commit}),
        warnings=[w for label, arms in by_label.items() for w in _warnings(label, arms, aimed)],
        groups={name: list(_standings(groups[name])) for name in sorted(groups)},
        subjects={label: {a: s.summary(a) for a in s.arms} for label, s in subjects.items()},
        faults={label: _discoveries(subject) for label, subject in subjects.items()},
        aimed=outcomes_of(races),
        races=races,
    )
