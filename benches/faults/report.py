"""Writes the report's files into a results folder."""

import dataclasses
import json
from pathlib import Path

from .errors import BenchmarkError
from .markdown import render_faults, render_report
from .measures import group_trials
from .results import read_aimed_trials, read_trials
from .standings import summarise


def write_report(results: Path, as_json: bool) -> str:
    """Returns what to print."""
    subjects, aimed = group_trials(read_trials(results)), read_aimed_trials(results)
    if not subjects and not aimed:
        raise BenchmarkError(
            f"{results} holds no finished trial", "finish one with `run`, or correct --results"
        )
    summary = summarise(subjects, aimed)
    report = render_report(summary)
    (results / "report.md").write_text(report)
    (results / "faults.md").write_text(render_faults(summary))
    return json.dumps(dataclasses.asdict(summary), indent=2) + "\n" if as_json else report
