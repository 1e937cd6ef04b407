"""AFL++'s edges in the neutral build, for any fuzzer's inputs."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from .builds import Builds
from .processes import run
from .toolchain import toolchain

_FIRST_SAMPLE = 0.25
_SAMPLE_STEP = 2**0.5


@contextmanager
def _mapped(builds: Builds, inputs: Iterable[Path], *options: str) -> Iterator[Path]:
    """What afl-showmap writes. It calls each input by its number."""
    with tempfile.TemporaryDirectory(prefix="bayzzer-edges-") as name:
        folder = Path(name)
        (folder / "in").mkdir()
        for number, file in enumerate(inputs):
            shutil.copyfile(file, folder / "in" / str(number))
        showmap, program = toolchain().afl_fuzz.with_name("afl-showmap"), builds.neutral.program
        options += ("-q", "-e", "-t", "1000", "-i", "in", "-o", "map")
        run(
            [showmap, *options, "--", program, *builds.subject.arguments],
            folder=folder,
            allowed=range(4),  # the status also tells whether the last input hung or crashed
        )
        yield folder / "map"


def _edges_in(file: Path) -> set[str]:
    """Each line is an edge and, whatever the options, a count."""
    return {line.partition(":")[0] for line in file.read_text().split()} if file.exists() else set()


def edges_in_time(builds: Builds, queue: Mapping[Path, float], seconds: int) -> list[list[float]]:
    """Seconds and counts, from the seeds' count on."""
    marks = [float(seconds)]
    while marks[0] > _FIRST_SAMPLE * _SAMPLE_STEP:
        marks.insert(0, round(marks[0] / _SAMPLE_STEP, 2))
    seen, samples, left = set[str](), [], dict(queue)
    for mark in (0.0, *marks):
        due = [file for file, second in left.items() if second <= mark or mark == seconds]
        if any(file.stat().st_size for file in due):
            with _mapped(builds, due, "-C") as edges:
                seen |= _edges_in(edges)
        left = {file: left[file] for file in left.keys() - due}
        samples.append([mark, len(seen)])
    return samples


def covering(builds: Builds, inputs: Iterable[Path]) -> list[Path]:
    """For each edge, the shortest input that takes it."""
    by_size = sorted(inputs, key=lambda file: file.stat().st_size)
    seen, kept = set[str](), []
    with _mapped(builds, by_size) as maps:
        for number, file in enumerate(by_size):
            if new := _edges_in(maps / str(number)) - seen:
                seen |= new
                kept.append(file)
    return kept
