"""The report as Markdown."""

from .ablation import Effect
from .arms import BASELINE, DEFAULT
from .headline import LEGEND, aimed_section, group_sections
from .measures import arm_order
from .summary import ArmSummary, Count, Lead, SubjectSummary, Summary
from .tables import NONE, code, number, table

_LEGEND = (
    f"Counts are medians, with their range. Ratio, p (two-sided Mann-Whitney U) and A12 are "
    f"against `{BASELINE}`: a ratio below 1, or an A12 below 0.5, is a loss. Catch-up is when the "
    f"arm's median reaches `{BASELINE}`'s final one."
)


def _catch_up_cell(count: Count) -> str:
    if count.seconds_to_baseline is None:
        return NONE if count.ratio is None else "never"
    return f"{count.seconds_to_baseline:.0f} s"


def _effect_cells(effect: Effect) -> list[str]:
    return [number(effect.factor), f"{effect.least:.2f} to {effect.most:.2f}"]


def _effect_section(effects: dict[str, dict[str, Effect]]) -> list[str]:
    rows = [
        [code(change), *_effect_cells(effect), *_effect_cells(effects["crash_lines"][change])]
        for change, effect in effects["faults"].items()
    ]
    section = [
        "## Each change",
        "What it multiplies the counts of `bayes` by, fitted over all trials by least squares.",
        table(["Change", "Faults", "95% interval", "Crash lines", "95% interval"], rows),
    ]
    return section if rows else []


def _lead_cells(lead: Count | Lead) -> list[str]:
    return [number(lead.ratio), number(lead.p, ".3f"), number(lead.a12)]


def _count_cells(count: Count) -> list[str]:
    spread = f"{count.median:g} ({count.least}-{count.most})"
    return [spread, *_lead_cells(count), _catch_up_cell(count)]


def _lead_tables(leads: dict[str, dict[str, Lead]]) -> list[str]:
    header = [f"{DEFAULT} against", "Ratio of faults", "p", "A12", "Of crash lines", "p", "A12"]
    rows = (
        [other, *_lead_cells(lead["faults"]), *_lead_cells(lead["crash_lines"])]
        for other, lead in leads.items()
    )
    return [table(header, rows)] if leads else []


def _arm_tables(arms: dict[str, ArmSummary]) -> list[str]:
    against = ("Ratio", "p", "A12", "Catch-up")
    counts = (
        [name, *_count_cells(arm.counts["faults"]), *_count_cells(arm.counts["crash_lines"])]
        for name, arm in arms.items()
    )
    work = (
        [
            *(name, str(arm.trials), f"{arm.edges:,.0f}", f"{arm.executions_per_second:,.0f}"),
            *(number(arm.worker_share), number(arm.afl_share)),
            *(f"{arm.plugin_only_faults:g}", f"{arm.crashes:,}"),
            *(str(arm.not_reproduced), str(arm.blame_unproven)),
        ]
        for name, arm in arms.items()
    )
    work_header = [
        *("Arm", "Trials", "Edges", "Executions a second", "The worker's share of them"),
        "AFL++'s share of the time",
        *("Faults only the plugin kept", "Crashes, all trials", "Not reproduced", "Blame unproven"),
    ]
    return [
        table(["Arm", "Faults", *against, "Crash lines", *against], counts),
        table(work_header, work),
    ]


def _subject_section(label: str, subject: SubjectSummary) -> list[str]:
    planted = f"{subject.planted} weakened comparisons" if subject.planted else "Nothing planted"
    facts = [planted, f"trials of {subject.seconds} s", *["used for tuning"] * subject.tuning]
    facts += (f"value flow {flow}" for flow in subject.value_flows)
    return [
        f"### {label}",
        f"{'; '.join(facts)}.",
        *_arm_tables(subject.arms),
        *_lead_tables(subject.leads),
    ]


def _ranking_section(subjects: dict[str, SubjectSummary]) -> list[str]:
    rows = [
        [
            *(label, f"{ranking.reached_lines:,}", str(ranking.crashed_lines)),
            *(number(ranking.area_under_curve.get(model)) for model in ("default", "paper")),
        ]
        for label, subject in subjects.items()
        if (ranking := subject.ranking)
    ]
    section = [
        "## Ranking quality",
        "The area under the ROC curve of the prior ranking, for the lines that crashed in any arm, "
        "among the reached lines that hold a site. Chance is 0.5.",
        table(["Subject", "Reached lines", "Crashed", "Default model", "Paper's model"], rows),
    ]
    return section if rows else []


def _miss_section(subjects: dict[str, SubjectSummary]) -> list[str]:
    misses = [miss for subject in subjects.values() for miss in subject.misses]
    rows = []
    for arm in sorted({miss.arm for miss in misses}, key=arm_order):
        own = [miss for miss in misses if miss.arm == arm]
        unreached = sum(not miss.reached for miss in own)
        kept = sum(miss.only_the_plugin_kept for miss in own)
        rows.append([arm, *map(str, (len(own), unreached, len(own) - unreached - kept, kept))])
    section = [
        "## Misses",
        "Known crash lines that a trial did not find, summed over each arm's trials. "
        "[misses.md](misses.md) explains each, and [faults.md](faults.md) times each find.",
        table(["Arm", "Missed", "Not reached", "Reached", "Only the plugin kept"], rows),
    ]
    return section if rows else []


def render_report(summary: Summary) -> str:
    versions = [
        *(f"AFL{version}" for version in summary.afl),
        *(f"Bayzzer {version}" for version in summary.bayzzer),
        *(f"commit {commit}" for commit in summary.commits),
    ]
    parts = [
        "# Fault benchmark",
        f"{'; '.join([*summary.hardware, *versions])}.",
        *(f"**Warning:** {warning}" for warning in summary.warnings),
        LEGEND,
        "![Each arm against the best peer, on each subject](summary.svg)",
        *group_sections(summary),
        *aimed_section(summary),
        *_miss_section(summary.subjects),
        *_effect_section(summary.effects),
        *_ranking_section(summary.subjects),
        "## Each subject",
        _LEGEND,
    ]
    for label, subject in summary.subjects.items():
        parts += _subject_section(label, subject)
    return "\n\n".join(parts) + "\n"
