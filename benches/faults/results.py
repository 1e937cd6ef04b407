"""The files of a results folder: one for each trial, and one prior for each subject."""

import dataclasses
import itertools
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from .errors import BenchmarkError

_FORMAT = 2
# Format 1 lacks the fields that have a default.
_READABLE_FORMATS = (1, _FORMAT)
_AIMED = "aimed"
_PRIOR = "prior.json"
Priors = dict[str, dict[str, float]]
"""For each model, the probability of each FILE:LINE that holds a site."""
Figures = dict[str, dict[str, str]]
"""A number for each of many lines; see `pack_figures`."""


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
    commit: str | None = None
    value_flow: str | None = None
    instances: int = 1
    crash_functions: dict[str, float] | None = None
    afl_share: float | None = None
    """Of the time, what the plugin left to AFL++'s own choices."""
    known_faults: list[str] = field(default_factory=list)
    first_reached: Figures | None = None
    """The second at which the first saved input ran each line."""
    executions: Figures = field(default_factory=dict)
    """The plugin's estimate, for each reached line that holds a site."""

    @property
    def worker_share(self) -> float | None:
        """Of the executions."""
        runs = self.counters.get("executions")
        return self.counters.get("worker_executions", 0) / runs if runs else None

    @property
    def label(self) -> str:
        return subject_label(self.subject, self.planting_seed)


@dataclass(frozen=True)
class AimedTrial:
    subject: str
    planting_seed: int | None
    line: str
    arm: str
    settings: dict[str, str]
    number: int
    seconds: int
    hardware: str
    build: str
    bayzzer: str
    commit: str | None
    value_flow: str
    reached: float | None
    """The second, or None if it never was; likewise `triggered`."""
    triggered: float | None
    executions: int

    @property
    def label(self) -> str:
        return subject_label(self.subject, self.planting_seed)


def place_of(line: str) -> tuple[str, int]:
    file, _, number = line.rpartition(":")
    return file, int(number)


def pack_lines(places: Iterable[tuple[str, int]]) -> dict[str, str]:
    """For each file, the gaps between its lines, which take half the room of their numbers."""
    packed = {}
    for file, group in itertools.groupby(sorted(set(places)), key=lambda place: place[0]):
        lines = [0, *(line for _, line in group)]
        packed[file] = " ".join(str(b - a) for a, b in itertools.pairwise(lines))
    return packed


def pack_figures(figures: Mapping[str, float], digits: int) -> Figures:
    """The lines, grouped by their figure, of which so many digits are kept."""
    groups: dict[float, list[tuple[str, int]]] = {}
    for line, figure in figures.items():
        groups.setdefault(float(f"{figure:.{digits}g}"), []).append(place_of(line))
    return {f"{figure:g}": pack_lines(groups[figure]) for figure in sorted(groups)}


def unpack_figures(packed: Figures) -> dict[str, float]:
    return {line: float(figure) for figure, lines in packed.items() for line in unpack_lines(lines)}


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


def aimed_trial_file(results: Path, label: str, line: str, arm: str, number: int) -> Path:
    return results / label / _AIMED / quote(line.replace(":", ","), ",") / f"{arm}-{number}.json"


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
    if fields.pop("format") not in _READABLE_FORMATS:
        raise BenchmarkError(f"{file} has another format", "read it with the release that wrote it")
    return fields


Kind = TypeVar("Kind", Trial, AimedTrial)


def write_trial(file: Path, trial: Trial | AimedTrial) -> None:
    _write(file, dataclasses.asdict(trial))


def read_trial(file: Path, kind: type[Kind]) -> Kind:
    try:
        return kind(**_read(file))
    except TypeError as error:
        raise _damaged(file) from error


def read_trials(results: Path) -> list[Trial]:
    return [read_trial(file, Trial) for file in sorted(results.glob("*/*-[0-9]*.json"))]


def read_aimed_trials(results: Path) -> list[AimedTrial]:
    return [read_trial(file, AimedTrial) for file in sorted(results.glob(f"*/{_AIMED}/*/*.json"))]


def write_priors(results: Path, label: str, priors: Priors) -> None:
    places = sorted({place_of(line) for model in priors.values() for line in model})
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
