"""Results out: tables as TSV, CSV or Parquet, and other values as JSON can hold them."""

import gzip
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np
import polars as pl

from vicinal.errors import InputError
from vicinal.io.atomic import StrPath, check_replaceable, replacing
from vicinal.io.containers import container_suffix
from vicinal.io.tables import iter_tables
from vicinal.io.text import PARQUET_SUFFIXES, format_suffix, is_gzipped, is_workbook

type Write = Callable[[pl.DataFrame], None]

# What a spreadsheet would run as a formula. A plain signed number, or a lone sign, is harmless.
_FORMULA = r"^\s*[=@]|^\s*[+-].|^[\t\r]"
_SIGNED_NUMBER = r"^[+-]\d*\.?\d+([eE][+-]?\d+)?$"


@contextmanager
def table_writer(path: StrPath) -> Iterator[Write]:
    """Yield a function that appends rows. The file appears once the block has succeeded.

    The suffix picks the format: ``.parquet``, ``.csv``, otherwise tab-separated, each with an
    optional ``.gz``. In text, a cell that would be a formula gains a leading apostrophe.
    """
    suffix = format_suffix(path)
    if is_workbook(path):
        raise InputError("workbooks are not written; use .csv, .tsv or .parquet", path)
    if container_suffix(path) not in ("", ".gz"):
        raise InputError("of the packed formats, only .gz is written", path)
    with replacing(path) as scratch, ExitStack() as stack:
        stream: BinaryIO = stack.enter_context(scratch.open("wb"))
        if is_gzipped(path):  # without a name or a time, so that equal tables are equal files
            zipped = gzip.GzipFile("", "wb", compresslevel=3, fileobj=stream, mtime=0)
            stream = cast(BinaryIO, stack.enter_context(zipped))
        if suffix in PARQUET_SUFFIXES:
            yield _parquet_writer(stream, stack)
        else:
            yield _text_writer(stream, "," if suffix == ".csv" else "\t")


def write_table(frame: pl.DataFrame, path: StrPath) -> None:
    """Write a whole table; see `table_writer`."""
    with table_writer(path) as write:
        write(frame)


def check_scores_replaceable(path: StrPath) -> None:
    """Fail if ``path`` holds anything but a table of scores, with no column added by hand."""

    def is_own(file: Path) -> bool:
        try:
            with closing(iter_tables(file)) as tables:  # type: ignore[type-var]
                columns = next(tables).columns
        except InputError:
            return False
        if columns[-1].startswith("probability_"):
            return "class" in columns
        if columns[-3:] == ["score", "probability", "class"]:
            return True
        if columns[-1] in ("predicted_value", "similar_label"):
            return True
        is_scored = {"score", "probability", "interacts"} <= set(columns)
        return is_scored and columns[-1] in ("interacts", "known", "evidence")

    check_replaceable(path, is_own, "a table of scores")


def restored(text: pl.Series) -> pl.Series:
    """Text without the apostrophe that `table_writer` puts before a formula."""
    bare = text.str.strip_prefix("'")
    return bare.zip_with(bare.str.contains(_FORMULA).fill_null(False), text)


def plain(value: Any, digits: int | None = None) -> Any:
    """``value`` as JSON can hold it, with its floats whole or cut to significant ``digits``."""
    if isinstance(value, float):
        shown = float(f"{value:.{digits}g}" if digits else value)
        return shown if math.isfinite(shown) else None
    if isinstance(value, str | int | None):
        return value
    if isinstance(value, pl.DataFrame):
        return {"names": value.columns, "columns": plain(value.get_columns(), digits)}
    if isinstance(value, pl.Series | np.ndarray | np.generic):
        return plain(value.to_list() if isinstance(value, pl.Series) else value.tolist(), digits)
    if isinstance(value, Mapping):
        return {str(key): plain(item, digits) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item, digits) for item in value]
    return str(value)


def _parquet_writer(stream: BinaryIO, stack: ExitStack) -> Write:
    import pyarrow.parquet as pq

    writer = None

    def write(frame: pl.DataFrame) -> None:
        nonlocal writer
        table = frame.to_arrow()
        if writer is None:
            writer = stack.enter_context(pq.ParquetWriter(stream, table.schema, compression="zstd"))
        writer.write_table(table)

    return write


def _text_writer(stream: BinaryIO, separator: str) -> Write:
    is_first = True

    def write(frame: pl.DataFrame) -> None:
        nonlocal is_first
        frame = frame.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String))
        frame = frame.with_columns(_defused(pl.col(pl.String)))
        frame.columns = pl.select(_defused(pl.lit(pl.Series(frame.columns)))).to_series().to_list()
        # Through our own stream, so that a full disk is an ordinary OSError.
        for start in range(0, max(1, frame.height), 200_000):
            rows = frame.slice(start, 200_000)
            stream.write(rows.write_csv(separator=separator, include_header=is_first).encode())
            is_first = False

    return write


def _defused(text: pl.Expr) -> pl.Expr:
    is_safe = ~text.str.contains(_FORMULA) | text.str.contains(_SIGNED_NUMBER)
    return pl.when(is_safe).then(text).otherwise("'" + text)
