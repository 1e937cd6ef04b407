"""Runs an input on the neutral build, and names the source line at which it crashes."""

import json
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .compiling import Build
from .probe import ASAN_OPTIONS
from .processes import fixed_addresses, in_parallel, run, started
from .subject import Subject
from .toolchain import llvm_tool

_MOST_SECONDS = 5
_REPORTING_OPTIONS = (
    f"{ASAN_OPTIONS}:handle_abort=1:handle_sigill=1:handle_sigtrap=1:print_legend=0"
    ":stack_trace_format='frame %n %o %m'"
)
_OUTSIDE = "outside the subject"


@dataclass(frozen=True)
class Report:
    kind: str
    offsets: tuple[str, ...]
    """Of the stack's frames in the program, the innermost first."""


def parse_report(errors: str, program: Path) -> Report | None:
    start = re.search(r"ERROR: AddressSanitizer: ([\w-]+)", errors)
    if not start:
        return None
    offsets = []
    frames = re.findall(r"^frame (\d+) (0x[0-9a-f]+) (.*)$", errors[start.end() :], re.MULTILINE)
    for position, (number, offset, module) in enumerate(frames):
        if int(number) != position:
            break  # a second stack, such as the allocation's
        if module == str(program):
            offsets.append(offset)
    return Report(start[1], tuple(offsets))


def replay(subject: Subject, build: Build, input_file: Path) -> Report | None:
    with (
        tempfile.TemporaryDirectory(prefix="bayzzer-replay-") as folder,
        open(input_file, "rb") as stdin,
        started(
            [*fixed_addresses(), build.program, *subject.arguments_for(input_file)],
            folder=Path(folder),
            settings={"ASAN_OPTIONS": _REPORTING_OPTIONS},
            stdin=stdin,
            stdout=subprocess.DEVNULL,
        ) as process,
    ):
        try:
            _, errors = process.communicate(timeout=_MOST_SECONDS)
        except subprocess.TimeoutExpired:
            return None
    report = parse_report(errors.decode(errors="replace"), build.program)
    return report or (Report("signal", ()) if process.returncode < 0 else None)


def _symbolize(build: Build, offsets: set[str]) -> dict[str, list[tuple[str, int]]]:
    """The subject's files and lines at each offset, the innermost inlined one first."""
    output = run(
        [llvm_tool("llvm-symbolizer"), "--output-style=JSON", f"--obj={build.program}"],
        given="".join(f"{offset}\n" for offset in offsets).encode(),
    )
    return {
        offset: [
            (file, frame["Line"])
            for frame in json.loads(answer).get("Symbol", [])
            if frame["Line"] and (file := build.source_file(frame["FileName"]))
        ]
        for offset, answer in zip(offsets, output.splitlines(), strict=True)
    }


def name_crash(kind: str, frames: Sequence[tuple[str, int]]) -> str:
    if not frames:
        return _OUTSIDE
    if kind == "stack-overflow":
        # Where the stack ends is chance, so one recursion would count as many lines.
        counts = Counter(file for file, _ in frames)
        recurring = [file for file in counts if 2 * counts[file] >= max(counts.values())]
        return f"stack exhaustion in {min(recurring)}"
    return "{}:{}".format(*frames[0])


def crash_lines(subject: Subject, build: Build, inputs: Sequence[Path]) -> list[str | None]:
    """None for an input that does not crash."""
    reports = in_parallel(lambda file: replay(subject, build, file), inputs)
    places = _symbolize(build, {offset for r in reports if r for offset in r.offsets})
    return [
        name_crash(report.kind, [place for offset in report.offsets for place in places[offset]])
        if report
        else None
        for report in reports
    ]
