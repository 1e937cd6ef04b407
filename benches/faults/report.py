"""Writes the report's files into a results folder."""

import dataclasses
import json
from pathlib import Path

from .errors import BenchmarkError
from .markdown import render_faults, render_report
from .plots import plot_faults
from .results import read_trials
from .summary import group_trials, summarise


def write_report(results: Path, as_json: bool) -> str:
    """Returns what to print."""
    subjects = group_trials(read_trials(results))
    if not subjects:
        raise BenchmarkError(
            f"{results} holds no finished trial", "finish one with `run`, or correct --results"
        )
    summary = summarise(subjects, results)
    report = render_report(summary)
    (results / "report.md").write_text(report)
    (results / "faults.md").write_text(render_faults(summary))
    for label, arms in subjects.items():
        plot_faults(label, arms, results / f"{label}.svg")
    return json.dumps(dataclasses.asdict(summary), indent=2) + "\n" if as_json else report
