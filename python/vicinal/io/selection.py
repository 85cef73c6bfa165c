"""Choosing the rows and columns of a table, by the same patterns everywhere."""

import re
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches

import numpy as np
import polars as pl

from vicinal.arrays import Mask
from vicinal.errors import InputError
from vicinal.io.tables import Table

type Texts = str | int | Sequence[str | int]
"""One pattern or several. ``*`` is any run of characters, and case does not count."""
type RowPatterns = Mapping[str, Texts] | Mapping[str | int, Texts]
"""From a column, by name or by number from 1, to the cells that select a row."""


def listed(texts: Texts) -> list[str | int]:
    return [texts] if isinstance(texts, str | int) else list(texts)


def is_column_number(column: str | int) -> bool:
    return isinstance(column, int) or (column.isdecimal() and len(column) < 10)


def column_name(table: Table, column: str | int) -> str:
    """The name of a column that was given by name or by number."""
    if column in table.columns or not is_column_number(column):
        return table.find(str(column))
    if not 1 <= int(column) <= len(table.columns):
        raise table.error(f"there is no column {column}; they count from 1 to {len(table.columns)}")
    return table.columns[int(column) - 1]


def selected_rows(table: Table, keep: RowPatterns, drop: RowPatterns) -> Mask:
    """The rows that match every column of ``keep``, and none of ``drop``."""
    wanted = np.ones(len(table), dtype=bool)
    for column, texts in keep.items():
        wanted &= _matches(table.text(column_name(table, column)), texts)
    for column, texts in drop.items():
        wanted &= ~_matches(table.text(column_name(table, column)), texts)
    return wanted


def matching_columns(names: Sequence[str], patterns: Texts) -> set[str]:
    """The names that match a pattern, or stand at a number from 1. Each must find one."""
    found: set[str] = set()
    cells = pl.Series(names, dtype=pl.String)
    for pattern in listed(patterns):
        if pattern in names:  # which may differ from another in case alone
            own: Collection[str] = [str(pattern)]
        elif is_column_number(pattern) and 1 <= int(pattern) <= len(names):
            own = [names[int(pattern) - 1]]
        elif not (own := cells.filter(_matches(cells, pattern)).to_list()):
            close = get_close_matches(str(pattern).strip("*"), names, n=3) or names[:12]
            some = ", ".join(map(repr, close))
            raise InputError(f"no column matches {pattern!r} (* is any text); some are {some}")
        found.update(own)
    return found


def _matches(cells: pl.Series, texts: Texts) -> Mask:
    choices = (
        ".*".join(map(pl.escape_regex, re.split(r"\*+", str(text)))) for text in listed(texts)
    )
    return cells.fill_null("").str.contains(f"(?is)^(?:{'|'.join(choices)})$").to_numpy()
