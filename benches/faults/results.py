"""The files of a results folder: one for each trial, and one prior for each subject."""

import dataclasses
import itertools
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .errors import BenchmarkError

_FORMAT = 1
_PRIOR = "prior.json"
Priors = dict[str, dict[str, float]]
"""For each model, the probability of each FILE:LINE that holds a site."""


@dataclass(frozen=True)
class Trial:
    subject: str
    planting_seed: int | None
    planted: int
    tuning: bool
    arm: str
    settings: dict[str, str]
    number: int
    seconds: int
    hardware: str
    afl: str
    build: str
    bayzzer: str | None
    faults: dict[str, float]
    """The second at which each was first found; likewise `crash_lines`."""
    crash_lines: dict[str, float]
    crashes: int
    not_reproduced: int
    blame_unproven: int
    plugin_only_faults: list[str]
    edges: int
    executions_per_second: float
    counters: dict[str, float]
    reached: dict[str, str]
    """See `pack_lines`."""


def pack_lines(places: Iterable[tuple[str, int]]) -> dict[str, str]:
    """For each file, the gaps between its lines, which take half the room of their numbers."""
    packed = {}
    for file, group in itertools.groupby(sorted(set(places)), key=lambda place: place[0]):
        lines = [0, *(line for _, line in group)]
        packed[file] = " ".join(str(b - a) for a, b in itertools.pairwise(lines))
    return packed


def unpack_lines(packed: dict[str, str]) -> list[str]:
    return [
        f"{file}:{line}"
        for file, gaps in packed.items()
        for line in itertools.accumulate(map(int, gaps.split()))
    ]


def subject_label(name: str, planting_seed: int | None) -> str:
    return name if planting_seed is None else f"{name}-seed{planting_seed}"


def trial_file(results: Path, label: str, arm: str, number: int) -> Path:
    return results / label / f"{arm}-{number}.json"


def _write(file: Path, fields: dict[str, Any]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    unfinished = file.with_suffix(".part")
    unfinished.write_text(json.dumps({"format": _FORMAT} | fields, separators=(",", ":")) + "\n")
    unfinished.replace(file)


def _damaged(file: Path) -> BenchmarkError:
    return BenchmarkError(f"{file} is not a result of this benchmark", "delete it, and run again")


def _read(file: Path) -> dict[str, Any]:
    try:
        fields = json.loads(file.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise _damaged(file) from error
    if not isinstance(fields, dict) or "format" not in fields:
        raise _damaged(file)
    if fields.pop("format") != _FORMAT:
        raise BenchmarkError(f"{file} has another format", "read it with the release that wrote it")
    return fields


def write_trial(file: Path, trial: Trial) -> None:
    _write(file, dataclasses.asdict(trial))


def read_trial(file: Path) -> Trial:
    try:
        return Trial(**_read(file))
    except TypeError as error:
        raise _damaged(file) from error


def read_trials(results: Path) -> list[Trial]:
    return [read_trial(file) for file in sorted(results.glob("*/*-[0-9]*.json"))]


def write_priors(results: Path, label: str, priors: Priors) -> None:
    lines = sorted({line for model in priors.values() for line in model})
    places = sorted((file, int(n)) for file, _, n in (line.rpartition(":") for line in lines))
    models = {
        name: [float(f"{model[f'{file}:{n}']:.6g}") for file, n in places]
        for name, model in priors.items()
    }
    _write(results / label / _PRIOR, {"lines": pack_lines(places), "models": models})


def read_priors(results: Path, label: str) -> Priors:
    file = results / label / _PRIOR
    if not file.exists():
        return {}
    fields = _read(file)
    lines = unpack_lines(fields["lines"])
    return {name: dict(zip(lines, row, strict=True)) for name, row in fields["models"].items()}
