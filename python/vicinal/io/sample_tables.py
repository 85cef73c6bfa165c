"""Tables with a row for each sample of a matrix: its batch, covariates and traits."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from vicinal.errors import InputError
from vicinal.expression import some_of
from vicinal.io.atomic import StrPath
from vicinal.io.numbers import NO_VALUE
from vicinal.io.tables import Table, read_table

_MANY_NUMBERS = 12
_GAPS = {*NO_VALUE} - {"none"}  # which is a treatment like any other


def read_sample_table(
    path: StrPath, samples: Sequence[str], missing: Collection[str] = ()
) -> dict[str, list[Any]]:
    """The columns, in the order of ``samples``. Rows of other samples are passed over."""
    table = read_table(path)
    if not len(table):
        raise table.error("this table of samples has no rows")
    is_numbered = list(samples) == [str(number + 1) for number in range(len(samples))]
    readings = [(name, spell) for spell in (str, _loosely) for name in table.columns]

    def count_found(name: str, spell: Any) -> int:
        return len({*map(spell, table.text(name).drop_nulls())} & {*map(spell, samples)})

    column, spell = max(readings, key=lambda reading: count_found(*reading))
    if is_numbered and len(table) == len(samples) > count_found(column, spell):
        return _checked_columns(table, missing)
    ids = [spell(cell or "") for cell in table.text(column)]
    rows, counts = {own: row for row, own in enumerate(ids)}, Counter(ids)
    if lacking := [sample for sample in samples if spell(sample) not in rows]:
        raise table.error(
            f"{len(lacking):,} of the matrix's {len(samples):,} samples have no row here: "
            f"{some_of(lacking)}",
            column=column,
        )
    for sample in samples:
        if counts[spell(sample)] > 1:
            raise table.error(f"{sample!r} has a row already", rows[spell(sample)], column)
    wanted = np.isin(np.arange(len(table)), order := [rows[spell(sample)] for sample in samples])
    own = table.filter(wanted)
    places = (np.cumsum(wanted) - 1)[order]
    columns = _checked_columns(replace(own, frame=own.frame.drop(column)), missing)
    return {name: [cells[place] for place in places] for name, cells in columns.items()}


def columns_of(table: Table, missing: Collection[str] = ()) -> dict[str, list[Any]]:
    """Each column that has values, as numbers or else as text, with ``None`` for a gap."""
    found: dict[str, list[Any]] = {}
    gaps = {*_GAPS, *(text.lower() for text in missing)}
    for name in table.columns:
        cells = [None if (cell or "").lower() in gaps else cell for cell in table.text(name)]
        with suppress(InputError):
            numbers = pl.Series(table.numbers(name, missing), nan_to_null=True)
            if numbers.null_count() == cells.count(None):
                is_whole = (numbers == numbers.round()).all() and (numbers.abs() < 1e15).all()
                cells = (numbers.cast(pl.Int64) if is_whole else numbers).to_list()
        if any(cell is not None for cell in cells):
            found[name] = cells
    return found


def _checked_columns(table: Table, missing: Collection[str]) -> dict[str, list[Any]]:
    """A slip among many different numbers is an error, and does not make them a category."""
    columns = columns_of(table, missing)
    for name in columns:
        cells = table.text(name).drop_nulls().unique()
        is_number = cells.str.contains(r"^[-+]?\d*[.,]?\d+$")
        if is_number.sum() > max(_MANY_NUMBERS, 0.8 * len(cells)):
            columns[name] = pl.Series(table.numbers(name, missing), nan_to_null=True).to_list()
    return columns


def _loosely(name: str) -> str:
    """R turns the column ``1-a`` into ``X1.a``, and leaves the cell alone."""
    return re.sub(r"[\W_]+", ".", re.sub(r"^X(?=\d)", "", name)).lower()
