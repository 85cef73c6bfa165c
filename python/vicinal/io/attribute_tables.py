"""Tables with a row for each pair (or other item): ids, perhaps a label, and attributes."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vicinal.arrays import Floats, Mask
from vicinal.errors import check_choice
from vicinal.io import numbers
from vicinal.io.atomic import StrPath
from vicinal.io.labels import positive_of
from vicinal.io.tables import Table, plain_name, read_table

PAIR_IDS = ("protein_a", "protein_b")
TASKS = ("auto", "classify", "regress")
_MOST_CLASS_CODES = 20


@dataclass(frozen=True)
class LabelledTable:
    ids: pl.DataFrame
    attributes: pl.DataFrame
    """Float64 for numbers and String for categories."""
    labels: NDArray[Any]
    """1 and 0 with two classes; floats if they are numbers to predict; otherwise text."""
    positive: str | None
    negative: str | None
    """How the file spells the two labels."""
    weights: Floats | None
    n_self_pairs: int
    n_repeated_pairs: int

    @property
    def categorical(self) -> list[str]:
        return [column.name for column in self.attributes if column.dtype == pl.String]

    @property
    def has_numbers(self) -> bool:
        return bool(self.labels.dtype.kind == "f")

    @property
    def is_pairs(self) -> bool:
        return tuple(map(plain_name, self.ids.columns[:2])) == PAIR_IDS


def read_labelled_table(
    path: StrPath,
    label: str,
    *,
    ids: Sequence[str] = (),
    ignore: Sequence[str] = (),
    categorical: Sequence[str] = (),
    missing: Collection[str] = (),
    positive: str | None = None,
    weight: str | None = None,
    task: str = "classify",
) -> LabelledTable:
    """Read a table to learn from. Every named column that has no other part is an attribute.

    With ``protein_a`` and ``protein_b``, a pair counts once in either order, self pairs are set
    aside, and a pair with two labels is an error. The ``task`` "regress" reads the labels as
    numbers to predict, and keeps repeated pairs; "auto" does if they look like measurements.
    """
    check_choice("task", task, TASKS)
    table = read_table(path)
    ids = id_columns(table, ids)
    label, weight = table.find(label), weight and table.find(weight)
    others = [*ids, label, *ignore, *([weight] if weight else [])]
    attributes = read_attributes(table, attribute_kinds(table, others, categorical), missing)
    if task == "regress" and positive:
        raise table.error("a number to predict has no positive label", column=label)
    if task == "regress" or (
        task == "auto" and not positive and _are_measurements(table, label, missing)
    ):
        labels, negative = _read_measurements(table, label, missing), None
    else:
        labels, positive, negative = _read_labels(table, label, positive)
    weights = _read_weights(table, weight) if weight else None

    is_self = is_repeat = np.zeros(len(table), dtype=bool)
    if pair := _pair_columns(table):
        is_self, is_repeat = _self_and_repeated_pairs(table, pair, labels)
    kept = ~(is_self | is_repeat)
    return LabelledTable(
        pl.DataFrame([table.text(name).filter(kept) for name in ids]),
        attributes.filter(kept),
        labels[kept],
        positive,
        negative,
        None if weights is None else weights[kept],
        int(is_self.sum()),
        int((is_repeat & ~is_self).sum()),
    )


def attribute_kinds(
    table: Table, others: Iterable[str], categorical: Iterable[str]
) -> dict[str, bool | None]:
    """The named columns less the ``others``, as `read_attributes` takes them."""
    left_out = {*map(table.find, others), *table.unnamed}
    categories = set(map(table.find, categorical))
    if not len(table):
        raise table.error("the table has no rows")
    if not (names := [name for name in table.columns if name not in left_out]):
        raise table.error("no column is left to be an attribute")
    return {name: name in categories or None for name in names}


def read_attributes(
    table: Table, kinds: Mapping[str, bool | None], missing: Collection[str]
) -> pl.DataFrame:
    """The columns that ``kinds`` names: categories if true, numbers if false, or as they look."""
    found = {name: table.find(name) for name in kinds}
    plain: dict[str, pl.Series] = {}
    candidates = [found[name] for name, is_category in kinds.items() if not is_category]
    for names, values in table.number_blocks(candidates, missing):
        if values is not None:
            table.check_single_precision(values.T, names)
            plain |= zip(names, map(pl.Series, values), strict=True)

    def read(name: str, is_category: bool | None) -> pl.Series:
        if not is_category and name in plain:
            return plain[name]
        if is_category is None:
            is_category = _is_category(table, name, missing)
        return (_read_levels if is_category else _read_numbers)(table, name, missing)

    return pl.DataFrame([read(found[name], kind).alias(name) for name, kind in kinds.items()])


def id_columns(table: Table, named: Sequence[str] = ()) -> list[str]:
    """The two proteins' columns, if the table has them, and those named."""
    own = [name for name in table.columns if plain_name(name) in PAIR_IDS]
    own.sort(key=plain_name)
    return list(dict.fromkeys([*own, *(table.find(name) for name in named)]))


def _pair_columns(table: Table) -> list[str]:
    own = id_columns(table)
    return own if tuple(map(plain_name, own)) == PAIR_IDS else []


def _is_category(table: Table, name: str, missing: Collection[str]) -> bool:
    """Text is a category unless most of it reads as numbers; then the rest are mistakes."""
    column = table.column(name)
    if column.dtype != pl.String:
        return column.dtype in (pl.Categorical, pl.Enum)
    if column.cast(pl.Float64, strict=False).null_count() == column.null_count():
        return False
    cells = column.alias("cell").value_counts(name="rows")
    cells = cells.filter(~numbers.is_absent(cells["cell"], missing))
    is_number = cells["cell"].str.contains(numbers.NUMBER_LIKE)
    is_number |= _flags(cells["cell"]).is_not_null()
    n_rows = cells["rows"].sum()
    if 2 * is_number.sum() >= len(cells) or 2 * cells["rows"].filter(is_number).sum() >= n_rows:
        return False
    if len(cells) >= 50 and len(cells) > 0.9 * int(n_rows):
        cause = "nearly every row has its own text; declare it an id, ignored or categorical"
        raise table.error(cause, column=name)
    return True


def _flags(cells: pl.Series) -> pl.Series:
    return cells.str.to_lowercase().replace_strict({"true": "1", "false": "0"}, default=None)


def _read_numbers(table: Table, name: str, missing: Collection[str]) -> pl.Series:
    column = table.column(name)
    if column.dtype == pl.String and column.str.contains("^[TtFf]").any():
        flags = _flags(column).zip_with(_flags(column).is_not_null(), column)
        table = replace(table, frame=flags.to_frame(name))
    values = table.numbers(name, missing)
    table.check_single_precision(values[:, None], [name])
    return pl.Series(values)


def _read_levels(table: Table, name: str, missing: Collection[str]) -> pl.Series:
    # A whole number is one level, whether or not it was saved with a point.
    cells = table.text(name).str.replace(r"^(-?\d+)\.0+$", "${1}")
    return numbers.as_levels(cells, missing)


def _are_measurements(table: Table, name: str, missing: Collection[str]) -> bool:
    """Over two distinct numbers with a fraction among them, or too many to be codes of classes."""
    if _read_levels(table, name, missing).str.contains(numbers.NUMBER_LIKE).mean() != 1:
        return False
    values = np.unique(table.numbers(name, missing))
    values = values[~np.isnan(values)]
    return len(values) > (2 if (values % 1).any() else _MOST_CLASS_CODES)


def _read_measurements(table: Table, name: str, missing: Collection[str]) -> Floats:
    values = table.numbers(name, missing)
    if (gaps := np.isnan(values)).any():
        raise table.error("the number to predict is missing", int(gaps.argmax()), name)
    table.check_single_precision(values[:, None], [name])
    return values


def _read_labels(
    table: Table, name: str, positive: str | None
) -> tuple[NDArray[Any], str | None, str | None]:
    spelt = cells = _read_levels(table, name, ()).str.replace(r"^\+(\d)", "${1}")
    if cells.has_nulls():
        raise table.error("the label is missing", cells.is_null().arg_true()[0], name)
    if cells.str.to_lowercase().n_unique() == 2:
        cells, positive = cells.str.to_lowercase(), positive and positive.lower()
    sizes = dict(cells.alias("label").value_counts(name="rows").sort("rows", "label").iter_rows())
    found = list(sizes)
    if len(found) == 1:
        raise table.error(f"every label is {found[0]!r}; two classes are needed", column=name)
    if positive is not None and positive not in found:
        raise table.error(f"no label is {positive!r}; some are {found[:5]}", column=name)
    if positive is None and len(found) > 2:
        if sizes[found[0]] == 1:
            cause = (
                f"{found[0]!r} is the label of this row alone; correct it, or name the positive one"
            )
            if cells.str.contains(numbers.NUMBER_LIKE).all():
                cause += "; to predict a number, train with --task regress"
            raise table.error(cause, cells.index_of(found[0]), name)
        return cells.to_numpy().astype(str), None, None
    positive = positive or _positive_of(sizes)
    if positive is None:
        raise table.error(f"say which of {found[0]!r} and {found[1]!r} is positive", column=name)
    is_positive = cells == positive
    yes, no = (spelt.filter(own)[0] for own in (is_positive, ~is_positive))
    return is_positive.to_numpy().astype(np.int8), yes, no if len(found) == 2 else f"not {yes}"


def _positive_of(sizes: dict[str, int]) -> str | None:
    """The label that says so, or else the rarer, which comes first."""
    rare, common = sizes
    return positive_of(rare, common) or (rare if sizes[rare] < sizes[common] else None)


def _read_weights(table: Table, name: str) -> Floats:
    weights = table.numbers(name)
    if not (weights >= 0).all():
        raise table.error("a weight must be zero or more", int(np.argmin(weights >= 0)), name)
    return weights


def _self_and_repeated_pairs(
    table: Table, pair: Sequence[str], labels: NDArray[Any]
) -> tuple[Mask, Mask]:
    a, b = (table.text(name) for name in pair)
    for ids in (a, b):
        if ids.has_nulls():
            raise table.error("the protein is not named", ids.is_null().arg_true()[0], ids.name)
    pairs = pl.select(low=pl.min_horizontal(a, b), high=pl.max_horizontal(a, b)).with_row_index()
    first = pairs.select(pl.col("index").first().over("low", "high")).to_series().to_numpy()
    is_self = (a == b).to_numpy()
    if labels.dtype.kind == "f":  # a pair may have been measured twice
        return is_self, np.zeros_like(is_self)
    if (conflicts := (labels != labels[first]) & ~is_self).any():
        row = int(conflicts.argmax())
        raise table.error(f"the pair {a[row]}, {b[row]} stands earlier with another label", row)
    return is_self, first != np.arange(len(first))
