"""Why a trial did not find a known fault."""

from dataclasses import dataclass

from .known import is_line
from .measures import ByArm, all_trials
from .results import Trial, place_of, unpack_figures


@dataclass(frozen=True)
class Miss:
    line: str
    arm: str
    number: int
    reached: bool
    seconds: float | None
    """When a saved input first ran the line."""
    executions: float | None
    """Only the plugin can estimate them, and only for a line that holds a site."""
    only_the_plugin_kept: bool


def known_lines(arms: ByArm) -> list[str]:
    """Those that the subject lists, and those that crashed in any trial."""
    lines = {line for t in all_trials(arms) for line in (*t.known_faults, *t.crash_lines)}
    return sorted(filter(is_line, lines), key=place_of)


def _misses_of(trial: Trial, known: list[str]) -> list[Miss]:
    if trial.first_reached is None:
        return []
    seconds, executions = unpack_figures(trial.first_reached), unpack_figures(trial.executions)
    return [
        Miss(
            line,
            trial.arm,
            trial.number,
            reached=line in seconds or line in executions or is_kept,
            seconds=seconds.get(line),
            executions=executions.get(line),
            only_the_plugin_kept=is_kept,
        )
        for line in known
        if line not in trial.crash_lines
        for is_kept in [f"own {line}" in trial.plugin_only_faults]
    ]


def misses_of(arms: ByArm) -> list[Miss]:
    known = known_lines(arms)
    return [miss for trial in all_trials(arms) for miss in _misses_of(trial, known)]
