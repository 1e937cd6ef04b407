"""When a fuzzer's saved inputs first ran each line, seen by breakpoints in the neutral build."""

import array
import contextlib
import functools
import json
import re
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from .cache import once
from .compiling import Build
from .probe import ASAN_OPTIONS
from .processes import in_parallel, run, started
from .replay import symbolize
from .subject import Subject
from .toolchain import breakpoint_library, llvm_tool

_INPUTS_PER_HARNESS_RUN = 400
# Breakpoints that have been hit are left out after so many runs, since each costs a signal.
_RUNS_PER_ROUND = 16
_MOST_SECONDS = 10


def _write_line_starts(build: Build, folder: Path) -> None:
    table = run([llvm_tool("llvm-dwarfdump"), "--debug-line", build.program])
    offsets: set[str] = set()
    for sequence in table.split("end_sequence"):
        # The last row is the address after the code.
        rows = [int(row, 16) for row in re.findall(r"(?m)^0x([0-9a-f]{16}) ", sequence)][:-1]
        # What the linker has dropped starts at 0.
        if rows and rows[0]:
            offsets.update(map(hex, rows))
    lines = {
        offset: [f"{frame.file}:{frame.line}" for frame in frames]
        for offset, frames in symbolize(build, offsets).items()
        if frames
    }
    (folder / "lines.json").write_text(json.dumps(lines))


@functools.cache
def line_starts(subject: Subject, build: Build) -> dict[str, list[str]]:
    """For each offset at which a line's code starts: that line, and those it is inlined into."""
    folder = once(f"{subject.name}/lines-{build.key}", functools.partial(_write_line_starts, build))
    starts: dict[str, list[str]] = json.loads((folder / "lines.json").read_text())
    return starts


def _hits(subject: Subject, build: Build, folder: Path, inputs: Sequence[Path]) -> dict[str, Path]:
    """The first of `inputs` to run each breakpoint. A harness takes many in one run."""
    hits: dict[str, Path] = {}
    settings = {
        "ASAN_OPTIONS": ASAN_OPTIONS,
        # The loader splits this at spaces, which the library's own path may have.
        "LD_PRELOAD": "./library.so",
        "BREAKPOINTS": "offsets",
    }
    while inputs:
        arguments = inputs if subject.persistent else subject.arguments_for(inputs[0])
        with (
            open(inputs[0], "rb") as stdin,
            tempfile.TemporaryFile() as output,
        ):
            with (
                started(
                    [build.program, *arguments],
                    folder=folder,
                    settings=settings,
                    stdin=stdin,
                    stdout=output,
                    stderr=subprocess.DEVNULL,
                ) as process,
                contextlib.suppress(subprocess.TimeoutExpired),
            ):
                process.wait(_MOST_SECONDS)
            output.seek(0)
            printed = output.read()
        places = {bytes(file): place for place, file in enumerate(inputs)}
        place = 0
        for name, offset in re.findall(
            rb"Reading \d+ bytes from (.*)|\nbreakpoint (0x[0-9a-f]+)(?=\n)", printed
        ):
            place = places.get(name, place)
            if offset:
                hits.setdefault(offset.decode(), inputs[place])
        # One input may have ended the run early.
        inputs = inputs[place + 1 :]
    return hits


def first_reached(subject: Subject, build: Build, saved: Mapping[Path, float]) -> dict[str, float]:
    """The second for each line, from those at which the inputs were saved."""
    starts, reached = line_starts(subject, build), dict[str, float]()
    inputs = sorted(saved, key=saved.__getitem__)
    size = _INPUTS_PER_HARNESS_RUN if subject.persistent else 1
    runs = [inputs[start : start + size] for start in range(0, len(inputs), size)]
    with tempfile.TemporaryDirectory(prefix="bayzzer-reach-") as name:
        folder = Path(name)
        (folder / "library.so").symlink_to(breakpoint_library())
        for start in range(0, len(runs), _RUNS_PER_ROUND):
            starts = {at: lines for at, lines in starts.items() if not reached.keys() >= set(lines)}
            if not starts:
                break
            offsets = array.array("Q", sorted(int(offset, 16) for offset in starts))
            (folder / "offsets").write_bytes(offsets.tobytes())
            work = functools.partial(_hits, subject, build, folder)
            for hits in in_parallel(work, runs[start : start + _RUNS_PER_ROUND]):
                for offset, file in hits.items():
                    for line in starts.get(offset, []):
                        reached.setdefault(line, saved[file])
    return reached
