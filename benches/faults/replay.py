"""Runs an input on the neutral build, and names the line and function where it crashes."""

import functools
import json
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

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


class Frame(NamedTuple):
    file: str
    line: int
    function: str


class Crash(NamedTuple):
    line: str
    function: str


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


def symbolize(build: Build, offsets: Collection[str]) -> dict[str, list[Frame]]:
    """The subject's frames at each offset, the innermost inlined one first."""
    if not offsets:
        return {}
    output = run(
        [llvm_tool("llvm-symbolizer"), "--output-style=JSON", f"--obj={build.program}"],
        given="".join(f"{offset}\n" for offset in offsets).encode(),
    )
    source_file = functools.cache(build.source_file)
    return {
        offset: [
            Frame(file, frame["Line"], _bare_name(frame["FunctionName"]))
            for frame in json.loads(answer).get("Symbol", [])
            if frame["Line"] and (file := source_file(frame["FileName"]))
        ]
        for offset, answer in zip(offsets, output.splitlines(), strict=True)
    }


def _bare_name(function: str) -> str:
    """With line tables alone, an inlined copy of a C++ function has no more of a name than this."""
    name = function.replace("(anonymous namespace)", "").partition("(")[0]
    while (shorter := re.sub("<[^<>]*>", "", name)) != name:
        name = shorter
    return re.split("::| ", name)[-1]


def name_crash(kind: str, frames: Sequence[Frame]) -> Crash:
    if not frames:
        return Crash(_OUTSIDE, _OUTSIDE)
    if kind == "stack-overflow":
        # Where the stack ends is chance, so one recursion would count as many lines.
        counts = Counter(frame.file for frame in frames)
        recurring = [file for file in counts if 2 * counts[file] >= max(counts.values())]
        name = f"stack exhaustion in {min(recurring)}"
        return Crash(name, name)
    file, line, function = frames[0]
    return Crash(f"{file}:{line}", f"{file}:{function}")


def name_crashes(subject: Subject, build: Build, inputs: Sequence[Path]) -> dict[Path, Crash]:
    """Without the inputs that do not crash."""
    reports = in_parallel(lambda file: replay(subject, build, file), inputs)
    frames = symbolize(build, {offset for r in reports if r for offset in r.offsets})
    return {
        file: name_crash(report.kind, [each for at in report.offsets for each in frames[at]])
        for file, report in zip(inputs, reports, strict=True)
        if report
    }
