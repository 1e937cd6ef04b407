"""The report as Markdown."""

from collections.abc import Iterable, Sequence
from urllib.parse import quote

from .ablation import Effect
from .arms import BASELINE, DEFAULT
from .summary import ArmSummary, Count, Discovery, Lead, Pool, PooledCount, SubjectSummary, Summary

_NONE = "-"
_LEGEND = (
    f"Counts are medians, with their range. Ratio, p (two-sided Mann-Whitney U) and A12 are "
    f"against `{BASELINE}`: a ratio below 1, or an A12 below 0.5, is a loss. Catch-up is when the "
    f"arm's median reaches `{BASELINE}`'s final one."
)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def _number(value: float | None, form: str = ".2f") -> str:
    return _NONE if value is None else format(value, form)


def _catch_up_cell(count: Count | PooledCount) -> str:
    if count.seconds_to_baseline is None:
        return _NONE if count.ratio is None else "never"
    return f"{count.seconds_to_baseline:.0f} s"


def _pooled_cells(count: PooledCount) -> list[str]:
    interval = "{:.2f} to {:.2f}".format(*count.interval) if count.interval else _NONE
    return [f"{count.sum_of_medians:g}", _number(count.ratio), interval, _catch_up_cell(count)]


def _pool_section(name: str, pool: Pool) -> list[str]:
    against = ("Ratio", "95% interval", "Catch-up")
    rows = (
        [arm, *_pooled_cells(counts["faults"]), *_pooled_cells(counts["crash_lines"])]
        for arm, counts in pool.arms.items()
    )
    return [
        f"## All {name} subjects",
        f"Sums of medians over {', '.join(pool.subjects)}, with bootstrap intervals of the ratio.",
        _table(["Arm", "Faults", *against, "Crash lines", *against], rows),
    ]


def _effect_cells(effect: Effect) -> list[str]:
    return [_number(effect.factor), f"{effect.least:.2f} to {effect.most:.2f}"]


def _effect_section(effects: dict[str, dict[str, Effect]]) -> list[str]:
    rows = [
        [f"`{change}`", *_effect_cells(effect), *_effect_cells(effects["crash_lines"][change])]
        for change, effect in effects["faults"].items()
    ]
    section = [
        "## Each change",
        "What it multiplies the counts of `bayes` by, fitted over all trials by least squares.",
        _table(["Change", "Faults", "95% interval", "Crash lines", "95% interval"], rows),
    ]
    return section if rows else []


def _lead_cells(lead: Count | Lead) -> list[str]:
    return [_number(lead.ratio), _number(lead.p, ".3f"), _number(lead.a12)]


def _count_cells(count: Count) -> list[str]:
    spread = f"{count.median:g} ({count.least}-{count.most})"
    return [spread, *_lead_cells(count), _catch_up_cell(count)]


def _lead_tables(leads: dict[str, dict[str, Lead]]) -> list[str]:
    header = [f"{DEFAULT} against", "Ratio of faults", "p", "A12", "Of crash lines", "p", "A12"]
    rows = (
        [other, *_lead_cells(lead["faults"]), *_lead_cells(lead["crash_lines"])]
        for other, lead in leads.items()
    )
    return [_table(header, rows)] if leads else []


def _arm_tables(arms: dict[str, ArmSummary]) -> list[str]:
    against = ("Ratio", "p", "A12", "Catch-up")
    counts = (
        [name, *_count_cells(arm.counts["faults"]), *_count_cells(arm.counts["crash_lines"])]
        for name, arm in arms.items()
    )
    work = (
        [
            *(name, str(arm.trials), f"{arm.edges:,.0f}", f"{arm.executions_per_second:,.0f}"),
            *(f"{arm.plugin_only_faults:g}", f"{arm.crashes:,}"),
            *(str(arm.not_reproduced), str(arm.blame_unproven)),
        ]
        for name, arm in arms.items()
    )
    work_header = [
        *("Arm", "Trials", "Edges", "Executions a second", "Faults only the plugin kept"),
        *("Crashes, all trials", "Not reproduced", "Blame unproven"),
    ]
    return [
        _table(["Arm", "Faults", *against, "Crash lines", *against], counts),
        _table(work_header, work),
    ]


def _subject_section(label: str, subject: SubjectSummary) -> list[str]:
    planted = f"{subject.planted} weakened comparisons" if subject.planted else "Nothing planted"
    return [
        f"## {label}",
        f"{planted}; trials of {subject.seconds} s{'; used for tuning' * subject.tuning}.",
        *_arm_tables(subject.arms),
        *_lead_tables(subject.leads),
        f"![Faults over time in {label}]({quote(label)}.svg)",
    ]


def _ranking_section(subjects: dict[str, SubjectSummary]) -> list[str]:
    rows = [
        [
            *(label, f"{ranking.reached_lines:,}", str(ranking.crashed_lines)),
            *(_number(ranking.area_under_curve.get(model)) for model in ("default", "paper")),
        ]
        for label, subject in subjects.items()
        if (ranking := subject.ranking)
    ]
    section = [
        "## Ranking quality",
        "The area under the ROC curve of the prior ranking, for the lines that crashed in any arm, "
        "among the reached lines that hold a site. Chance is 0.5.",
        _table(["Subject", "Reached lines", "Crashed", "Default model", "Paper's model"], rows),
    ]
    return section if rows else []


def _discovery_cell(found: Discovery) -> str:
    seconds = found.median_seconds
    return str(found.trials) if seconds is None else f"{found.trials}, {seconds:.0f} s"


def render_report(summary: Summary) -> str:
    versions = [*(f"AFL{v}" for v in summary.afl), *(f"Bayzzer {v}" for v in summary.bayzzer)]
    parts = [
        "# Fault benchmark",
        f"{'; '.join([*summary.hardware, *versions])}.",
        *(f"**Warning:** {warning}" for warning in summary.warnings),
        _LEGEND,
    ]
    for name, pool in summary.pools.items():
        parts += _pool_section(name, pool)
    parts += _effect_section(summary.effects)
    for label, subject in summary.subjects.items():
        parts += _subject_section(label, subject)
    parts += _ranking_section(summary.subjects)
    parts.append("[faults.md](faults.md) has the time to each fault.")
    return "\n\n".join(parts) + "\n"


def render_faults(summary: Summary) -> str:
    parts = [
        "# Time to each fault",
        "The trials that found it and, if they are at least half, the time by which half had.",
    ]
    for label, subject in summary.subjects.items():
        header = ["Fault", *(f"{name} (of {arm.trials})" for name, arm in subject.arms.items())]
        rows = (
            [f"`{fault}`", *map(_discovery_cell, arms.values())]
            for fault, arms in subject.faults.items()
        )
        parts += [f"## {label}", _table(header, rows) if subject.faults else "None was found."]
    return "\n\n".join(parts) + "\n"
