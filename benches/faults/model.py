"""What each part of the model adds to how well the ranking foretells known faults."""

import random
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import mean

from .arms import DEFAULT, STANDARD_ARMS
from .builds import Builds
from .ranking import sites_of
from .results import Trial, unpack_lines
from .stats import a12
from .tables import number, table
from .toolchain import toolchain

_SPLITS = 8
_COLUMNS = ("Built-in", "SVF", "Paper's", "Half unseen", "Given the other half")


class _Ranker:
    """Ranks the reached lines of a copy of the build, so that no trial sees its analyses."""

    def __init__(self, builds: Builds, trials: Sequence[Trial], folder: Path) -> None:
        self._build = builds.bayzzer(STANDARD_ARMS[DEFAULT])
        self._program = Path(shutil.copy(self._build.program, folder))
        self._reached = {line for trial in trials for line in unpack_lines(trial.reached)}
        self.faulty = sorted(self._reached.intersection(builds.known_faults))

    def analyse(self, value_flow: str) -> bool:
        """Says whether that back end could be used."""
        summary = toolchain().ask("analyze", self._program, "--value-flow", value_flow)
        return bool(summary["value_flow"] != "builtin") == (value_flow != "builtin")

    def area(self, faulty: Iterable[str], *options: str | Path) -> float:
        best: dict[str, float] = {}
        for line, site in sites_of(toolchain(), self._build, self._program, *options):
            best[line] = max(best.get(line, 0.0), site["probability"])
        others = self._reached.difference(self.faulty)
        return a12(*([best[line] for line in lines if line in best] for lines in (faulty, others)))

    def areas_of_halves(self) -> tuple[float, float]:
        """For half of the faults: as it is, and with the others' likeliest sites as triggered."""
        ranked = list(sites_of(toolchain(), self._build, self._program))
        sites = {line: site["site"] for line, site in reversed(ranked)}
        evidence, pairs = self._program.with_name("evidence"), []
        for split in range(_SPLITS):
            given = random.Random(split).sample(self.faulty, len(self.faulty) // 2)
            unseen = set(self.faulty).difference(given)
            evidence.write_text("".join(f"{sites[line]}\ttrue\n" for line in given))
            pairs.append((self.area(unseen), self.area(unseen, "--evidence", evidence)))
        return mean(pair[0] for pair in pairs), mean(pair[1] for pair in pairs)


def _areas(ranker: _Ranker) -> list[float | None]:
    ranker.analyse("builtin")
    builtin = ranker.area(ranker.faulty)
    svf = ranker.area(ranker.faulty) if ranker.analyse("auto") else None
    return [builtin, svf, ranker.area(ranker.faulty, "--model", "paper"), *ranker.areas_of_halves()]


def render_model(subjects: Iterable[tuple[Builds, Sequence[Trial]]]) -> str:
    """A subject needs two known faults that its trials reached."""
    rows: dict[str, list[float | None]] = {}
    for builds, trials in subjects:
        with tempfile.TemporaryDirectory() as folder:
            ranker = _Ranker(builds, trials, Path(folder))
            if len(ranker.faulty) > 1:
                rows[builds.label] = _areas(ranker)
    if whole := [[area or 0.0 for area in row] for row in rows.values() if None not in row]:
        rows["Mean, where SVF ran"] = [mean(column) for column in zip(*whole, strict=True)]
    cells = ([label, *map(number, row)] for label, row in rows.items())
    return table(["Subject", *_COLUMNS], cells)
