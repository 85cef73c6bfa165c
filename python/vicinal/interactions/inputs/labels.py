"""The column, if there is one, that tells a table's interacting pairs from the others."""

import re
from collections.abc import Sequence
from itertools import permutations

import numpy as np
import polars as pl

from vicinal.arrays import Mask
from vicinal.io.labels import denies, meaning
from vicinal.io.tables import Table, plain_name

# The surest first: vicinal's own tables have `interacts` beside `known`.
_HEADINGS = [
    "label",
    "interacts",
    r"(is_|has_|true_|class_)?(labels?|interact(s|ing|ion)?|ppi|positive|binds?)(_label)?",
    r"class|y|y_true|target|truth|ground_truth|gold|gold_standard|outcome",
]


def is_label_heading(column: str) -> bool:
    return any(re.fullmatch(heading, plain_name(column)) for heading in _HEADINGS)


def label_column(table: Table, others: Sequence[str]) -> str | None:
    """Which of the ``others``, the columns without ids, holds the labels.

    A column of yes and no under any other heading may mean anything, and is an error.
    """
    others = [column for column in others if table.column(column).null_count() < len(table)]
    for heading in _HEADINGS:
        for column in others:
            if re.fullmatch(heading, plain_name(column)) and (
                heading == "label"
                or _holds_labels(table, column, least_share=0.5)
                or (_meanings(table, column) and _cells(table, column).n_unique() == 2)
            ):
                return column
    # A first row that names no protein may have passed for a header.
    is_alone = len(others) == 1 and (
        others[0] in table.unnamed or others[0].isdecimal() or meaning(others[0]) is not None
    )
    for column in others:
        found = _meanings(table, column)
        is_sign = found.keys() & {"+", "-"}  # a strand, or a dash for no value
        has_both = {True, False} <= set(found.values()) and not is_sign
        if has_both and _holds_labels(table, column, least_share=0.9 if is_alone else 1):
            if is_alone:
                return column
            called = table.columns.index(column) + 1 if column in table.unnamed else f'"{column}"'
            raise table.error(
                f"this column holds only yes and no. If it says which pairs interact, add "
                f"label = {called} to the study file; if not, add label = false",
                column=column,
            )
    return None


def has_label(table: Table, column: str, wanted: bool) -> Mask:
    """Whether each row's label says ``wanted``."""
    cells = _cells(table, column)
    says = cells.replace_strict(_meanings(table, column), default=None, return_dtype=pl.Boolean)
    is_strange = says.is_null()
    if plain_name(column) == "interacts":  # which `score` leaves empty where it has no score
        is_strange &= cells.is_not_null()
    if is_strange.any():
        row = int(is_strange.arg_true()[0])
        advice = f'use 1 and 0, select the rows with keep = {{ {column} = "..." }}, '
        advice += "or add label = false if these are no labels"
        cause = f"the label {cells[row] or ''!r} is neither yes nor no; {advice}"
        raise table.error(cause, row, column)
    return (says == wanted).fill_null(False).to_numpy()


def _cells(table: Table, column: str) -> pl.Series:
    return table.text(column).str.to_lowercase()


def _meanings(table: Table, column: str) -> dict[str, bool]:
    """What each label says, less those that say neither yes nor no."""
    if table.column(column).dtype.is_nested():
        return {}
    labels = _cells(table, column).drop_nulls().unique().head(100).to_list()
    for yes, no in permutations(labels) if len(labels) == 2 else ():
        if denies(no, yes):
            return {yes: True, no: False}
    return {label: says for label in labels if (says := meaning(label)) is not None}


def _holds_labels(table: Table, column: str, least_share: float) -> bool:
    if not (found := _meanings(table, column)):
        return False
    share = np.mean(_cells(table, column).drop_nulls().is_in(list(found)).to_numpy())
    return bool(share == 1 or (share >= least_share and not all(found.values())))
