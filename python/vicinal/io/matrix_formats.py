"""The formats of matrix that have more than a header: GCT, GEO, PCL and CDT, and Perseus."""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from vicinal.errors import InputError
from vicinal.io.atomic import StrPath
from vicinal.io.grids import (
    Choices,
    Grid,
    check_header,
    has_numbers_for_header,
    with_last_notes,
    without_padding,
)
from vicinal.io.matrix_layouts import NO_GENES, PERSEUS, PLAIN, MatrixLayout, layout_of, named
from vicinal.io.tables import MAX_CELLS, Table, read_measurements, read_table
from vicinal.io.text import is_text, open_text

_GCT = re.compile(r'"?#1\.[23]\b')
_GEO = re.compile(r'"?(\^[A-Z]+ =|!(Series|Sample|Database|dataset|series_matrix)_)')
_GEO_BEGIN = re.compile(r'"?!(series_matrix|dataset)_table_begin')
_GEO_END = r"^!(series_matrix|dataset)_table_end"
_PCL_ROWS = ("EWEIGHT", "EORDER", "AID")
_ONE_SAMPLE = (
    "these are the counts of one sample; join the samples in one table, with a column for each "
    "(from STAR, the column that suits the library's strand)"
)


def read_rows(path: StrPath, choices: Choices) -> Grid | tuple[Table, MatrixLayout]:
    """The rows of data: with their columns' roles where the format fixes them, else its layout."""
    as_text = [*choices.keep, *choices.drop, choices.id_column or ""]
    if grid := _special_grid(path, as_text):
        return grid
    table = read_measurements(path, as_text)
    if _is_pcl(table):
        return _pcl_grid(table, choices)
    if len(table) and str(table.column(table.columns[0])[0]).startswith("#!{"):
        return _perseus_table(table)
    if table.from_text and has_numbers_for_header(table) and _has_tallies(table):
        return _counts_without_header(read_measurements(path, as_text, header=False)), PLAIN
    check_header(table)
    if len(named(table.columns, "unstranded|stranded (first|second)")) == 3:
        raise table.error(_ONE_SAMPLE)
    return table, layout_of(table.columns)


def _special_grid(path: StrPath, as_text: Collection[str | int]) -> Grid | None:
    if not is_text(path):
        return None
    with open_text(path) as stream:
        lines = ((number, line) for number, line in enumerate(stream, 1) if line.strip())
        number, first = next(lines, (0, ""))
        if _GCT.match(first):
            return _gct_grid(path, *next(lines, (number, "")), as_text)
        if _GEO.match(first):
            for begin, line in chain([(number, first)], lines):
                if _GEO_BEGIN.match(line):
                    return _geo_grid(path, begin)
            raise InputError(
                "this GEO file has no table of all samples; use a series matrix or a GDS file", path
            )
    return None


def _gct_grid(path: StrPath, line: int, sizes: str, as_text: Collection[str | int]) -> Grid:
    numbers = [int(size) for size in re.findall(r"\d{1,30}", sizes[:200])]
    if len(numbers) not in (2, 4):
        raise InputError("a GCT file gives its numbers of rows and columns here", path, line=line)
    rows, columns, row_notes, column_notes = [*numbers, 1, 0][:4]
    if rows * columns > MAX_CELLS:
        cause = f"{rows:,} rows of {columns:,} samples are beyond the limit of {MAX_CELLS:,} cells"
        raise InputError(cause, path, line=line)
    table = read_measurements(path, as_text, skip_lines=line)
    table = table.filter(np.arange(len(table)) >= column_notes)
    ids, *others = table.columns
    measured = without_padding(table, others[row_notes:])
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
    measured = samples or [name for name in without_padding(table, others) if name not in notes]
    return Grid(table.filter(np.arange(len(table)) < ends[0]), ids, notes, measured)


def _is_pcl(table: Table) -> bool:
    marks = table.text(table.columns[0]).head(20).is_in(_PCL_ROWS)
    has_weights = "GWEIGHT" in map(str.upper, table.columns)
    return len(table.columns) > 2 and (has_weights or marks.any())


def _pcl_grid(table: Table, choices: Choices) -> Grid:
    marks = table.text(table.columns[0]).fill_null("")
    # Every row down to the weights describes the samples.
    n_above = max((marks == "EWEIGHT").arg_true().head(1) + 1, default=0)
    table = table.filter(~marks.is_in(_PCL_ROWS).to_numpy() & (np.arange(len(table)) >= n_above))
    columns = [name for name in table.columns if name.upper() not in ("GID", "GORDER")]
    if len(columns) < 2:
        raise table.error("the file holds no measurements")
    ids, *others = columns
    headings = [name.upper() for name in others]
    n_notes = headings.index("GWEIGHT") if "GWEIGHT" in headings else int(headings[0] == "NAME")
    measured = [name for name in others[n_notes:] if name.upper() != "GWEIGHT"]
    grid = Grid(table, ids, others[:n_notes], without_padding(table, measured))
    return with_last_notes(grid, choices.missing)


def _perseus_table(table: Table) -> tuple[Table, MatrixLayout]:
    """Rows under the header, each marked ``#!{...}``, give the columns' types and groups."""
    marks = table.text(table.columns[0]).fill_null("")
    layout = PERSEUS
    for row in marks.str.starts_with("#!{Type}").arg_true().head(1):
        by_type: dict[str, list[str]] = {"E": [], "T": []}
        for name, cell in zip(table.columns, table.frame.row(row), strict=True):
            pattern = re.escape(name).replace("\\ ", r"\s")
            by_type.setdefault(str(cell).removeprefix("#!{Type}"), []).append(pattern)
        ids, quantity = [*PERSEUS.ids, *by_type["T"]], "|".join(by_type["E"])
        layout = replace(PERSEUS, ids=ids, quantities=[quantity])
    return table.filter(~marks.str.starts_with("#!{").to_numpy()), layout


def _has_tallies(table: Table) -> bool:
    ids = pl.concat([pl.Series(table.columns[:1]), table.text(table.columns[0])])
    return ids.str.contains(f"^(?:{NO_GENES['tallies']})").any()


def _counts_without_header(table: Table) -> Table:
    """HTSeq and STAR write none. STAR's three columns count one sample in three ways."""
    ids, *samples = without_padding(table, table.columns)
    if len(samples) == 1 or (len(samples) == 3 and table.text(ids)[0] == "N_unmapped"):
        raise table.error(_ONE_SAMPLE)
    frame = table.frame.select(ids, *samples)
    frame.columns = ["gene", *(f"sample {number + 1}" for number in range(len(samples)))]
    return replace(table, frame=frame, unnamed=())
