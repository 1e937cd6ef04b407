"""The pages with a row for each fault: faults.md and misses.md."""

from collections.abc import Sequence

from .misses import Miss
from .results import place_of
from .summary import Discovery, Summary
from .tables import code, table


def _discovery_cell(found: Discovery) -> str:
    seconds = found.median_seconds
    return str(found.trials) if seconds is None else f"{found.trials}, {seconds:.0f} s"


def render_faults(summary: Summary) -> str:
    parts = [
        "# Time to each fault",
        "The trials that found it and, if they are at least half, the time by which half had.",
    ]
    for label, subject in summary.subjects.items():
        header = ["Fault", *(f"{name} (of {arm.trials})" for name, arm in subject.arms.items())]
        rows = (
            [code(fault), *map(_discovery_cell, arms.values())]
            for fault, arms in subject.faults.items()
        )
        parts += [f"## {label}", table(header, rows) if subject.faults else "None was found."]
    return "\n\n".join(parts) + "\n"


def _explanation(miss: Miss) -> str:
    if miss.only_the_plugin_kept:
        return "only the plugin kept it"
    if not miss.reached:
        return "not reached"
    when = "" if miss.seconds is None else f" at {miss.seconds:g} s"
    often = f", {miss.executions:,.0f} executions" if miss.executions else ""
    return f"reached{when}{often}"


def _miss_cell(misses: Sequence[Miss], trials: int) -> str:
    return "; ".join(f"{m.number}: " * (trials > 1) + _explanation(m) for m in misses)


def render_misses(summary: Summary) -> str:
    parts = [
        "# Why known faults were missed",
        "For each trial that missed the line: whether it reached the line, and when. The plugin "
        "also estimates how many executions ran it. An empty cell means that no trial missed it.",
    ]
    for label, subject in summary.subjects.items():
        cells: dict[tuple[str, str], list[Miss]] = {}
        for miss in subject.misses:
            cells.setdefault((miss.line, miss.arm), []).append(miss)
        arms = subject.arms.items()
        rows = [
            [code(line), *(_miss_cell(cells.get((line, n), []), arm.trials) for n, arm in arms)]
            for line in sorted({line for line, _ in cells}, key=place_of)
        ]
        parts += [f"## {label}", table(["Line", *subject.arms], rows) if rows else "None."]
    return "\n\n".join(parts) + "\n"
