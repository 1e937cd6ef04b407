"""Asks Bayzzer which lines hold a site, and which of them a campaign reached."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .compiling import Build
from .toolchain import Toolchain


def sites_of(
    tools: Toolchain, build: Build, *arguments: str | Path
) -> Iterator[tuple[str, dict[str, Any]]]:
    for site in tools.ask("rank", *arguments):
        if site["line"] and (file := build.source_file(site["file"])):
            yield f"{file}:{site['line']}", site


def executions_by_line(tools: Toolchain, build: Build, out: Path) -> dict[str, int]:
    """Of the reached lines: the plugin's estimate for the site that ran most."""
    executions: dict[str, int] = {}
    for line, site in sites_of(tools, build, out):
        if site["reached"]:
            executions[line] = max(executions.get(line, 0), site["executions"])
    return executions
