"""Tables from delimited text, workbooks and Parquet files."""

import re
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

from vicinal.arrays import Floats, Indices, Mask
from vicinal.errors import InputError
from vicinal.io import numbers
from vicinal.io.atomic import StrPath
from vicinal.io.delimited import Cells, iter_cells, require_room
from vicinal.io.layout import MAX_COLUMNS
from vicinal.io.text import is_text, is_workbook, open_binary
from vicinal.io.wide_tables import read_wide
from vicinal.io.workbooks import as_path
from vicinal.names import Matcher

MAX_CELLS = 1_000_000_000
"""Of a table that is read whole."""
_BATCH_CELLS, _FEWEST_BATCH_ROWS = 2_000_000, 500
_FEW_IDS = 100
_CELLS_AT_ONCE, _COLUMNS_AT_ONCE = 500_000, 64
_UNDERFLOW = r"[1-9][\d.,]*[eE]-\d{3}"
_FLOAT32_MAX = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Table:
    """Rows of a file, which remember where they stood so that errors can say so.

    In a table from text every column is a string, and only an empty cell is null; but see
    `read_measurements`.
    """

    frame: pl.DataFrame
    path: Path | None = None
    places: Indices | None = None
    """Where each row stood, counted from 1: its line in text, and otherwise its row."""
    unnamed: tuple[str, ...] = ()
    """The columns that the file gave no name; they are called ``column_1`` and so on."""
    from_text: bool = False

    @property
    def columns(self) -> list[str]:
        return self.frame.columns

    def __len__(self) -> int:
        return self.frame.height

    def error(self, cause: str, index: int | None = None, column: str | None = None) -> InputError:
        """An error that names the file and the place of the row at ``index``."""
        if index is None:
            return InputError(cause, self.path, column=column)
        place = index + 1 if self.places is None else int(self.places[index])
        line, row = (place, None) if self.from_text else (None, place)
        return InputError(cause, self.path, line=line, row=row, column=column)

    def filter(self, wanted: Mask) -> Table:
        """The rows that a mask picks, which still know where they stood."""
        if wanted.all():
            return self
        places = np.arange(1, len(self) + 1) if self.places is None else self.places
        return replace(self, frame=self.frame.filter(wanted), places=places[wanted])

    def find(self, name: str) -> str:
        """The column of that name or, failing that, the one that differs in case or spacing."""
        if name in self._names:
            return name
        alike = self._by_plain_name.get(plain_name(name), [])
        return alike[0] if len(alike) == 1 else self.column(name).name

    @cached_property
    def _names(self) -> set[str]:
        return set(self.columns)

    @cached_property
    def _by_plain_name(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.columns:
            names.setdefault(plain_name(name), []).append(name)
        return names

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

    def text(self, column: str) -> pl.Series:
        """A column as strings. ``NA`` and ``nan`` stay text: they can be gene names."""
        values = self.column(column)
        try:
            return values.cast(pl.String)
        except pl.exceptions.PolarsError:
            raise self.error(f"{values.dtype} values are not text", column=column) from None

    def numbers(self, column: str, missing: Collection[str] = ()) -> Floats:
        """A column as finite floats, with NaN for ``NA`` and for each spelling in ``missing``."""
        values = self.column(column)
        is_number = values.dtype.is_numeric() or values.dtype in (pl.Boolean, pl.Null)
        try:
            return numbers.read(
                values if is_number else self.text(column), missing, self._decimal_comma
            )
        except numbers.BadCell as fault:
            raise self.error(fault.cause, fault.index, column) from None

    def matrix(self, columns: Sequence[str], missing: Collection[str] = ()) -> Floats:
        """Several columns, read as by `numbers`, side by side."""
        require_room(8 * len(self) * len(columns), self.path or "the table")
        result, start = np.empty((len(self), len(columns))), 0
        n_texts = sum(not self.column(name).dtype.is_numeric() for name in columns)
        if 2 * n_texts < len(columns) == len(set(columns)):
            for start in range(0, len(columns), _COLUMNS_AT_ONCE):
                run = columns[start : start + _COLUMNS_AT_ONCE]
                part = pl.DataFrame([self._floats(name, missing) for name in run]).to_numpy()
                if np.isinf(part).any():  # which is refused, unless it was declared missing
                    part = np.column_stack([self.numbers(name, missing) for name in run])
                result[:, start : start + len(run)] = part
            numbers.blank_codes(result, missing)
            return result
        for names, values in self.number_blocks(columns, missing):
            if values is None:
                values = np.array([self.numbers(name, missing) for name in names])
            result[:, start : start + len(names)] = values.T
            start += len(names)
        return result

    def number_blocks(
        self, columns: Sequence[str], missing: Collection[str]
    ) -> Iterator[tuple[Sequence[str], Floats | None]]:
        """Runs of columns with a row of numbers for each, or with None if they need a closer look.

        Each reading has a fixed cost, so short columns are read many at a time, as one.
        """
        size = max(1, _CELLS_AT_ONCE // max(1, len(self)))
        pending = [columns[start : start + size] for start in range(0, len(columns), size)][::-1]
        while pending:
            names = pending.pop()
            if (values := self._stacked_numbers(names, missing)) is not None or len(names) <= 16:
                yield names, values
            else:
                pending += [names[len(names) // 2 :], names[: len(names) // 2]]

    def check_single_precision(self, values: Floats, columns: Sequence[str]) -> None:
        """Refuse a number, in a matrix of ``columns``, that an attribute cannot hold."""
        for place in np.flatnonzero((values == 0).any(axis=0)).tolist() if self.from_text else ():
            cells = self.text(columns[place])
            if (lost := cells.str.contains(_UNDERFLOW).arg_true()).len():
                for row in lost.filter(values[lost.to_numpy(), place] == 0).head(1):
                    cause = f"{cells[row]} is too small to tell from 0; give logarithms instead"
                    raise self.error(cause, row, columns[place])
        if (huge := np.abs(values) > _FLOAT32_MAX).any():
            row, column = np.argwhere(huge)[0].tolist()
            raise self.error("the number is beyond 3.4e38", row, columns[column])

    def _floats(self, name: str, missing: Collection[str]) -> pl.Series:
        if (column := self.column(name)).dtype == pl.Float64:
            return column
        if column.dtype.is_numeric():
            return column.cast(pl.Float64)
        return pl.Series(name, self.numbers(name, missing))

    def _stacked_numbers(self, names: Sequence[str], missing: Collection[str]) -> Floats | None:
        parts = [self.column(name) for name in names]
        kinds = {part.dtype for part in parts}
        if kinds != {pl.String} and not all(kind.is_numeric() for kind in kinds):
            return None
        parts = parts if len(kinds) == 1 else [part.cast(pl.Float64) for part in parts]
        try:
            stacked = numbers.read(pl.concat(parts, rechunk=True), missing, self._decimal_comma)
        except numbers.BadCell:
            return None
        return stacked.reshape(len(names), len(self))

    @cached_property
    def _decimal_comma(self) -> bool | None:
        """Whether the first rows, taken together, use decimal commas; None for a workbook."""
        if self.path and is_workbook(self.path):
            return None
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
    path = as_path(path)
    if not is_text(path):
        yield from _iter_parquet(path)
        return
    blocks = iter_cells(
        path,
        header=header,
        separator="\t" if is_workbook(path) else separator,
        quoted=quoted,
        ragged=ragged,
        skip=skip_lines,
    )
    for given, cells in blocks:
        yield _named(given, cells, path, repeated_names)


def read_table(path: StrPath, **options: Any) -> Table:
    """A whole file, with the options of `iter_tables`."""
    batches, n_cells = [], 0
    for batch in iter_tables(path, **options):
        batches.append(batch)
        n_cells += len(batch) * batch.frame.width
        if n_cells > MAX_CELLS:
            raise InputError(f"this has more than the limit of {MAX_CELLS:,} cells", path)
    if len(batches) == 1:
        return batches[0]
    return replace(
        batches[0],
        frame=pl.concat([batch.frame for batch in batches]),
        places=np.concatenate([batch.places for batch in batches if batch.places is not None]),
    )


def read_measurements(
    path: StrPath, as_text: Collection[str | int], *, header: bool = True, skip_lines: int = 0
) -> Table:
    """As `read_table`, with repeated names; but columns of plain numbers may come as floats.

    The first two columns, where ids stand, stay text. So do those named or numbered in ``as_text``.
    """
    path, texts = as_path(path), {"1", "2", *(plain_name(str(own)) for own in as_text)}

    def stays_text(number: int, name: str) -> bool:
        return str(number) in texts or plain_name(name) in texts

    if is_text(path):
        wide = read_wide(
            path, header=header, skip=skip_lines, most_cells=MAX_CELLS, is_text=stays_text
        )
        if wide:
            return _named(*wide, path, repeated_names=True)
    return read_table(path, header=header, skip_lines=skip_lines, repeated_names=True)


def match_cells(matcher: Matcher, ids: pl.Series | Sequence[str]) -> NDArray[np.int32]:
    """`Matcher.find` for a whole column."""
    try:
        cells = pl.Series(ids, strict=False).cast(pl.String)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(f"ids must be a list of texts or numbers ({error})") from None
    if len(cells) <= _FEW_IDS:
        return np.array([matcher.find(cell or "") for cell in cells.to_list()], dtype=np.int32)
    cells = cells.fill_null("")
    distinct = cells.unique()
    found = pl.Series([matcher.find(cell) for cell in distinct.to_list()], dtype=pl.Int32)
    return cells.replace_strict(distinct, found, return_dtype=pl.Int32).to_numpy(writable=True)


def plain_name(name: str) -> str:
    """``protein_a`` for ``Protein A``, ``protein.a`` and the like."""
    return re.sub(r"[\s_.-]+", "_", name.strip().lower())


def _named(given: list[str], cells: Cells, path: Path, repeated_names: bool) -> Table:
    frame, lines = cells
    names = [name or f"column_{number}" for number, name in enumerate(given, 1)]
    frame.columns = _distinct(names, path, repeated_names)
    unnamed = tuple(name for name, had in zip(frame.columns, given, strict=True) if not had)
    return Table(frame, path, lines, unnamed, from_text=True)


def _distinct(names: list[str], path: Path, allow_repeats: bool) -> list[str]:
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        if name.startswith("^") and name.endswith("$"):  # which Polars would take for a pattern
            raise InputError(f"a column cannot be called {name!r}; rename it", path)
        if seen[name] and not allow_repeats:
            raise InputError(f"two columns are called {name!r}; is the header missing?", path)
        while seen[name]:
            seen[name] += 1
            name = f"{name} ({seen[name]})"
        seen[name] += 1
        distinct.append(name)
    return distinct


def _iter_parquet(path: Path) -> Iterator[Table]:
    # Polars' own reader panics on some damaged files, and ends the process on others.
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with open_binary(path) as stream:
            file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            names = _distinct(file.schema_arrow.names, path, allow_repeats=False)
            if not 1 <= len(names) <= MAX_COLUMNS:
                cause = f"this has {len(names):,} columns; a table has 1 to {MAX_COLUMNS:,}"
                raise InputError(cause, path)
            unnamed = tuple(name for name in names if name.startswith("__index_level_"))
            batches = file.iter_batches(max(_FEWEST_BATCH_ROWS, _BATCH_CELLS // len(names)))
            row = 1
            for batch in batches if file.metadata.num_rows else [file.schema_arrow.empty_table()]:
                require_room(3 * batch.nbytes + 16 * batch.num_rows * len(names), path)
                places = np.arange(row, row + batch.num_rows)
                batch.validate(full=True)  # Polars trusts text to be UTF-8, and panics if it is not
                yield Table(pl.DataFrame(batch.replace_schema_metadata()), path, places, unnamed)
                row += batch.num_rows
            if row - 1 != (announced := file.metadata.num_rows):
                cause = (
                    f"this file is damaged: it announces {announced:,} rows, and has {row - 1:,}"
                )
                raise InputError(cause, path)
    except (pa.ArrowException, pl.exceptions.PolarsError, OSError, UnicodeDecodeError) as error:
        raise InputError(f"this does not read as Parquet: {error}", path) from None
