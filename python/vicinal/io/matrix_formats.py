"""Where each format of matrix keeps its ids, its notes and its measurements."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import chain, takewhile

import numpy as np
import polars as pl

from vicinal.errors import InputError
from vicinal.io.atomic import StrPath
from vicinal.io.numbers import NUMBER_LIKE, is_absent, parse_numbers
from vicinal.io.tables import MAX_CELLS, Table, read_table
from vicinal.io.text import is_text, open_text

_ID_HEADER = re.compile(
    r"unnamed: 0|index|name|symbol|y?orf|gene|protein|probe.*|entrez.*|(.*[\W_]|gene)?id(_ref)?",
    re.IGNORECASE,
)
_GCT = re.compile(r'"?#1\.[23]\b')
_GEO = re.compile(r'"?(\^[A-Z]+ =|!(Series|Sample|Database|dataset|series_matrix)_)')
_GEO_BEGIN = re.compile(r'"?!(series_matrix|dataset)_table_begin')
_GEO_END = r"^!(series_matrix|dataset)_table_end"
_PCL_ROWS = ("EWEIGHT", "EORDER", "AID")


@dataclass(frozen=True)
class Grid:
    """A table of nothing but data rows, and the role of its columns."""

    table: Table
    ids: str | None
    notes: list[str]
    measured: list[str]


def find_grid(path: StrPath, id_column: str | None, missing: Collection[str]) -> Grid:
    """Recognise the format from the first lines, and read the table."""
    grid = _special_grid(path) or _plain_grid(
        read_table(path, repeated_names=True), missing, id_column
    )
    if id_column is None or id_column == grid.ids:
        return grid
    grid.table.column(id_column)
    notes = [name for name in [grid.ids, *grid.notes] if name and name != id_column]
    return Grid(grid.table, id_column, notes, [m for m in grid.measured if m != id_column])


def _special_grid(path: StrPath) -> Grid | None:
    if not is_text(path):
        return None
    with open_text(path) as stream:
        lines = ((number, line) for number, line in enumerate(stream, 1) if line.strip())
        number, first = next(lines, (0, ""))
        if _GCT.match(first):
            return _gct_grid(path, *next(lines, (number, "")))
        if _GEO.match(first):
            for begin, line in chain([(number, first)], lines):
                if _GEO_BEGIN.match(line):
                    return _geo_grid(path, begin)
            raise InputError(
                "this GEO file has no table of all samples; use a series matrix or a GDS file", path
            )
    return None


def _gct_grid(path: StrPath, line: int, sizes: str) -> Grid:
    numbers = [int(size) for size in re.findall(r"\d{1,30}", sizes[:200])]
    if len(numbers) not in (2, 4):
        raise InputError("a GCT file gives its numbers of rows and columns here", path, line=line)
    rows, columns, row_notes, column_notes = [*numbers, 1, 0][:4]
    if rows * columns > MAX_CELLS:
        cause = f"{rows:,} rows of {columns:,} samples are beyond the limit of {MAX_CELLS:,} cells"
        raise InputError(cause, path, line=line)
    table = read_table(path, skip_lines=line, repeated_names=True)
    table = table.filter(np.arange(len(table)) >= column_notes)
    ids, *others = table.columns
    measured = _without_padding(table, others[row_notes:])
    if (len(table), len(measured)) != (rows, columns):
        raise InputError(
            f"the file announces {rows:,} rows of {columns:,} samples, and holds "
            f"{len(table):,} of {len(measured):,}",
            path,
            line=line,
        )
    return Grid(table, ids, others[:row_notes], measured)


def _geo_grid(path: StrPath, begin: int) -> Grid:
    table = read_table(path, separator="\t", skip_lines=begin, ragged=True, repeated_names=True)
    ids, *others = table.columns
    ends = table.text(ids).str.contains(_GEO_END).arg_true()
    if ends.is_empty():
        raise InputError("the table has no end mark; the file may have been cut short", path)
    if ends[0] == 0:
        raise InputError(
            "the table lists samples but no values; for sequencing studies GEO keeps the counts "
            "in a supplementary file",
            path,
        )
    notes = [name for name in others if name == "IDENTIFIER"]
    # A "full" SOFT file has further notes to the right of its samples.
    samples = [name for name in others if name.startswith("GSM")]
    measured = samples or [name for name in _without_padding(table, others) if name not in notes]
    return Grid(table.filter(np.arange(len(table)) < ends[0]), ids, notes, measured)


def _plain_grid(table: Table, missing: Collection[str], id_column: str | None) -> Grid:
    first, last = table.columns[0], table.columns[-1]
    if _is_pcl(table):
        return _pcl_grid(table, missing)
    _check_header(table)
    if id_column is not None:
        ids: str | None = id_column
    elif _is_id_header(table, first) or _mostly_text(table, first, missing):
        ids = first
    elif not table.from_text and (last in table.unnamed or _mostly_text(table, last, missing)):
        ids = last  # where pandas stores its index in Parquet
    elif _ID_HEADER.fullmatch(last) and _mostly_text(table, last, missing):
        ids = last
    elif _distinct_whole_numbers(table, first):
        raise table.error(
            "these distinct whole numbers could be ids or measurements; name it as the id column, "
            "or put a column of ids before it",
            column=first,
        )
    else:
        ids = None
    others = _without_padding(table, [name for name in table.columns if name != ids])
    if ids is None:
        return Grid(table, None, [], others)
    notes = list(takewhile(lambda name: _is_note(table, name, missing), others))
    return _with_last_notes(Grid(table, ids, notes, others[len(notes) :]), missing)


def _without_padding(table: Table, names: list[str]) -> list[str]:
    """Less the columns that are only a separator too many."""
    unnamed = set(table.unnamed)
    return [n for n in names if n not in unnamed or table.column(n).null_count() < len(table)]


def _with_last_notes(grid: Grid, missing: Collection[str]) -> Grid:
    """Columns without a single number, to the right of the measurements, are notes too."""
    last = takewhile(
        lambda name: _share_of_numbers(grid.table, name, missing) == 0, reversed(grid.measured)
    )
    end = len(grid.measured) - len(list(last))
    return Grid(grid.table, grid.ids, grid.notes + grid.measured[end:], grid.measured[:end])


def _is_pcl(table: Table) -> bool:
    marks = table.text(table.columns[0]).head(3).is_in(_PCL_ROWS)
    has_weights = "GWEIGHT" in map(str.upper, table.columns)
    return len(table.columns) > 2 and (has_weights or marks.any())


def _pcl_grid(table: Table, missing: Collection[str]) -> Grid:
    is_mark = table.text(table.columns[0]).is_in(_PCL_ROWS).fill_null(value=False).to_numpy()
    table = table.filter(~is_mark)
    columns = [name for name in table.columns if name.upper() not in ("GID", "GORDER")]
    if len(columns) < 2:
        raise table.error("the file holds no measurements")
    ids, *others = columns
    headings = [name.upper() for name in others]
    n_notes = headings.index("GWEIGHT") if "GWEIGHT" in headings else int(headings[0] == "NAME")
    measured = [name for name in others[n_notes:] if name.upper() != "GWEIGHT"]
    grid = Grid(table, ids, others[:n_notes], _without_padding(table, measured))
    return _with_last_notes(grid, missing)


def _check_header(table: Table) -> None:
    first, *others = table.columns
    names = pl.Series(others, dtype=pl.String).str.replace(r" \(\d+\)$", "")
    values = parse_numbers(names, decimal_comma=True)
    if _is_id_header(table, first) or values.is_empty() or values.null_count() > len(values) / 2:
        return
    # Times and doses make fair names, and they rise.
    if not values.drop_nulls().is_sorted() or values.n_unique() < len(values):
        raise table.error("the first row holds numbers; add a header that names the columns")


def _is_id_header(table: Table, name: str) -> bool:
    return name in table.unnamed or bool(_ID_HEADER.fullmatch(name))


def _share_of_numbers(table: Table, name: str, missing: Collection[str]) -> float:
    cells = table.text(name)
    cells = cells.filter(~is_absent(cells, missing))
    if cells.is_empty():
        return 1.0
    is_number = cells.cast(pl.Float64, strict=False).is_not_null() | cells.str.contains(NUMBER_LIKE)
    return int(is_number.sum()) / len(cells)


def _mostly_text(table: Table, name: str, missing: Collection[str]) -> bool:
    return _share_of_numbers(table, name, missing) < 0.5


def _is_note(table: Table, name: str, missing: Collection[str]) -> bool:
    return _is_id_header(table, name) or _share_of_numbers(table, name, missing) < 0.01


def _distinct_whole_numbers(table: Table, name: str) -> bool:
    """Whether the column could be numeric ids: it stands out from the measurements beside it."""

    def is_whole(column: str) -> bool:
        return table.text(column).str.contains(r"^\d+$").all()

    column = table.column(name)
    return (
        len(table) >= 20
        and is_whole(name)
        and column.n_unique() == len(table)
        and not any(map(is_whole, table.columns[1:6]))
    )
