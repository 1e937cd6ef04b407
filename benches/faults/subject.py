"""Reads a subject's folder: subject.toml, the harness and the seeds."""

import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from .cache import PACKAGE, files_below
from .errors import BenchmarkError

Value = TypeVar("Value")

BUNDLED = PACKAGE / "subjects"
KNOWN_FAULTS = "known-faults"
# The keys that each kind of source needs beside its own.
_SOURCE_KINDS = {
    "crate": ("version", "sha256"),
    "pypi": ("version", "sha256"),
    "debian": ("sha256",),
    "project": (),
    "folder": (),
}
_TYPE_NAMES = {str: "text in quotes", bool: "true or false", list: "a list", dict: "a table"}


@dataclass(frozen=True)
class Source:
    kind: str
    name: str
    version: str
    sha256: str
    subfolder: str


@dataclass(frozen=True)
class Subject:
    folder: Path
    source: Source
    build: str
    program: str
    arguments: tuple[str, ...]
    persistent: bool
    planted: bool
    tuning: bool

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def seed_folder(self) -> Path:
        return self.folder / "seeds"

    @property
    def seeds(self) -> list[Path]:
        return files_below(self.seed_folder)

    def known_faults_file(self, planting_seed: int | None) -> Path:
        planting = "" if planting_seed is None else f"-seed{planting_seed}"
        return self.folder / f"{KNOWN_FAULTS}{planting}.txt"

    def arguments_for(self, input_file: Path | str) -> list[str]:
        """For one run outside afl-fuzz. The input must also be on stdin."""
        arguments = [argument.replace("@@", str(input_file)) for argument in self.arguments]
        return [*arguments, str(input_file)] if self.persistent else arguments


SETS: dict[str, Callable[[Subject], bool]] = {
    "all": lambda _: True,
    "real": lambda subject: not subject.planted,
    "reporting": lambda subject: not subject.planted and not subject.tuning,
    "tuning": lambda subject: not subject.planted and subject.tuning,
    "planted": lambda subject: subject.planted,
}


@dataclass(frozen=True)
class _Table:
    file: Path
    values: dict[str, Any]
    prefix: str = ""

    def refuse(self, cause: str, fix: str) -> NoReturn:
        raise BenchmarkError(f"{self.file}: {cause}", fix)

    def allow_only(self, *keys: str) -> None:
        for key in self.values:
            if key not in keys:
                self.refuse(f"unknown key {self.prefix}{key}", f"use only {', '.join(keys)}")

    def get(self, key: str, kind: type[Value], default: Value | None = None) -> Value:
        value = self.values.get(key, default)
        if value is None:
            self.refuse(f"{self.prefix}{key} is missing", f"add it, as {_TYPE_NAMES[kind]}")
        if not isinstance(value, kind):
            self.refuse(f"{self.prefix}{key} is {value!r}", f"make it {_TYPE_NAMES[kind]}")
        return value


def _read_table(file: Path) -> _Table:
    try:
        return _Table(file, tomllib.loads(file.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise BenchmarkError(
            f"cannot read {file}: {error.strerror}",
            f"name a folder that has a subject.toml, or one of {', '.join(bundled_names())}",
        ) from error
    except UnicodeError as error:
        raise BenchmarkError(f"{file} is not UTF-8", "save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise BenchmarkError(
            f"{file} is not TOML: {error}", "correct that; benches/README.md has an example"
        ) from error


def _read_source(table: _Table) -> Source:
    kinds = [kind for kind in _SOURCE_KINDS if kind in table.values]
    if len(kinds) != 1:
        table.refuse(
            f"[source] names {len(kinds)} origins", f"give one of {', '.join(_SOURCE_KINDS)}"
        )
    kind = kinds[0]
    table.allow_only(kind, *_SOURCE_KINDS[kind], "subfolder")
    pins = {key: table.get(key, str) for key in _SOURCE_KINDS[kind]}
    if "sha256" in pins and not re.fullmatch("[0-9a-fA-F]{64}", pins["sha256"]):
        table.refuse("source.sha256 is not 64 hex digits", "give the archive's sha256sum")
    name = table.get(kind, str)
    if kind == "folder" and not (table.file.parent / name).is_dir():
        table.refuse(f"there is no folder {name}", "give a path from the subject's folder")
    return Source(
        kind,
        name,
        pins.get("version", ""),
        pins.get("sha256", "").lower(),
        table.get("subfolder", str, "."),
    )


def bundled_names() -> list[str]:
    return sorted(file.parent.name for file in BUNDLED.glob("*/subject.toml"))


def read_subject(name_or_folder: str) -> Subject:
    bundled = name_or_folder in bundled_names()
    folder = (BUNDLED / name_or_folder if bundled else Path(name_or_folder)).resolve()
    table = _read_table(folder / "subject.toml")
    table.allow_only("source", "build", "command", "persistent", "planted", "tuning")
    command = table.get("command", list)
    if not command or not all(isinstance(word, str) for word in command):
        table.refuse(f"command is {command!r}", 'write it like ["program", "@@"]')
    subject = Subject(
        folder=folder,
        source=_read_source(_Table(table.file, table.get("source", dict), "source.")),
        build=table.get("build", str),
        program=command[0],
        arguments=tuple(command[1:]),
        persistent=table.get("persistent", bool, False),
        planted=table.get("planted", bool, True),
        tuning=table.get("tuning", bool, False),
    )
    if subject.persistent and subject.arguments:
        table.refuse("a persistent harness takes no arguments", "leave only the program in command")
    if not subject.seeds:
        raise BenchmarkError(f"{subject.seed_folder} has no seeds", "put a few valid inputs there")
    return subject


def read_subjects(name: str) -> list[Subject]:
    """`name` may also be that of a set. A folder of such a name is still read as a folder."""
    if name in SETS and not Path(name, "subject.toml").exists():
        return list(filter(SETS[name], map(read_subject, bundled_names())))
    return [read_subject(name)]
