"""Files and data frames, and which of their columns and rows a study means."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Self

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel, Field, StrictInt, field_validator, model_validator

from vicinal.arrays import Mask
from vicinal.errors import InputError
from vicinal.interactions.inputs.report import Reading
from vicinal.interactions.inputs.sections import DataPath, Many, Section
from vicinal.io.numbers import as_levels
from vicinal.io.selection import column_name as column_name
from vicinal.io.selection import is_column_number, selected_rows
from vicinal.io.tables import Table, iter_tables
from vicinal.io.text import is_text
from vicinal.io.workbooks import in_sheet
from vicinal.runtime import require_memory

Column = StrictInt | str
"""A column's name, or its number counted from 1."""


_ID_HEADING = re.compile(
    r"(?i)(^|[^a-z])(id|name|symbol|accession|acc|entry|locus|node|source|target|query|member)s?"
    r"($|[^a-z])|protein|gene|bait|prey|interactor|uniprot|systematic|^y?orfs?($|[^a-z\d])"
)


class Input(Section):
    """One or more files, or in Python a data frame. A bare path or frame stands for this.

    Attributes
    ----------
    file
        Several files are read alike.
    data
        A pandas, polars or Arrow table, or a dict of columns.
    missing
        Text that means "no value", besides an empty cell and ``NA``.
    sheet
        The sheet of a workbook, by name or by number from 1.
    """

    file: Many[DataPath] = []
    data: Any = Field(default=None, exclude=True, repr=False)
    missing: Many[str] = []
    sheet: StrictInt | str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_bare_value(cls, value: Any) -> Any:
        if isinstance(value, dict | BaseModel):
            return value
        return {"data": value} if hasattr(value, "columns") else {"file": value}

    @field_validator("data")
    @classmethod
    def _to_polars(cls, data: Any) -> pl.DataFrame | None:
        if data is None or isinstance(data, pl.DataFrame):
            return data
        if isinstance(data, dict):
            try:
                return pl.DataFrame(data)
            except TypeError, OverflowError, pl.exceptions.PolarsError:
                raise ValueError("the columns must be equally long, and each of one type") from None
        if not nw.dependencies.is_into_dataframe(data):
            raise ValueError(f"a data frame is needed, not {type(data).__name__}")
        if nw.dependencies.is_pandas_dataframe(data):
            holds_ids = data.index.name is not None or data.index.inferred_type != "integer"
            return pl.from_pandas(data.reset_index() if holds_ids else data)
        return nw.from_native(data, eager_only=True).to_polars()

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if bool(self.file) == (self.data is not None):
            raise ValueError("give `file` (or, in Python, `data`), and not both")
        return self

    def origins(self) -> Sequence[Path | None]:
        """Each file, or ``None`` for the data frame."""
        return [in_sheet(file, self.sheet) for file in self.file] or [None]


class TableInput(Input):
    """A table of which some columns hold ids.

    Attributes
    ----------
    columns
        The columns to use, by name or by number from 1. By default, the first ones.
    header, separator, quoted
        As in `vicinal.io.tables.read_table`. By default the first two are found from the file.
    keep, drop
        From a column to the text, or any of the texts, that selects a row. ``*`` is any run of
        characters, and case does not count.
    pattern
        A regular expression for the first of ``columns``; its groups are the ids.
    """

    columns: Many[Column] = []
    header: bool | None = None
    separator: str | None = None
    quoted: bool = True
    keep: dict[Column, Many[str | int | bool]] = {}
    drop: dict[Column, Many[str | int | bool]] = {}
    pattern: str | None = None

    @field_validator("separator")
    @classmethod
    def _can_separate(cls, separator: str | None) -> str | None:
        if separator is not None and (len(separator) != 1 or separator in '"\n\r\0'):
            raise ValueError('give one character, such as ";" or "\\t", and no quotation mark')
        return separator

    @field_validator("pattern")
    @classmethod
    def _has_groups(cls, pattern: str | None) -> str | None:
        try:
            if pattern is not None and not re.compile(pattern).groups:
                raise ValueError("put the id in round brackets, as in '^(\\S+)'")
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"this is no regular expression: {error}") from None
        return pattern

    def batches(
        self, origin: Path | None, reading: Reading | None, numbers: Sequence[Column] = ()
    ) -> Iterator[Table]:
        """The selected rows of one origin. ``numbers`` are columns that should hold numbers."""
        if origin is None:
            tables: Iterator[Table] = iter([Table(self.data)])
        else:
            header = self.header
            if header is None:
                header = self._has_header(origin, reading, numbers)
            tables = self._open(origin, header=header)
        return (self.selected(table, reading) for table in tables)

    def read_members(self, reading: Reading) -> Mask:
        """Whether each protein is in the first of ``columns``."""
        own = Reading(reading.proteins)
        members = np.zeros(len(reading.proteins), dtype=bool)
        for origin in self.origins():
            for table in self.batches(origin, own):
                indices = own.resolve(self.cells(table, 1)[0])
                members[indices[own.keep(indices >= 0, "with an unresolved id")]] = True
        own.report("this list", "", [str(file) for file in self.file])
        reading.absorb(own)
        return members

    def selected(self, table: Table, reading: Reading | None) -> Table:
        """Apply ``keep`` and ``drop``."""
        wanted = selected_rows(table, self.keep, self.drop)
        if reading:
            reading.rows_read += len(table)
            reading.keep(wanted, "not selected")
        return table.filter(wanted)

    def cells(self, table: Table, count: int) -> list[pl.Series]:
        """The text of the first ``count`` of ``columns``, after ``pattern``."""
        groups = re.compile(self.pattern).groups if self.pattern else 1
        wanted = max(1, count - groups + 1)
        columns = self.columns or self.default_columns(table)
        if len(columns) < wanted:
            place = "`columns` names" if self.columns else "it has"
            raise table.error(f"{wanted} columns are needed here, and {place} {len(columns)}")
        first, *others = (_id_text(table, column_name(table, c)) for c in columns[:wanted])
        if not self.pattern:
            return [first, *others]
        search = re.compile(self.pattern).search
        found = [
            match.groups() if (match := search(cell or "")) else [None] * groups for cell in first
        ]
        parts = [pl.Series([row[k] for row in found], dtype=pl.String) for k in range(groups)]
        return [*parts, *others][:count]

    def default_columns(self, table: Table) -> Sequence[Column]:
        """The columns in order, less the row numbers that R and pandas write first."""
        first = table.columns[0] if table.columns else ""
        is_index = first in table.unnamed and len(table.unnamed) < len(table.columns)
        is_row_numbers = is_index and table.text(first).str.contains(r"^\d+$").all()
        return table.columns[1:] if is_row_numbers else table.columns

    def _open(self, path: Path, *, header: bool) -> Iterator[Table]:
        return iter_tables(
            path,
            header=header,
            separator=self.separator,
            quoted=self.quoted,
            ragged=True,
            repeated_names=True,
        )

    def _has_header(self, path: Path, reading: Reading | None, numbers: Sequence[Column]) -> bool:
        """A first row that names a protein is data, so a file without a header loses nothing."""
        named = [*self.columns, *self.keep, *self.drop, *numbers]
        if not is_text(path) or not all(map(is_column_number, named)):
            return True
        try:
            with closing(self._open(path, header=True)) as tables:  # type: ignore[type-var]
                table = next(tables)
            columns = self.columns or self.default_columns(table)
            heads = [column_name(table, column) for column in columns[:2]]
            number_heads = [column_name(table, column) for column in numbers]
        except InputError:
            return False  # if the file itself is at fault, reading it again will say so
        if reading and (reading.proteins.resolve(heads) >= 0).any():
            return False
        if table.columns[0] in table.unnamed:
            return True
        if reading is None:  # the list of proteins itself, where `gene1` is an id
            return bool(_ID_HEADING.search(heads[0])) and not re.search(r"\d", heads[0])
        headings = Table(pl.DataFrame({"cells": number_heads}, {"cells": pl.String}))
        try:
            headings.numbers("cells", self.missing)
        except InputError:
            return True
        return "label" in table.columns or self._are_headings(heads)

    def _are_headings(self, cells: Sequence[str]) -> bool:
        """Whether first cells that name no protein are headings, and not just unknown ids."""
        return any(map(_ID_HEADING.search, cells))


def labels_in(cells: pl.Series, missing: Sequence[str]) -> pl.Series:
    """Terms or categories in lower case and one Unicode form, with null for no value."""
    return as_levels(cells, missing).str.normalize("NFKC").str.to_lowercase()


def split_cells(
    first: pl.Series, second: pl.Series, separator: str | None
) -> tuple[pl.Series, pl.Series]:
    """A row for each combination of the values in two columns, less the empty ones."""
    frame = pl.DataFrame({"first": first, "second": second})
    if separator:
        counts = pl.all().str.count_matches(separator, literal=True).cast(pl.Float64) + 1
        n_rows = int(frame.select(counts.fill_null(1)).to_numpy().prod(axis=1).sum())
        what = f"splitting {first.name!r} and {second.name!r} into {n_rows:,} rows"
        require_memory(64 * n_rows, what, "check `split`")
    for column in frame.columns if separator else ():
        frame = frame.with_columns(pl.col(column).str.split(separator or "")).explode(column)
    frame = frame.select(pl.all().str.strip_chars()).filter(pl.all_horizontal(pl.all() != ""))
    return frame["first"], frame["second"]


def numbers_in(table: Table, columns: Sequence[Column], missing: Sequence[str]) -> NDArray[Any]:
    """Columns given by name or by number, as values for attributes."""
    names = [column_name(table, column) for column in columns]
    values = table.matrix(names, missing)
    table.check_single_precision(values, names)
    return values


def _id_text(table: Table, column: str) -> pl.Series:
    values = table.column(column)
    if values.dtype.is_float():  # pandas stores whole-number ids so once one is missing
        return values.cast(pl.String).str.strip_suffix(".0")
    return table.text(column).str.strip_chars()
