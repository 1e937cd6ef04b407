"""Writes the report's files into a results folder."""

import dataclasses
import json
from pathlib import Path

from .errors import BenchmarkError
from .fault_pages import render_faults, render_misses
from .markdown import render_report
from .measures import group_trials
from .plots import plot_faults, plot_summary
from .results import read_aimed_trials, read_trials
from .summary import summarise


def write_report(results: Path, as_json: bool) -> str:
    """Returns what to print."""
    subjects, aimed = group_trials(read_trials(results)), read_aimed_trials(results)
    if not subjects and not aimed:
        raise BenchmarkError(
            f"{results} holds no finished trial", "finish one with `run`, or correct --results"
        )
    summary = summarise(subjects, aimed, results)
    report = render_report(summary)
    (results / "report.md").write_text(report)
    (results / "faults.md").write_text(render_faults(summary))
    (results / "misses.md").write_text(render_misses(summary))
    plot_summary(subjects, results / "summary.svg")
    for label, arms in subjects.items():
        plot_faults(label, arms, results / f"{label}.svg")
    return json.dumps(dataclasses.asdict(summary), indent=2) + "\n" if as_json else report
