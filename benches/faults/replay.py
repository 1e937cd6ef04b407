"""Runs an input on the neutral build, and names the line and function where it crashes."""

import functools
import itertools
import json
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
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
# The system's libraries keep no frame pointers, so only slow unwinding finds who allocated.
_WITH_HISTORY = ":malloc_context_size=16:fast_unwind_on_malloc=0"
# Wrappers of malloc would make all objects alike, so a place is this many of the subject's frames.
_FRAMES_OF_A_PLACE = 4
_OUTSIDE = "outside the subject"


@dataclass(frozen=True)
class Report:
    kind: str
    offsets: tuple[str, ...]
    """Of the stack's frames in the program, the innermost first."""
    history: tuple[tuple[str, ...], ...] = ()
    """Likewise for the later stacks: where its object was freed and allocated."""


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
    stacks = []
    for part in re.split(r"(?m)^(?:previously )?(?:allocated|freed) by .*", errors[start.end() :]):
        frames = re.findall(r"(?m)^frame (\d+) (0x[0-9a-f]+) (.*)$", part)
        # Another stack may follow, such as that of a thread's start.
        first = itertools.takewhile(lambda frame: int(frame[1][0]) == frame[0], enumerate(frames))
        stacks.append(tuple(offset for _, (_, offset, module) in first if module == str(program)))
    return Report(start[1], stacks[0], tuple(stacks[1:]))


def replay(subject: Subject, build: Build, input_file: Path, options: str = "") -> Report | None:
    with (
        tempfile.TemporaryDirectory(prefix="bayzzer-replay-") as folder,
        open(input_file, "rb") as stdin,
        started(
            [*fixed_addresses(), build.program, *subject.arguments_for(input_file)],
            folder=Path(folder),
            settings={"ASAN_OPTIONS": _REPORTING_OPTIONS + options},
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


_histories: dict[tuple[Build, str], list[str]] = {}


def kin_of(subject: Subject, build: Build, crashes: Mapping[Path, Crash]) -> dict[str, list[str]]:
    """See `causes.Kin`. One input speaks for each line."""
    for file, crash in crashes.items():
        if (build, crash.line) not in _histories:
            report = replay(subject, build, file, _WITH_HISTORY)
            stacks = report.history if report else ()
            frames = symbolize(build, {offset for stack in stacks for offset in stack})
            places = (
                [f"{f.file}:{f.line}" for at in stack for f in frames[at]] for stack in stacks
            )
            marks = ["object " + " ".join(place[:_FRAMES_OF_A_PLACE]) for place in places if place]
            _histories[build, crash.line] = marks
    return {c.line: [f"in {c.function}", *_histories[build, c.line]] for c in crashes.values()}
