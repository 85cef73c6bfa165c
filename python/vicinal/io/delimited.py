"""Delimited text, cut into cells block by block."""

import csv
import io
from collections.abc import Iterator
from itertools import chain, islice
from typing import TextIO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vicinal.errors import InputError
from vicinal.io.atomic import StrPath
from vicinal.io.layout import Layout, find_layout
from vicinal.io.text import open_text

HEAD_LINES = 200
BLOCK_CHARACTERS = 16_000_000
MAX_LINE_CHARACTERS = 64_000_000

Cells = tuple[pl.DataFrame, NDArray[np.int64]]
"""Text cells under the names "0", "1", ..., and the line on which each row starts."""


def iter_cells(
    path: StrPath, *, header: bool, separator: str | None, quoted: bool, ragged: bool, skip: int
) -> Iterator[tuple[list[str], Cells]]:
    """The header's names with each block of rows; at least one block, if only an empty one."""
    with open_text(path) as stream:
        lines = _lines(stream, path)
        head = _head(islice(lines, skip, None))
        try:
            layout = find_layout(head, path, header=header, separator=separator, quoted=quoted)
        except csv.Error as error:
            raise InputError(f"this does not read as a table: {error}", path) from None
        line = skip + layout.lines_before_data + 1
        block = "".join(head[layout.lines_before_data :])
        while True:
            block += stream.read(BLOCK_CHARACTERS) + next(lines, "")
            block += "\n" if block and not block.endswith("\n") else ""
            if "\0" in block:
                at = line + block.count("\n", 0, block.index("\0"))
                raise InputError("a NUL character: this is not UTF-8 text", path, line=at)
            frame = _cut_regular(block, layout)
            is_regular = frame is not None
            if frame is not None:
                starts, line = np.arange(line, line + frame.height), line + frame.height
            else:
                (frame, starts), line = _cut_by_row(block, lines, layout, line, path, ragged)
            yield layout.names, _tidy(frame, starts, trim=not (is_regular and _is_bare(block)))
            if not (block := next(lines, "")):
                return


def _lines(stream: TextIO, path: StrPath) -> Iterator[str]:
    while line := stream.readline(MAX_LINE_CHARACTERS):
        if len(line) == MAX_LINE_CHARACTERS:
            raise InputError(f"a line is longer than {MAX_LINE_CHARACTERS:,} characters", path)
        yield line


def _head(lines: Iterator[str]) -> list[str]:
    head, wanted = [], HEAD_LINES
    for line in lines:
        head.append(line)
        wanted -= bool(line.strip()) and not line.startswith("#")
        if not wanted:
            break
    return head


def _schema(layout: Layout) -> dict[str, type[pl.String]]:
    return {str(index): pl.String for index in range(len(layout.names))}


def _cut_regular(block: str, layout: Layout) -> pl.DataFrame | None:
    """The fast way, for a block in which every line is one full row."""
    separator, n_lines = layout.dialect.separator, block.count("\n")
    if (
        not block
        or block.count(separator) != n_lines * (len(layout.names) - 1)
        or (layout.dialect.quoted and '"' in block and f'{separator} "' in block)
    ):
        return None
    try:
        frame = pl.read_csv(
            block.encode(),
            has_header=False,
            schema=_schema(layout),
            separator=separator,
            quote_char='"' if layout.dialect.quoted else None,
        )
    except pl.exceptions.PolarsError:
        return None
    return frame if frame.height == n_lines else None


def _cut_by_row(
    block: str, rest: Iterator[str], layout: Layout, line: int, path: StrPath, ragged: bool
) -> tuple[Cells, int]:
    """The careful way. A quoted cell may run on into ``rest``; also returns the next line."""
    width, first, end = len(layout.names), line, line + block.count("\n")
    reader = layout.dialect.reader(chain(io.StringIO(block), rest), strict=True)
    named = max((index + 1 for index, name in enumerate(layout.names) if name), default=width)
    fewest = 1 if ragged else named
    rows, starts = [], []
    while line < end:
        try:
            cells = next(reader)
        except csv.Error as error:
            raise InputError(f"a quotation mark is misplaced ({error})", path, line=line) from None
        is_comment = 0 < len(cells) < width and cells[0].startswith("#")
        if not is_comment and "".join(cells).strip():
            if "".join(cells[width:]).strip() or len(cells) < fewest:
                cause = f"{len(cells)} cells, where the table has {width} columns"
                raise InputError(cause, path, line=line)
            rows.append(cells[:width] + [""] * (width - len(cells)))
            starts.append(line)
        line = first + reader.line_num  # type: ignore[attr-defined]
    frame = pl.DataFrame(rows, schema=_schema(layout), orient="row")
    return (frame, np.array(starts, dtype=np.int64)), line


def _is_bare(block: str) -> bool:
    """Whether no cell can have blanks around it, or be an empty quotation."""
    return block.isascii() and " " not in block and '""' not in block


def _tidy(frame: pl.DataFrame, starts: NDArray[np.int64], *, trim: bool) -> Cells:
    """Trim cells, make the empty ones null, and drop blank rows."""
    if trim:
        cells = pl.all().str.strip_chars()
        frame = frame.select(pl.when(cells != "").then(cells))
    if all(frame.null_count().row(0)):
        filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        return frame.filter(filled), starts[filled.to_numpy()]
    return frame, starts
