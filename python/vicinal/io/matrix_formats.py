"""Where each format of matrix keeps its ids, its notes and its measurements."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import chain, takewhile

import numpy as np
import polars as pl

from vicinal.errors import InputError
from vicinal.io.atomic import StrPath
from vicinal.io.numbers import is_absent, parse_numbers
from vicinal.io.tables import PARQUET_SUFFIXES, Table, read_table
from vicinal.io.text import format_suffix, open_text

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
    if format_suffix(path) in (*PARQUET_SUFFIXES, ".xls", ".xlsx", ".ods"):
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
    numbers = [int(size) for size in re.findall(r"\d{1,12}", sizes)]
    if len(numbers) not in (2, 4):
        raise InputError("a GCT file gives its numbers of rows and columns here", path, line=line)
    rows, columns, row_notes, column_notes = [*numbers, 1, 0][:4]
    table = read_table(path, skip_lines=line, repeated_names=True)
    table = _keep_rows(table, np.arange(len(table)) >= column_notes)
    ids, *others = table.columns
    measured = others[row_notes:]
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
    measured = samples or [name for name in others if name not in notes]
    return Grid(_keep_rows(table, np.arange(len(table)) < ends[0]), ids, notes, measured)


def _plain_grid(table: Table, missing: Collection[str], id_column: str | None) -> Grid:
    first, last = table.columns[0], table.columns[-1]
    if _is_pcl(table):
        return _pcl_grid(table)
    _check_header(table)
    if id_column is not None:
        ids: str | None = id_column
    elif _is_id_header(table, first) or _mostly_text(table, first, missing):
        ids = first
    elif table.lines is None and (last in table.unnamed or _mostly_text(table, last, missing)):
        ids = last  # where pandas stores its index in Parquet
    elif _distinct_whole_numbers(table, first):
        raise table.error(
            "these distinct whole numbers could be ids or measurements; name it as the id column, "
            "or put a column of ids before it",
            column=first,
        )
    else:
        ids = None
    others = [
        name
        for name in table.columns
        if name != ids and not (name in table.unnamed and table.column(name).is_null().all())
    ]
    notes = list(takewhile(lambda name: _is_note(table, name, missing), others)) if ids else []
    return Grid(table, ids, notes, others[len(notes) :])


def _is_pcl(table: Table) -> bool:
    marks = table.text(table.columns[0]).head(3).is_in(_PCL_ROWS)
    return len(table.columns) > 2 and ("GWEIGHT" in table.columns[:5] or marks.any())


def _pcl_grid(table: Table) -> Grid:
    columns = [name for name in table.columns if name not in ("GID", "GORDER")]
    is_mark = table.text(table.columns[0]).is_in(_PCL_ROWS).fill_null(value=False).to_numpy()
    weight = columns.index("GWEIGHT") if "GWEIGHT" in columns else 1 + (columns[1] == "NAME")
    measured = [name for name in columns[weight:] if name != "GWEIGHT"]
    return Grid(_keep_rows(table, ~is_mark), columns[0], columns[1:weight], measured)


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
    return 1 - cells.str.replace(",", ".").cast(pl.Float64, strict=False).null_count() / len(cells)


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


def _keep_rows(table: Table, wanted: np.ndarray) -> Table:
    lines = None if table.lines is None else table.lines[wanted]
    return replace(table, frame=table.frame.filter(wanted), lines=lines)
