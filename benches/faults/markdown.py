"""The report as Markdown."""

from .races import Outcome, Race, Times
from .standings import BEST_PEER, ArmSummary, Discovery, Gap, Standing, Summary
from .tables import NONE, code, number, ratio_cell, table

_LEGEND = (
    "Each figure says how many times sooner an arm has the faults, or the edges, that another has "
    "after so many seconds. It is a geometric mean over the subjects, with its 95% interval. "
    "Faults are counted by cause. An arm is behind on a subject if its own trials ended with fewer."
)
_AIMED_LEGEND = (
    "Each is given one line as a finding. Times are medians, and the peer is the fastest to "
    "trigger that line. For the speed-up and p (Gehan's test), both sides end at the shorter "
    "limit. A line that neither triggered by then counts as 1 in the median."
)


def _standing_row(standing: Standing) -> list[str]:
    faults, edges = standing.sooner["faults"], standing.sooner["edges"]
    behind = [label for label, gap in standing.subjects["faults"].items() if gap.is_behind]
    return [
        *(standing.arm, standing.against, str(standing.length), ratio_cell(faults)),
        *(str(faults.samples if faults else 0), ", ".join(behind) or NONE, ratio_cell(edges)),
    ]


def _gap_cells(gap: Gap | None) -> list[str]:
    return [gap.rival, number(gap.sooner)] if gap else [NONE, NONE]


def _group_section(name: str, standings: list[Standing]) -> list[str]:
    header = ["Arm", "Against", "Its seconds", "Faults", "Subjects", "Behind on", "Edges"]
    longest = {each.arm: each for each in standings if each.against == BEST_PEER}
    rows = [
        [label, arm, *_gap_cells(gap), *_gap_cells(standing.subjects["edges"].get(label))]
        for arm, standing in longest.items()
        for label, gap in standing.subjects["faults"].items()
    ]
    details = table(["Subject", "Arm", "Best peer", "Faults", "Best peer", "Edges"], rows)
    section = [f"## Subjects: {name}", table(header, map(_standing_row, standings))]
    return [*section, *[details] * bool(rows)] if standings else []


def _times_cells(times: Times | None) -> list[str]:
    if times is None:
        return [NONE] * 2
    median = f"> {times.limit} s" if times.median is None else f"{times.median:.1f} s"
    return [median, f"{len(times.triggered)} of {times.trials}"]


def _race_row(race: Race) -> list[str]:
    bound = (">" if race.speed_up and race.speed_up > 1 else "<") * race.is_bound
    return [
        *(race.subject, code(race.line), race.arm, *_times_cells(race.aimed)),
        *(race.peer or NONE, *_times_cells(race.peers.get(race.peer or ""))),
        *(f"{bound} {number(race.speed_up)}".strip(), number(race.p, ".3f")),
    ]


def _outcome_row(arm: str, outcome: Outcome) -> list[str]:
    return [
        *(arm, str(outcome.lines), number(outcome.median_speed_up), str(outcome.slower)),
        f"{outcome.succeeded} of {outcome.trials}",
        f"{outcome.peers_succeeded} of {outcome.peers_trials}",
    ]


def _aimed_section(summary: Summary) -> list[str]:
    times = ("Triggered", "Succeeded")
    section = [
        "## Aimed trials",
        _AIMED_LEGEND,
        table(
            ["Arm", "Lines", "Median speed-up", "Slower on", "Succeeded", "Peers succeeded"],
            (_outcome_row(arm, outcome) for arm, outcome in summary.aimed.items()),
        ),
        table(
            ["Subject", "Line", "Arm", *times, "Peer", *times, "Speed-up", "p"],
            map(_race_row, summary.races),
        ),
    ]
    return section if summary.races else []


def _arm_row(label: str, name: str, arm: ArmSummary) -> list[str]:
    return [
        *(label, name, f"{arm.trials} of {arm.seconds} s", f"{arm.faults:.3g}"),
        *(f"{arm.crash_lines:.3g}", f"{arm.edges:,.0f}", f"{arm.executions_per_second:,.0f}"),
        *(number(arm.worker_share), str(arm.not_reproduced)),
    ]


def render_report(summary: Summary) -> str:
    header = [
        *("Subject", "Arm", "Trials", "Faults", "Crash lines", "Edges", "Runs a second"),
        *("The worker's share", "Not reproduced"),
    ]
    subjects = summary.subjects.items()
    parts = [
        "# Fault benchmark",
        f"{'; '.join([*summary.hardware, *(f'commit {each}' for each in summary.commits)])}.",
        *(f"**Warning:** {warning}" for warning in summary.warnings),
        _LEGEND,
        *(part for name, group in summary.groups.items() for part in _group_section(name, group)),
        *_aimed_section(summary),
        "## Each subject",
        "Means at the end of the trials. [faults.md](faults.md) has the time to each fault.",
        table(header, (_arm_row(label, *arm) for label, arms in subjects for arm in arms.items())),
    ]
    return "\n\n".join(parts) + "\n"


def _discovery_cell(found: Discovery) -> str:
    return f"{number(found.median_seconds, '.1f')} ({found.trials})" if found.trials else NONE


def render_faults(summary: Summary) -> str:
    parts = [
        "# The time to each fault",
        "The second by which half of the trials had it, and in brackets how many had it at all. "
        "A cause is named by the first of its lines.",
    ]
    for label, causes in summary.faults.items():
        rows = (
            [code(cause), *map(_discovery_cell, arms.values())] for cause, arms in causes.items()
        )
        parts += [f"## {label}", table(["Fault", *summary.subjects[label]], rows)]
    return "\n\n".join(parts) + "\n"
