"""Aimed trials against the peers' times for the same line."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from . import stats
from .cache import key_of
from .known import is_line
from .measures import ByArm, all_trials, arm_order, peers_among
from .results import AimedTrial, Trial, place_of

# No trial's clock is finer, and a ratio must not divide by 0.
_SHORTEST_SECONDS = 0.1


@dataclass(frozen=True)
class Times:
    """Of one arm, for one line. A trial that never got there has no entry."""

    trials: int
    limit: int
    triggered: list[float]

    @property
    def median(self) -> float | None:
        return stats.censored_median(self.triggered, self.trials)

    def capped(self, limit: int) -> list[float]:
        missed = [limit] * (self.trials - len(self.triggered))
        return [min(second, limit) for second in (*self.triggered, *missed)]


@dataclass(frozen=True)
class Race:
    subject: str
    line: str
    arm: str
    aimed: Times
    peer: str | None
    """The fastest to trigger it."""
    peers: dict[str, Times]
    speed_up: float | None
    """None if neither side's median is within the shorter limit."""
    is_bound: bool
    """One side's median is beyond that limit, so the truth lies further from 1."""
    p: float | None


@dataclass(frozen=True)
class Outcome:
    """Of all of one arm's races."""

    lines: int
    median_speed_up: float | None
    """A line that neither side triggered counts as 1."""
    slower: int
    trials: int
    succeeded: int
    peers_trials: int
    peers_succeeded: int


def _times_of(trials: Sequence[Trial], line: str) -> Times:
    return Times(
        len(trials),
        min(trial.seconds for trial in trials),
        [trial.crash_lines[line] for trial in trials if line in trial.crash_lines],
    )


def _peers_times(arms: ByArm, line: str) -> dict[str, Times]:
    """The fastest first; of those whose median is beyond their limit, the likeliest to succeed."""

    def slowness(times: Times) -> tuple[bool, float, float]:
        second = times.median
        return second is None, second or 0, -len(times.triggered) / times.trials

    peers = {peer: _times_of(trials, line) for peer, trials in peers_among(arms).items()}
    return dict(sorted(peers.items(), key=lambda peer: slowness(peer[1])))


def slow_lines(arms: ByArm, seconds: float) -> list[str]:
    """The known faults that take every peer longer than that."""
    known = {line for t in all_trials(arms) for line in (*t.known_faults, *t.crash_lines)}
    return [
        line
        for line in sorted(filter(is_line, known), key=place_of)
        if all(
            (times.limit if times.median is None else times.median) > seconds
            for times in _peers_times(arms, line).values()
        )
    ]


def drawn(lines: Sequence[str], most: int | None) -> list[str]:
    """By hash, so that nobody chooses, and a longer list keeps most of the draw."""
    return sorted(lines, key=key_of)[:most]


def _race(trials: Sequence[AimedTrial], arms: ByArm) -> Race:
    first = trials[0]
    aimed = Times(
        len(trials),
        min(trial.seconds for trial in trials),
        [trial.triggered for trial in trials if trial.triggered is not None],
    )
    peers = _peers_times(arms, first.line)
    peer = next(iter(peers), None)
    speed_up, is_bound, p = None, False, None
    if peer:
        limit = min(aimed.limit, peers[peer].limit)
        medians = [times.median for times in (aimed, peers[peer])]
        ours, theirs = (limit if at is None else min(at, limit) for at in medians)
        if min(ours, theirs) < limit:
            speed_up = max(theirs, _SHORTEST_SECONDS) / max(ours, _SHORTEST_SECONDS)
            is_bound = max(ours, theirs) == limit
        # With one limit for both sides, this is Gehan's test: every time-out ties for last.
        p = stats.mann_whitney_p(aimed.capped(limit), peers[peer].capped(limit))
    return Race(first.label, first.line, first.arm, aimed, peer, peers, speed_up, is_bound, p)


def races_of(trials: Sequence[AimedTrial], subjects: dict[str, ByArm]) -> list[Race]:
    def key(trial: AimedTrial) -> tuple[tuple[int, str], str, str]:
        return arm_order(trial.arm), trial.label, trial.line

    groups = itertools.groupby(sorted(trials, key=key), key)
    return [_race(list(group), subjects.get(label, {})) for (_, label, _), group in groups]


def outcomes_of(races: Sequence[Race]) -> dict[str, Outcome]:
    def outcome(races: Sequence[Race]) -> Outcome:
        speed_ups = [race.speed_up or 1 for race in races if race.peer]
        peers = [race.peers[race.peer] for race in races if race.peer]
        return Outcome(
            lines=len(races),
            median_speed_up=median(speed_ups) if speed_ups else None,
            slower=sum(speed_up < 1 for speed_up in speed_ups),
            trials=sum(race.aimed.trials for race in races),
            succeeded=sum(len(race.aimed.triggered) for race in races),
            peers_trials=sum(times.trials for times in peers),
            peers_succeeded=sum(len(times.triggered) for times in peers),
        )

    return {arm: outcome(list(own)) for arm, own in itertools.groupby(races, lambda r: r.arm)}
