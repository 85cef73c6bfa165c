"""How a delimited file is laid out, judged from its first lines."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec, module_from_spec
from typing import Any

from vicinal.errors import InputError
from vicinal.io.atomic import StrPath
from vicinal.io.numbers import NO_VALUE, NUMBER_LIKE
from vicinal.io.text import MAX_LINE_BYTES

MAX_COLUMNS = 500_000
_NO_SEPARATOR = "\x1f"
_BLANK = ("", "-", *NO_VALUE)

# A list of members or of references can pass csv's limit of 131,072 characters a cell. That limit
# holds for the whole process, so it is raised in an instance of the module that nobody else has.
_spec: Any = find_spec("_csv")
csv: Any = module_from_spec(_spec)
_spec.loader.exec_module(csv)
csv.field_size_limit(MAX_LINE_BYTES)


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
        return list(map(str.strip, next(self.reader([line]), [])))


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
    for mark in "\t,;":  # before the lines are cut, which takes far longer
        _check_width(1 + min(line.count(mark) for line in content[-2:]), path)
    if separator is None and (declared := re.fullmatch(r'"?sep=(.)"?\n', head[0])):
        separator = declared[1]
    dialect = Dialect(separator or _find_separator(content, quoted), quoted)
    rows = [cells for cells in map(dialect.cells, content) if any(cells)]
    if not rows:
        raise InputError("the file holds no table", path)
    widths = Counter(map(len, rows))
    _check_width(max(widths), path)
    if not header:
        return Layout(dialect, [""] * max(widths), head.index(content[0]))
    width = max(widths, key=lambda width: (widths[width], width))
    body = [row for row in rows if len(row) == width]
    has_last_cells = any(row[-1] for row in body)

    for number, line in enumerate(head):
        is_comment = line.startswith("#")
        if is_comment and any(later.startswith("#") for later in head[number + 1 : number + 2]):
            continue
        cells = dialect.cells(line.removeprefix("#"))
        filled = sum(map(bool, cells))
        if is_comment:
            if filled < 2 or filled not in (width, width - (not has_last_cells)):
                continue
        elif _is_title(cells, width):
            continue
        below = (dialect.cells(later) for later in head[number + 1 : number + 9] if later.strip())
        if (is_comment or not all(cells[1:-1])) and _begins_with_header(below, width):
            continue  # a remark, or headings over groups of columns
        if len(cells) == width - 1 and has_last_cells:
            cells = ["", *cells]  # R leaves the column of row names out of the header
        return Layout(dialect, cells, number + 1)
    raise InputError("no line reads as a header that names the columns", path)


def _check_width(width: int, path: StrPath) -> None:
    if width > MAX_COLUMNS:
        raise InputError(f"this has {width:,} columns; the limit is {MAX_COLUMNS:,}", path)


def _begins_with_header(rows: Iterator[list[str]], width: int) -> bool:
    """Whether a row of nothing but words stands over a row with a number."""
    first, second = next(rows, []), next(rows, [])
    return (
        len(first) == width
        and not any(re.match(NUMBER_LIKE, cell) or cell.lower() in _BLANK for cell in first)
        and any(re.match(NUMBER_LIKE, cell) for cell in second)
    )


def _find_separator(lines: Sequence[str], quoted: bool) -> str:
    def lines_split_by(separator: str) -> int:
        dialect = Dialect(separator, quoted)
        rows = (next(dialect.reader([line]), []) for line in lines if separator in line)
        return sum(len(row) > 1 for row in rows)

    # Cells often hold commas, bars and spaces, and seldom tabs.
    for candidates in ("\t", ";,", "|", " "):
        counts = {separator: lines_split_by(separator) for separator in candidates}
        best = max(counts, key=counts.__getitem__)
        if 2 * counts[best] > len(lines):
            return best
    return _NO_SEPARATOR


def _is_title(cells: Sequence[str], width: int) -> bool:
    filled = sum(map(bool, cells))
    return filled == 0 or 2 * filled < width or (filled == 1 and width == 2 and bool(cells[0]))
