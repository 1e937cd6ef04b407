"""A subject's list of the lines that are known to crash."""

import re
from collections.abc import Iterable
from pathlib import Path

from .errors import BenchmarkError
from .results import place_of


def is_line(name: str) -> bool:
    """Some crashes have no line, as stack exhaustion has none."""
    return re.fullmatch(r".+:[1-9][0-9]{0,8}", name) is not None


def read_known(file: Path) -> list[str]:
    try:
        rows = file.read_text(encoding="utf-8-sig").splitlines() if file.exists() else []
    except UnicodeError as error:
        raise BenchmarkError(f"{file} is not UTF-8", "save it as UTF-8") from error
    lines = {number: row.strip() for number, row in enumerate(rows, 1) if row.strip()}
    for number, line in lines.items():
        if not is_line(line):
            raise BenchmarkError(f"{file}:{number} is not FILE:LINE", "write it like src/a.c:12")
    return sorted(set(lines.values()), key=place_of)


def add_known(file: Path, crash_lines: Iterable[str]) -> int:
    """Says how many were new."""
    earlier = read_known(file)
    lines = sorted({*earlier, *filter(is_line, crash_lines)}, key=place_of)
    if lines != earlier:
        file.write_text("".join(f"{line}\n" for line in lines))
    return len(lines) - len(earlier)
