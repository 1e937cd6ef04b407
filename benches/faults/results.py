"""The files of a results folder: one for each trial."""

import dataclasses
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from .errors import BenchmarkError

_FORMAT = 3
# Earlier ones lack some of the fields that have a default, and have some that are not read.
_READABLE_FORMATS = (1, 2, _FORMAT)
_AIMED = "aimed"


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
    edges: int
    executions_per_second: float
    counters: dict[str, float]
    commit: str | None = None
    value_flow: str | None = None
    instances: int = 1
    crash_functions: dict[str, float] | None = None
    known_faults: list[str] = field(default_factory=list)
    kin: dict[str, list[str]] | None = None
    """See `causes.Kin`."""
    edge_times: list[list[float]] | None = None
    """Seconds and counts, from the seeds' count on."""
    grown: int | None = None
    """The seconds for which its corpus had been grown."""
    easy_faults: list[str] = field(default_factory=list)
    """Those that were found meanwhile."""

    @property
    def worker_share(self) -> float | None:
        """Of the executions."""
        runs = self.counters.get("executions")
        return self.counters.get("worker_executions", 0) / runs if runs else None

    @property
    def label(self) -> str:
        return subject_label(self.subject, self.planting_seed, self.grown)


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
    triggered: float | None
    """The second, or None if it never was."""
    executions: int
    """The plugin's estimate of those that reached the line."""
    grown: int | None = None

    @property
    def label(self) -> str:
        return subject_label(self.subject, self.planting_seed, self.grown)


def place_of(line: str) -> tuple[str, int]:
    file, _, number = line.rpartition(":")
    return file, int(number)


def subject_label(name: str, planting_seed: int | None, grown: int | None = None) -> str:
    planted = "" if planting_seed is None else f"-seed{planting_seed}"
    return name + planted + f"-grown{grown}" * bool(grown)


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
    names = {each.name for each in dataclasses.fields(kind)}
    try:
        return kind(**{name: value for name, value in _read(file).items() if name in names})
    except TypeError as error:
        raise _damaged(file) from error


def read_trials(results: Path) -> list[Trial]:
    return [read_trial(file, Trial) for file in sorted(results.glob("*/*-[0-9]*.json"))]


def read_aimed_trials(results: Path) -> list[AimedTrial]:
    return [read_trial(file, AimedTrial) for file in sorted(results.glob(f"*/{_AIMED}/*/*.json"))]
