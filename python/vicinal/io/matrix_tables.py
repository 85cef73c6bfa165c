"""From the rows of a table to a matrix: what is set aside, what is refused, and what is left."""

import shlex
from collections.abc import Collection
from dataclasses import replace
from itertools import takewhile

import numpy as np
import polars as pl

from vicinal.arrays import Floats
from vicinal.errors import InputError
from vicinal.expression import NOT_SELECTED, Expression
from vicinal.io import strays
from vicinal.io.grids import (
    Choices,
    Grid,
    cells_of,
    is_id_header,
    is_words,
    with_last_notes,
    without_padding,
)
from vicinal.io.long_tables import long_grid, widened
from vicinal.io.matrix_ids import are_row_numbers, find_ids, orientation
from vicinal.io.matrix_layouts import PLAIN, MatrixLayout, first_named, in_natural_order, named
from vicinal.io.numbers import is_absent
from vicinal.io.selection import column_name, listed, matching_columns, selected_rows
from vicinal.io.tables import Table

_TOTAL = r"(?i)^((grand )?totals?|sum|mean|average):?$"
_MOST_NAMED = 8


def matrix_of(rows: Grid | tuple[Table, MatrixLayout], choices: Choices) -> Expression:
    """With its genes in rows, whichever way round the table is."""
    if not len(rows.table if isinstance(rows, Grid) else rows[0]):
        raise InputError("the file holds no measurements")
    if isinstance(rows, Grid):
        grid = _as_chosen(rows, choices)
    else:
        choices = replace(choices, missing=[*choices.missing, *rows[1].missing])
        grid = _find_grid(*rows, choices)
    genes_in = orientation(grid, choices)
    grid, set_aside = _selected(grid, choices)
    grid, values = _measurements(grid, choices, genes_in)
    if grid.layout.is_unordered:
        places = {name: place for place, name in enumerate(grid.measured)}
        grid = replace(grid, measured=in_natural_order(grid.measured))
        values = values.take([places[name] for name in grid.measured], axis=1)

    table = grid.table
    ids = _ids(grid, choices, genes_in)
    descriptions = None
    if grid.notes:
        notes = pl.concat_str(
            [table.text(name) for name in grid.notes], separator=" ", ignore_nulls=True
        )
        descriptions = pl.select(notes.str.replace_all(r"\s+", " ")).to_series().to_list()
    used = {grid.ids, *grid.notes, *grid.measured, *grid.factors, *table.unnamed}
    matrix = Expression(
        values,
        ids,
        grid.measured,
        descriptions,
        layout=grid.layout.name,
        set_aside=set_aside,
        unused_columns=tuple(name for name in table.columns if name not in used),
    )
    if grid.factors and len(table):
        matrix = widened(matrix, grid)
    return matrix.turned() if genes_in == "columns" else matrix


def _find_grid(table: Table, layout: MatrixLayout, choices: Choices) -> Grid:
    """By what the layout says of the columns, and beyond that by what they hold."""
    picked = without_padding(table, choices.picked(table.columns))
    exact = set(listed(choices.columns))
    others = set(named(table.columns, layout.others)) - exact
    # A column that is ignored names no rows either.
    ignored = matching_columns(table.columns, choices.ignore)
    names = without_padding(table, [name for name in table.columns if name not in ignored])
    if len(names) > 1 and are_row_numbers(table, names[0], names[1], choices):
        others.add(names.pop(0))
    if choices.id_column is not None:
        ids: str | None = table.find(choices.id_column)
    else:
        ids = first_named(names, layout.ids) or find_ids(table, names, others, choices)
    symbols = first_named(names, layout.symbols)
    notes = [symbols] if symbols and symbols != ids else []
    rest = [name for name in picked if name not in {ids, *notes} and name not in others]
    if ids is None:
        return Grid(table, None, [], rest, is_guessed=not choices.names_columns)

    run = first_named(names, layout.runs)
    for quantity in layout.quantities:
        if (found := named(rest, quantity)) and _has_values(table, found, choices.missing):
            grid = Grid(table, ids, notes, found, layout, [run] if run else [])
            return with_last_notes(grid, choices.missing)
    if run:
        return Grid(table, ids, notes, [name for name in rest if name != run], layout, [run], True)
    if long := long_grid(Grid(table, ids, notes, rest, layout), names, choices):
        return long
    factors = named(names, layout.replicates)[:1]
    rest = [name for name in rest if name not in factors]
    if choices.names_columns and not layout.symbols:
        left_out = set(names) - {ids, *rest, *others, *factors}
        beside = (name for name in names[:20] if name in left_out)
        notes += [name for name in beside if is_words(table, name, choices.missing)]
    grid = Grid(table, ids, notes, rest, layout, factors, not choices.names_columns)
    return with_last_notes(_with_first_notes(grid, choices.missing), choices.missing)


def _with_first_notes(grid: Grid, missing: Collection[str]) -> Grid:
    def is_note(name: str) -> bool:
        return is_id_header(grid.table, name) or is_words(grid.table, name, missing)

    notes = list(takewhile(is_note, grid.measured))
    return replace(grid, notes=grid.notes + notes, measured=grid.measured[len(notes) :])


def _has_values(table: Table, names: list[str], missing: Collection[str]) -> bool:
    """A program that was not asked for a quantity may still write its columns, full of zeros."""
    cells = (table.text(name) for name in names)
    return any((own.str.contains("[1-9]") & ~is_absent(own, missing)).any() for own in cells)


def _as_chosen(grid: Grid, choices: Choices) -> Grid:
    """A format's own roles, with the caller's choice of ids and samples."""
    picked = set(choices.picked(grid.table.columns))
    ids = grid.ids if choices.id_column is None else grid.table.find(choices.id_column)
    notes = [name for name in [grid.ids, *grid.notes] if name and name != ids]
    measured = [name for name in grid.measured if name in picked and name != ids]
    return Grid(grid.table, ids, notes, measured)


def _selected(grid: Grid, choices: Choices) -> tuple[Grid, dict[str, int]]:
    """Less the rows that the caller or the program marked, each counted under its first reason."""
    table = grid.table
    wanted = selected_rows(table, choices.keep, choices.drop)
    set_aside = {NOT_SELECTED: int((~wanted).sum())}
    for reason, column, cell in grid.layout.flags:
        for name in named(table.columns, column)[:1]:
            is_marked = table.text(name).fill_null("").str.contains(cell).to_numpy()
            set_aside[reason] = int((wanted & is_marked).sum())
            wanted &= ~is_marked
    return replace(grid, table=table.filter(wanted)), set_aside


def _measurements(grid: Grid, choices: Choices, genes_in: str) -> tuple[Grid, Floats]:
    """The values, unless a column among them is no measurement."""
    table, found = grid.table, {}
    # In a table of genes by genes, every column is what every row is.
    is_square = len(table) == len(grid.measured) and grid.ids is not None
    if grid.is_guessed and not (is_square and cells_of(table, grid.ids or "") == grid.measured):
        by_heading = strays.by_heading(grid.measured, are_genes=genes_in == "columns")
        found = dict.fromkeys(by_heading, "by its heading")
    names = [name for name in grid.measured if name not in found]
    try:
        values = table.matrix(names, choices.missing)
    except InputError:
        if not (words := [name for name in names if is_words(table, name, choices.missing)]):
            raise
        found |= dict.fromkeys(words, "holds text")
        names = [name for name in names if name not in found]
        values = table.matrix(names, choices.missing)
    if grid.is_guessed and genes_in == "rows" and not is_square:
        found |= strays.by_values(values, names)
    # Whoever selects rows by such a column knows what it is.
    known = {column_name(table, column) for column in [*choices.keep, *choices.drop]}
    if refused := {name: found[name] for name in grid.measured if name in found.keys() - known}:
        raise table.error(_why_refused(refused, "gene" if genes_in == "columns" else "sample"))
    if not (is_measured := np.array([name not in found for name in names])).all():
        values = values[:, is_measured]
    return replace(grid, measured=[name for name in names if name not in found]), values


def _why_refused(columns: dict[str, str], kind: str) -> str:
    some = dict(list(columns.items())[:_MOST_NAMED])
    reasons = ", ".join(f"{name!r} ({why})" for name, why in some.items())
    more = f" and {len(columns) - len(some):,} more" * (len(columns) > len(some))
    subject = f"this column is no {kind}" if len(columns) == 1 else f"these columns are no {kind}s"
    options = " ".join(f"--ignore {shlex.quote(name)}" for name in some)
    return (
        f"{subject}: {reasons}{more}; add {options}, or name the {kind}s with --columns PATTERN, "
        "where * is any text (`ignore` and `columns` in a study)"
    )


def _ids(grid: Grid, choices: Choices, genes_in: str) -> list[str]:
    table = grid.table
    if grid.ids is None:
        return [str(row + 1) for row in range(len(table))]
    ids = table.text(grid.ids)
    if table.column(grid.ids).dtype.is_float():
        ids = ids.str.strip_suffix(".0")
    # Many genes lack a symbol. A single blank is more likely a row of totals, or a slip.
    may_lack_ids = ids.null_count() > 1 or grid.layout is not PLAIN or choices.id_column
    if ids.has_nulls() and not (may_lack_ids and genes_in == "rows"):
        raise table.error("this row has no id", ids.is_null().arg_true()[0], grid.ids)
    for row in ids.str.contains(_TOTAL).arg_true().head(1):
        cause = f"the row {ids[row]!r} sums up the others; remove it, or leave it out with --drop"
        raise table.error(cause, row)
    return ids.fill_null("").to_list()
