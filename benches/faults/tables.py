"""Markdown's tables, and the cells that several pages have."""

import re
from collections.abc import Iterable, Sequence

from .stats import Ratio

NONE = "-"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def escaped(cell: str) -> str:
        return cell.replace("|", r"\|")

    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(escaped, cells))} |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])


def code(text: str) -> str:
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence, gap = "`" * (longest + 1), " " * bool(longest)
    return f"{fence}{gap}{text}{gap}{fence}"


def number(value: float | None, form: str = ".2f") -> str:
    return NONE if value is None else format(value, form)


def ratio_cell(ratio: Ratio | None) -> str:
    if ratio is None:
        return NONE
    interval = " ({:.2f} to {:.2f})".format(*ratio.interval) if ratio.interval else ""
    return f"{ratio.ratio:.2f}{interval}"
