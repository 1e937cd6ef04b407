"""The report's first sections: the standings, and the aimed trials."""

from .measures import TITLES
from .races import Outcome, Race, Times
from .standings import Group, Standing
from .summary import ArmSummary, Summary
from .tables import NONE, code, number, ratio_cell, table

LEGEND = (
    "A ratio is the geometric mean, over the subjects, of one arm's mean count over another's, "
    "with its 95% interval. The best peer is chosen on each subject and for each count, among the "
    "fuzzers without Bayzzer that had as many cores. In a subject's row, each cell has the mean "
    "crash lines and crashing functions, and after a plus the faults that only the plugin kept."
)


def _standing_row(standing: Standing, counts: list[str]) -> list[str]:
    subjects = max(ratio.samples for ratio in standing.ratios.values())
    ratios = (ratio_cell(standing.ratios.get(count)) for count in counts)
    return [standing.arm, standing.against, str(subjects), *ratios]


def _means_cell(arm: ArmSummary | None) -> str:
    if arm is None:
        return NONE
    shown = (number(arm.means.get(count), ".3g") for count in ("crash_lines", "crash_functions"))
    kept = arm.means["with_plugin_only"] - arm.means["faults"]
    return ", ".join(shown) + f" +{kept:.2g}" * (kept > 0)


def _group_section(name: str, group: Group, summary: Summary) -> list[str]:
    subjects = {label: summary.subjects[label] for label in group.subjects}
    # Where nothing is planted, a fault is a crash line.
    counts = ["faults"] * any(subject.planted for subject in subjects.values())
    counts += ["crash_lines", "crash_functions", "with_plugin_only"]
    header = ["Arm", "Against", "Subjects", *(TITLES[count] for count in counts)]
    standings = [_standing_row(standing, counts) for standing in group.standings]
    parts = [f"## Subjects: {name}", *[table(header, standings)] * bool(standings)]
    if len({subject.tuning for subject in subjects.values()}) == 1:
        arms = list(dict.fromkeys(arm for subject in subjects.values() for arm in subject.arms))
        rows = (
            [label, subject.best_peer or NONE, *(_means_cell(subject.arms.get(a)) for a in arms)]
            for label, subject in subjects.items()
        )
        parts.append(table(["Subject", "Best peer", *arms], rows))
    return parts


def group_sections(summary: Summary) -> list[str]:
    groups = summary.groups.items()
    return [part for name, group in groups for part in _group_section(name, group, summary)]


def _times_cells(times: Times | None) -> list[str]:
    if times is None:
        return [NONE] * 3
    medians = (times.median_reach, times.median_trigger)
    cells = [f"> {times.limit} s" if at is None else f"{at:.1f} s" for at in medians]
    return [*cells, f"{len(times.triggered)} of {times.trials}"]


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


def aimed_section(summary: Summary) -> list[str]:
    times = ("Reached", "Triggered", "Succeeded")
    section = [
        "## Aimed trials",
        "Each is given one line as a finding. Times are medians, and the peer is the fastest to "
        "trigger that line. For the speed-up and p (Gehan's test), both sides end at the shorter "
        "limit. A line that neither triggered by then counts as 1 in the median.",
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
