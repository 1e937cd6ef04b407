"""Drives the probe build, whose comparisons can be watched and changed at run time."""

import contextlib
import mmap
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from .compiling import Build
from .errors import BenchmarkError
from .processes import fixed_addresses, started
from .subject import Subject

# A comparison's rule is the set of these orders for which it is true.
LESS, EQUAL, GREATER = 1, 2, 4
NEVER, ALWAYS = 0, LESS | EQUAL | GREATER
Rules = Mapping[str, int]

# As afl-fuzz sets them, so that the same inputs crash.
ASAN_OPTIONS = (
    "symbolize=0:detect_leaks=0:malloc_context_size=0:allocator_may_return_null=1"
    ":detect_odr_violation=0:detect_stack_use_after_return=0"
)


def read_rules(file: Path) -> dict[str, int]:
    return {line[2:]: int(line[0]) for line in file.read_text().splitlines()}


def write_rules(file: Path, rules: Rules) -> None:
    file.write_text("".join(f"{rule} {name}\n" for name, rule in sorted(rules.items())))


class Probe:
    """The other end of native/probe.c."""

    def __init__(self, server: subprocess.Popen[bytes], folder: Path) -> None:
        self._server = server
        self._input = folder / "input"
        self._await_answer()
        lines = (folder / "comparisons").read_text().splitlines()
        self.original_rules = read_rules(folder / "comparisons")
        self._original = bytes(int(line[0]) for line in lines)
        # A comparison in a header or a template has many copies.
        self._copies: dict[str, list[int]] = defaultdict(list)
        for index, line in enumerate(lines):
            self._copies[line[2:]].append(index)
        with open(folder / "state", "r+b") as file:
            state = memoryview(mmap.mmap(file.fileno(), 0))
        count = len(lines)
        self._last_differed = state[: 4 * count]
        self._rules = state[4 * count : 5 * count]
        self._orders_met = state[5 * count : 6 * count]

    def _await_answer(self) -> bool:
        assert self._server.stdout
        answer = self._server.stdout.read(1)
        if not answer:
            raise BenchmarkError(
                "the probe build stopped", "link the subject statically, with $CC or $CXX"
            )
        return answer != b"\0"

    def crashes(self, data: bytes, changed: Rules) -> bool:
        self._input.write_bytes(data)
        self._last_differed[:] = bytes(len(self._last_differed))
        self._rules[:] = self._original
        for name, rule in changed.items():
            for index in self._copies.get(name, ()):
                self._rules[index] = rule
        assert self._server.stdin
        self._server.stdin.write(b"r")
        self._server.stdin.flush()
        return self._await_answer()

    def differed(self, changed: Rules) -> list[str]:
        """The comparisons whose change made a difference in the last run, the latest first."""
        times = self._last_differed.cast("I")
        latest = {
            name: max((times[index] for index in self._copies.get(name, ())), default=0)
            for name in changed
        }
        return sorted(filter(latest.__getitem__, latest), key=latest.__getitem__, reverse=True)

    def orders_met(self) -> dict[str, int]:
        """For each comparison that ran, over all runs so far."""
        met: dict[str, int] = {}
        for name, copies in self._copies.items():
            for index in copies:
                if self._orders_met[index]:
                    met[name] = met.get(name, 0) | self._orders_met[index]
        return met


@contextlib.contextmanager
def probing(subject: Subject, build: Build) -> Iterator[Probe]:
    with (
        tempfile.TemporaryDirectory(prefix="bayzzer-probe-") as folder,
        started(
            [*fixed_addresses(), build.program, *subject.arguments_for("input")],
            folder=Path(folder),
            settings={"PLANT_SERVE": "1", "ASAN_OPTIONS": f"{ASAN_OPTIONS}:abort_on_error=1"},
            stdin=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as server,
    ):
        yield Probe(server, Path(folder))
