"""Asks Bayzzer how it ranks a subject's lines, and which of them a campaign reached."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .compiling import Build
from .results import Priors
from .toolchain import ask_bayzzer

_MODELS = {"default": (), "paper": ("--model", "paper")}


def _sites(build: Build, *arguments: str | Path) -> Iterator[tuple[str, dict[str, Any]]]:
    for site in ask_bayzzer("rank", *arguments):
        if site["line"] and (file := build.source_file(site["file"])):
            yield file, site


def priors_of(build: Build) -> Priors:
    """A line ranks as its best site."""
    priors: Priors = {}
    for model, options in _MODELS.items():
        lines = priors[model] = {}
        for file, site in _sites(build, build.program, *options):
            line = f"{file}:{site['line']}"
            lines[line] = max(lines.get(line, 0.0), site["probability"])
    return priors


def reached_lines(build: Build, out: Path) -> list[tuple[str, int]]:
    return [(file, site["line"]) for file, site in _sites(build, out) if site["reached"]]
