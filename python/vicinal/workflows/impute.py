"""A copy of a table with its gaps filled."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from vicinal.errors import InputError, about
from vicinal.forest.attributes import Attributes
from vicinal.forest.gaps.chained import N_TREES, GapFiller
from vicinal.io.atomic import StrPath, check_replaceable, check_writable
from vicinal.io.attribute_tables import attribute_kinds, id_columns, read_attributes
from vicinal.io.output import restored, write_table
from vicinal.io.tables import Table, plain_name, read_table
from vicinal.runtime import draw_seed
from vicinal.stats.leaks import running_numbers
from vicinal.workflows.summary import Summary


@dataclass(frozen=True)
class ImputeSummary(Summary):
    table: Path
    out: Path
    n_rows: int
    filled: dict[str, int]
    """The number of gaps that were filled in each column."""
    copied: list[str]
    """The columns that were neither filled nor learned from."""
    empty: list[str]

    def lines(self) -> list[str]:
        lines = [
            f"Read {self.n_rows:,} rows from {self.table}, and filled "
            f"{sum(self.filled.values()):,} gaps in {len(self.filled):,} columns."
        ]
        if self.copied:
            lines.append(f"Copied without being read: {', '.join(self.copied)}.")
        if self.empty:
            lines.append(f"Left empty, having no value at all: {', '.join(self.empty)}.")
        return [*lines, f"Wrote {self.out}."]


def impute(
    table: StrPath,
    out: StrPath,
    *,
    label: str | None = None,
    ids: Sequence[str] = (),
    ignore: Sequence[str] = (),
    categorical: Sequence[str] = (),
    missing: Collection[str] = (),
    n_trees: int = N_TREES,
    seed: int = 0,
    n_jobs: int = -1,
) -> ImputeSummary:
    """Fill a table's gaps as `SimilarityImputer` does. Every other cell is copied.

    Parameters
    ----------
    table, out
        The table to read, and the file to write.
    label, ids, ignore
        Columns that are neither filled nor learned from. One called ``label`` never is.
    categorical, missing
        Columns of categories, and further spellings of "no value".
    n_trees, seed, n_jobs
        The trees for each attribute, their seed, and the threads.

    Examples
    --------
    >>> _ = Path("gaps.csv").write_text("a,b\\n1.5,3\\n2.5,5\\n3.5,\\n4.5,9\\n")
    >>> summary = impute("gaps.csv", "filled.csv")
    """
    check_writable(out, inputs=[table])
    read = read_table(table)
    labels = [own for own in read.columns if plain_name(own) == "label"]
    others = [*id_columns(read, ids), *labels, *ignore, *([label] if label else [])]
    values = read_attributes(read, attribute_kinds(read, others, categorical), missing)
    numbers = values.select(pl.col(pl.Float64))
    is_running = running_numbers(numbers.to_numpy(), np.arange(len(read)), numbers.columns)
    if is_running.sum() < values.width:  # rows are often sorted by label, which this would tell
        values = values.drop(np.array(numbers.columns, dtype=str)[is_running].tolist())
    with about(table):
        attributes = Attributes.learn(
            values, [own.name for own in values if own.dtype == pl.String]
        )
        x = attributes.encode(values)
    gaps = dict(zip(values.columns, np.isnan(x).T, strict=True))
    check_replaceable(out, lambda file: _is_filled(file, read, gaps), "a filled copy of this table")

    filler = GapFiller(x, attributes.categorical, draw_seed(seed), n_trees)
    filled = attributes.restore(values, filler.fill(x, n_jobs))
    empty = [name for name, own in gaps.items() if own.all()]
    counts = {name: int(own.sum()) for name, own in gaps.items() if own.any() and not own.all()}

    def column(name: str) -> pl.Series:
        old = read.column(name)
        old = restored(old) if old.dtype == pl.String else old
        if name not in counts:
            return old
        if old.dtype == pl.String and _keeps_its_text(old.filter(~gaps[name]), filled[name]):
            return _as_text(filled[name]).zip_with(pl.Series(gaps[name]), old)
        if old.dtype == pl.Boolean:
            return filled[name] == "true" if filled[name].dtype == pl.String else filled[name] > 0.5
        return filled[name]

    write_table(pl.DataFrame(map(column, read.columns)), out)
    copied = [name for name in read.columns if name not in gaps]
    return ImputeSummary(Path(table), Path(out), len(read), counts, copied, empty)


def _keeps_its_text(observed: pl.Series, filled: pl.Series) -> bool:
    """Decimal commas, or ``true``, beside plain new numbers would make a column of two kinds."""
    return filled.dtype == pl.String or not observed.cast(pl.Float64, strict=False).has_nulls()


def _as_text(filled: pl.Series) -> pl.Series:
    """Estimates have the digits of single precision, unless the column's values need more."""
    if filled.dtype == pl.Float64:
        short = filled.cast(pl.Float32)
        return short.cast(pl.String).zip_with(short == filled, filled.cast(pl.String))
    return filled


def _is_filled(file: Path, table: Table, gaps: dict[str, np.ndarray]) -> bool:
    """Whether the file has the table's shape, and its values wherever nothing is to be filled."""
    try:
        found = read_table(file)
        return (found.columns, len(found)) == (table.columns, len(table)) and all(
            _same(found, table, name, ~gaps.get(name, np.zeros(len(table), dtype=bool)))
            for name in table.columns
        )
    except InputError:
        return False


def _same(first: Table, second: Table, name: str, rows: np.ndarray) -> bool:
    first, second = first.filter(rows), second.filter(rows)
    if restored(first.text(name)).equals(restored(second.text(name))):
        return True
    return read_attributes(first, {name: False}, ()).equals(
        read_attributes(second, {name: False}, ())
    )
