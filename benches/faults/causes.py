"""Counts causes and not symptoms: one fault may crash on many lines."""

from collections.abc import Iterable, Mapping, Sequence

from .results import Trial

Kin = Mapping[str, Sequence[str]]
"""For each crash line: its function, and where its object was allocated and freed."""
OWN = "own "


def merged(kins: Iterable[Kin]) -> dict[str, str]:
    """For each line, the first of all those that it is linked to by what they share."""
    families: dict[str, set[str]] = {}
    lines: set[str] = set()
    for kin in kins:
        for line, marks in kin.items():
            lines.add(line)
            family = {line, *marks}.union(*(families.get(each, ()) for each in (line, *marks)))
            families.update(dict.fromkeys(family, family))
    return {line: min(families[line] & lines) for line in lines}


def causes_in(trial: Trial, cause_of: Mapping[str, str]) -> dict[str, float]:
    """The second at which each was first found, without those that the corpus was grown past."""
    if trial.kin is None:
        # An earlier release did not note which line is in which function.
        return trial.faults if trial.planted else trial.crash_functions or trial.faults

    def cause(fault: str) -> str:
        return cause_of[fault.removeprefix(OWN)] if fault.startswith(OWN) else fault

    easy, times = set(map(cause, trial.easy_faults)), dict[str, float]()
    for fault, second in sorted(trial.faults.items(), key=lambda found: found[1]):
        if cause(fault) not in easy:
            times.setdefault(cause(fault), second)
    return times
