"""A labelled table as `train` and `evaluate` learn from it, and an account of it."""

import re
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from vicinal.arrays import Codes
from vicinal.errors import InputError
from vicinal.io.atomic import StrPath
from vicinal.io.attribute_tables import LabelledTable, read_labelled_table
from vicinal.io.tables import Table, plain_name
from vicinal.stats.leaks import renumbered, running_numbers, small_groups
from vicinal.workflows.summary import Summary

_ROWS_PER_ID = 10
"""With more, on average, an id names a batch and not an item."""
_SHARED_IDS = 0.1


@dataclass(frozen=True)
class Labelled:
    table: LabelledTable
    """With its running numbers moved to its ids."""
    running: list[str]
    is_pairs: bool
    repeats: Codes | None
    """The rows that have the same ids, or the same pair in either order."""
    groups: Codes | None
    """By the column that the user named."""

    @classmethod
    def read(cls, path: StrPath, label: str, group: str | None = None, **reading: Any) -> Self:
        """``reading`` holds the options of `read_labelled_table`."""
        ids = [*reading.pop("ids", ()), *([group] if group else [])]
        table = read_labelled_table(path, label, ids=ids, **reading)
        group = group and Table(table.ids).find(group)
        named = table.ids.drop(group) if group and not table.is_pairs else table.ids
        pair = table.ids[:, :2] if table.is_pairs else _pair_among(named)
        if pair is not None:
            named = pair.select(a=pl.min_horizontal(pl.all()), b=pl.max_horizontal(pl.all()))
        items = _numbered(named)
        is_item = items is not None and (int(items.max()) + 1) * _ROWS_PER_ID >= len(items)

        numbers = table.attributes.drop(table.categorical)
        found = running_numbers(numbers.to_numpy(), table.labels, numbers.columns)
        running = [name for name, own in zip(numbers.columns, found, strict=True) if own]
        if len(running) == table.attributes.width:
            cause = "it only numbers the rows, and no other column is left to be an attribute"
            raise InputError(cause, path, column=running[0])
        as_ids = (numbers[name].cast(pl.Int64).cast(pl.String) for name in running)
        return cls(
            replace(
                table,
                ids=pl.DataFrame([*table.ids, *as_ids]),
                attributes=table.attributes.drop(running),
            ),
            running,
            pair is not None,
            small_groups(items) if items is not None and is_item else None,
            _numbered(table.ids.select(group)) if group else None,
        )


def _pair_among(ids: pl.DataFrame) -> pl.DataFrame | None:
    """Two columns that are called alike, as protein1 and protein2 are, or that share their ids."""

    def stem(column: pl.Series) -> str:
        return re.sub(r"[ab12]$|bait|prey", "", plain_name(column.name))

    def shared(a: pl.Series, b: pl.Series) -> float:
        a, b = a.unique(), b.unique()
        return int(a.is_in(b.implode()).sum()) / max(len(a), len(b))

    for a, b in combinations(ids, 2):
        if stem(a) == stem(b) or shared(a, b) >= _SHARED_IDS:
            return pl.DataFrame([a, b])
    return None


def _numbered(ids: pl.DataFrame) -> Codes | None:
    """A number for each distinct row of ids. A row that has none is alone."""
    if not ids.width:
        return None
    rank = pl.struct(pl.all()).rank("dense").cast(pl.Int64)
    is_blank = pl.all_horizontal(pl.all().is_null())
    numbers = pl.when(is_blank).then(-pl.int_range(pl.len())).otherwise(rank)
    return renumbered(ids.select(numbers).to_series().to_numpy())


@dataclass(frozen=True)
class TableSummary(Summary):
    """What a labelled table held."""

    path: Path
    n_rows: int
    classes: dict[str, int]
    """Empty if the labels are numbers to predict."""
    positive: str | None
    n_attributes: int
    categories: dict[str, int]
    """The number of levels of each categorical attribute."""
    missing_share: float
    n_self_pairs: int
    n_repeated_pairs: int
    running_numbers: list[str]
    n_held_together: int

    @classmethod
    def of(cls, path: StrPath, read: Labelled, groups: Codes | None) -> Self:
        table = read.table
        classes, sizes = np.unique([] if table.has_numbers else table.labels, return_counts=True)
        values = table.attributes.with_columns(pl.col(pl.Float64).fill_nan(None))
        return cls(
            Path(path),
            len(table.labels),
            dict(zip(map(str, classes), sizes.tolist(), strict=True)),
            table.positive,
            values.width,
            {name: values[name].drop_nulls().n_unique() for name in table.categorical},
            sum(values.null_count().row(0)) / max(1, values.width * values.height),
            table.n_self_pairs,
            table.n_repeated_pairs,
            read.running,
            0 if groups is None else int((np.bincount(groups)[groups] > 1).sum()),
        )

    def lines(self) -> list[str]:
        labels = f"{len(self.classes)} classes" if self.classes else "a number to predict"
        if self.positive is not None:
            labels = f"{self.classes.get('1', 0):,} positive (label {self.positive})"
        elif all(re.fullmatch(r"-?\d+", name) for name in self.classes):
            labels += " (see --task)"
        lines = [
            f"Read {self.n_rows:,} rows from {self.path}: {labels}, "
            f"{self.n_attributes:,} attributes, {self.missing_share:.0%} of values missing."
        ]
        if self.categories:
            listed = ", ".join(f"{name} ({n:,} levels)" for name, n in self.categories.items())
            lines.append(f"Categorical: {listed}.")
        if self.running_numbers:
            lines.append(f"A running number, and so an id: {', '.join(self.running_numbers)}.")
        if self.n_self_pairs or self.n_repeated_pairs:
            lines.append(
                f"Set aside {self.n_self_pairs:,} self pairs and {self.n_repeated_pairs:,} "
                "repeats of an earlier pair."
            )
        if self.n_held_together:
            lines.append(
                f"{self.n_held_together:,} rows are held out with their repeats or their group."
            )
        return lines
