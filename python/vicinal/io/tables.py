"""Tables from CSV, TSV and Parquet files, gzipped or not."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vicinal.errors import InputError
from vicinal.io import numbers
from vicinal.io.atomic import StrPath
from vicinal.io.delimited import iter_cells
from vicinal.io.text import format_suffix, open_binary

PARQUET_SUFFIXES = (".parquet", ".pq")
_BATCH_CELLS = 2_000_000
_CELLS_AT_ONCE = 100_000


@dataclass(frozen=True)
class Table:
    """Rows of a file, which remember where they stood so that errors can say so.

    In a table from text every column is a string, and only an empty cell is null.
    """

    frame: pl.DataFrame
    path: Path | None = None
    lines: NDArray[np.int64] | None = None
    """The line of each row, in a text file."""
    first_row: int = 1
    unnamed: tuple[str, ...] = ()
    """The columns that the file gave no name; they are called ``column_1`` and so on."""

    @property
    def columns(self) -> list[str]:
        return self.frame.columns

    def __len__(self) -> int:
        return self.frame.height

    def error(self, cause: str, index: int | None = None, column: str | None = None) -> InputError:
        """An error that names the file and the place of the row at ``index``."""
        if index is None:
            return InputError(cause, self.path, column=column)
        if self.lines is None:
            return InputError(cause, self.path, row=self.first_row + index, column=column)
        return InputError(cause, self.path, line=int(self.lines[index]), column=column)

    def column(self, name: str) -> pl.Series:
        """A column as it was stored."""
        try:
            return self.frame.get_column(name)
        except pl.exceptions.ColumnNotFoundError:
            by_lower_case = {column.lower(): column for column in self.columns}
            if close := get_close_matches(name.lower(), by_lower_case, n=1):
                hint = f"did you mean {by_lower_case[close[0]]!r}?"
            else:
                hint = f"its columns begin {', '.join(map(repr, self.columns[:12]))}"
            raise self.error(f"there is no column {name!r}; {hint}") from None

    def with_column(self, column: pl.Series) -> "Table":
        return replace(self, frame=self.frame.with_columns(column))

    def text(self, column: str) -> pl.Series:
        """A column as strings. ``NA`` and ``nan`` stay text: they can be gene names."""
        values = self.column(column)
        try:
            return values.cast(pl.String)
        except pl.exceptions.PolarsError:
            raise self.error(f"{values.dtype} values are not text", column=column) from None

    def numbers(self, column: str, missing: Collection[str] = ()) -> NDArray[np.float64]:
        """A column as finite floats, with NaN for ``NA`` and for each spelling in ``missing``."""
        return self._numbers(self, column, missing)

    def _numbers(
        self, table: "Table", column: str, missing: Collection[str]
    ) -> NDArray[np.float64]:
        """A column of ``table``, read with this table's decimal mark."""
        values = table.column(column)
        if values.dtype.is_numeric() or values.dtype in (pl.Boolean, pl.Null):
            parsed = values.cast(pl.Float64).fill_nan(None)
            unread = parsed.is_infinite()
        else:
            values = table.text(column)
            parsed = values.cast(pl.Float64, strict=False)
            if parsed.null_count() > values.null_count() or self._decimal_comma:
                comma = self._decimal_comma or (
                    values.str.contains(",", literal=True).any()
                    and numbers.shows_decimal_comma(values)
                )
                parsed = numbers.parse_numbers(values, decimal_comma=comma)
            unread = values.is_not_null() & ~parsed.is_finite().fill_null(value=False)
        if unread.any():
            suspects = unread.arg_true()
            cells = values.gather(suspects).cast(pl.String)
            wrong = ~numbers.is_absent(cells, missing)
            if wrong.any():
                cause = numbers.why_not_a_number(cells.filter(wrong)[0])
                raise table.error(cause, suspects.filter(wrong)[0], column)
        result = parsed.to_numpy(writable=True)
        result[np.isinf(result)] = np.nan
        if missing:  # such as -999
            codes = pl.Series(list(missing), dtype=pl.String).cast(pl.Float64, strict=False)
            result[np.isin(result, codes.to_numpy())] = np.nan
        return result

    def matrix(self, columns: Sequence[str], missing: Collection[str] = ()) -> NDArray[np.float64]:
        """Several columns, read as by `numbers`, side by side."""
        result = np.empty((len(self), len(columns)))
        # Short columns are read many at a time, as one: each reading has a fixed cost.
        size = max(1, _CELLS_AT_ONCE // max(1, len(self)))
        for start in range(0, len(columns), size):
            names = columns[start : start + size]
            try:
                stacked = pl.concat([self.column(name) for name in names], rechunk=True).to_frame(
                    "cells"
                )
                values = self._numbers(Table(stacked), "cells", missing).reshape(
                    len(names), len(self)
                )
            except (InputError, pl.exceptions.PolarsError):  # mixed types, or a fault to place
                values = np.array([self.numbers(name, missing) for name in names])
            result[:, start : start + size] = values.T
        return result

    @cached_property
    def _decimal_comma(self) -> bool:
        """Whether the first rows, taken together, use decimal commas."""
        cells = [own.head(200) for own in self.frame.get_columns()[:500] if own.dtype == pl.String]
        return bool(cells) and numbers.shows_decimal_comma(pl.concat(cells))


def iter_tables(
    path: StrPath,
    *,
    header: bool = True,
    separator: str | None = None,
    quoted: bool = True,
    skip_lines: int = 0,
    ragged: bool = False,
    repeated_names: bool = False,
) -> Iterator[Table]:
    """A file in batches of bounded size; always at least one.

    Parameters
    ----------
    header
        Whether a line names the columns. Titles and comments above it are passed over.
    separator
        One character; a space means any run of blanks. By default it is found from the file.
    quoted
        Whether ``"`` encloses cells.
    skip_lines
        Lines to pass over first.
    ragged
        Whether a row may leave out its last cells. Otherwise a short row is an error.
    repeated_names
        Whether names may repeat; the second ``x`` is then called ``x (2)``.
    """
    path = Path(path)
    if format_suffix(path) in PARQUET_SUFFIXES:
        yield from _iter_parquet(path)
        return
    if format_suffix(path) in (".xls", ".xlsx", ".ods"):
        raise InputError("this is a workbook; save the sheet as 'CSV UTF-8'", path)
    blocks = iter_cells(
        path, header=header, separator=separator, quoted=quoted, ragged=ragged, skip=skip_lines
    )
    for given, (frame, lines) in blocks:
        names = [name or f"column_{number}" for number, name in enumerate(given, 1)]
        frame.columns = _distinct(names, path, repeated_names)
        unnamed = tuple(name for name, had in zip(frame.columns, given, strict=True) if not had)
        yield Table(frame, path, lines, unnamed=unnamed)


def read_table(path: StrPath, **options: Any) -> Table:
    """A whole file, with the options of `iter_tables`."""
    batches = list(iter_tables(path, **options))
    lines = [batch.lines for batch in batches if batch.lines is not None]
    return replace(
        batches[0],
        frame=pl.concat([batch.frame for batch in batches]),
        lines=np.concatenate(lines) if lines else None,
    )


def _distinct(names: list[str], path: Path, allow_repeats: bool) -> list[str]:
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        if seen[name] and not allow_repeats:
            raise InputError(f"two columns are called {name!r}; is the header missing?", path)
        while seen[name]:
            seen[name] += 1
            name = f"{name} ({seen[name]})"
        seen[name] += 1
        distinct.append(name)
    return distinct


def _iter_parquet(path: Path) -> Iterator[Table]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with open_binary(path) as stream:
            file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            names = _distinct(file.schema_arrow.names, path, allow_repeats=False)
            unnamed = tuple(name for name in names if name.startswith("__index_level_"))
            batches = file.iter_batches(max(1, _BATCH_CELLS // max(1, len(names))))
            row = 1
            for batch in batches if file.metadata.num_rows else [file.schema_arrow.empty_table()]:
                yield Table(pl.DataFrame(batch), path, first_row=row, unnamed=unnamed)
                row += batch.num_rows
    except (pa.ArrowException, pl.exceptions.PolarsError, OSError, UnicodeDecodeError) as error:
        raise InputError(f"this does not read as Parquet: {error}", path) from None
