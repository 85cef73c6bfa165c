"""How a delimited file is laid out, judged from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from vicinal.errors import InputError
from vicinal.io.atomic import StrPath

_NO_SEPARATOR = "\x1f"


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoted: bool

    def reader(self, lines: Iterable[str], *, strict: bool = False) -> Iterator[list[str]]:
        if self.separator == " ":
            lines = (line.strip(" \t\n").replace("\t", " ") for line in lines)
        return csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=strict,
        )

    def cells(self, line: str) -> list[str]:
        return [cell.strip() for cell in next(self.reader([line]), [])]


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    names: list[str]
    """One for each column; empty where the header gives none."""
    lines_before_data: int


def find_layout(
    head: Sequence[str], path: StrPath, *, header: bool, separator: str | None, quoted: bool
) -> Layout:
    """Find the separator, and the header beneath any title, comments and blank lines."""
    content = [line for line in head if line.strip() and not line.startswith("#")]
    if not content and not (header and any(line.strip() for line in head)):
        raise InputError("the file holds no table", path)
    content = content or [line for line in head if line.strip()][-1:]
    if separator is None and (declared := re.fullmatch(r'"?sep=(.)"?\n', head[0])):
        separator = declared[1]
    dialect = Dialect(separator or _find_separator(content, quoted), quoted)
    rows = [cells for cells in map(dialect.cells, content) if any(cells)]
    if not rows:
        raise InputError("the file holds no table", path)
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda width: (widths[width], width))
    if not header:
        first = head.index(content[0])
        return Layout(dialect, [""] * max(widths), first)

    for number, line in enumerate(head):
        cells = dialect.cells(line.removeprefix("#"))
        if line.startswith("#"):
            is_last_comment = not any(later.startswith("#") for later in head[number + 1 :][:1])
            if not (is_last_comment and sum(map(bool, cells)) == width > 1):
                continue
        elif _is_title(cells, width):
            continue
        body = [row for row in map(dialect.cells, head[number + 1 :]) if len(row) == width]
        if len(cells) == width - 1 and any(row[-1] for row in body):
            cells = ["", *cells]  # R leaves the column of row names out of the header
        return Layout(dialect, cells, number + 1)
    raise InputError("no line reads as a header that names the columns", path)


def _find_separator(lines: Sequence[str], quoted: bool) -> str:
    def lines_split_by(separator: str) -> int:
        dialect = Dialect(separator, quoted)
        return sum(separator in line and len(dialect.cells(line)) > 1 for line in lines)

    # Cells often hold commas, bars and spaces, and seldom tabs.
    for candidates in ("\t", ";,", "|", " "):
        best = max(candidates, key=lines_split_by)
        if 2 * lines_split_by(best) > len(lines):
            return best
    return _NO_SEPARATOR


def _is_title(cells: Sequence[str], width: int) -> bool:
    filled = sum(map(bool, cells))
    return filled == 0 or 2 * filled < width or (filled == 1 and width == 2 and bool(cells[0]))
