"""Delimited text, cut into cells block by block."""

import io
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
import polars as pl

from vicinal.arrays import Indices
from vicinal.errors import InputError
from vicinal.io.atomic import StrPath
from vicinal.io.layout import Layout, csv, find_layout
from vicinal.io.text import open_text
from vicinal.runtime import require_memory

HEAD_LINES = 200
BLOCK_CHARACTERS = 16_000_000
MAX_LINES_ABOVE = 1_000_000
_FEWEST_HEAD_LINES, _HEAD_CHARACTERS = 8, 1_000_000

# Polars keeps 16 bytes a cell, and needs more than twice that while it parses.
_BYTES_A_CELL, _BYTES_A_PYTHON_CELL = 48, 100

type Cells = tuple[pl.DataFrame, Indices]
"""Text cells under the names "0", "1", ..., and the line on which each row starts."""


def iter_cells(
    path: StrPath, *, header: bool, separator: str | None, quoted: bool, ragged: bool, skip: int
) -> Iterator[tuple[list[str], Cells]]:
    """The header's names with each block of rows; at least one block, if only an empty one."""
    with open_text(path) as stream:
        layout, block = read_head(
            islice(stream, skip, None), path, header=header, separator=separator, quoted=quoted
        )
        line = skip + layout.lines_before_data + 1
        # Each column of each block has a fixed cost, so a wide table takes larger blocks.
        size = BLOCK_CHARACTERS * min(8, 1 + len(layout.names) // 5000)
        while True:
            block += stream.read(size) + stream.readline()
            block += "\n" if block and not block.endswith("\n") else ""
            if "\0" in block:
                at = line + block.count("\n", 0, block.index("\0"))
                raise InputError("a NUL character: this is not UTF-8 text", path, line=at)
            frame = cut_regular(block, layout, path)
            is_regular = frame is not None
            if frame is not None:
                starts, line = np.arange(line, line + frame.height), line + frame.height
            else:
                (frame, starts), line = _cut_by_row(block, stream, layout, line, path, ragged)
            yield layout.names, tidy(frame, starts, trim=not (is_regular and _is_bare(block)))
            if not (block := stream.readline()):
                return


def read_head(
    lines: Iterator[str],
    path: StrPath,
    *,
    header: bool,
    separator: str | None = None,
    quoted: bool = True,
) -> tuple[Layout, str]:
    """The layout, and the rows of data that were read to find it."""
    head = _head(lines, path)
    try:
        layout = find_layout(head, path, header=header, separator=separator, quoted=quoted)
    except csv.Error as error:
        raise InputError(f"this does not read as a table: {error}", path) from None
    return layout, "".join(head[layout.lines_before_data :])


def require_room(n_bytes: int, path: StrPath) -> None:
    """Ask before Polars allocates: it ends the process when memory runs out."""
    require_memory(n_bytes, f"{path}: reading this", "leave out some of its rows or columns")


def _head(lines: Iterator[str], path: StrPath) -> list[str]:
    """The lines from which the layout is judged: fewer of them where they are long."""
    head, n_rows, size = [], 0, 0
    for line in lines:
        head.append(line)
        if line.strip() and not line.startswith("#"):
            n_rows, size = n_rows + 1, size + len(line)
        if n_rows == HEAD_LINES or (n_rows >= _FEWEST_HEAD_LINES and size > _HEAD_CHARACTERS):
            break
        if len(head) > MAX_LINES_ABOVE:
            cause = f"this begins with over {MAX_LINES_ABOVE:,} blank lines and comments"
            raise InputError(cause, path)
    return head


def _schema(layout: Layout) -> dict[str, type[pl.String]]:
    return {str(index): pl.String for index in range(len(layout.names))}


def cut_regular(block: str, layout: Layout, path: StrPath) -> pl.DataFrame | None:
    """The fast way, for a block in which every line is one full row."""
    separator, n_lines = layout.dialect.separator, block.count("\n")
    if (
        not block
        or not separator.isascii()
        or block.count(separator) != n_lines * (len(layout.names) - 1)
        or (layout.dialect.quoted and '"' in block and f'{separator} "' in block)
    ):
        return None
    require_room(_BYTES_A_CELL * n_lines * len(layout.names) + 2 * len(block), path)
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
    require_room(_BYTES_A_PYTHON_CELL * (end - line) * width, path)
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
                cause = f"the table has {width} columns, and this line {len(cells)}"
                raise InputError(cause, path, line=line)
            rows.append(cells[:width] + [""] * (width - len(cells)))
            starts.append(line)
        line = first + reader.line_num  # type: ignore[attr-defined]
    frame = pl.DataFrame(rows, schema=_schema(layout), orient="row")
    return (frame, np.array(starts, dtype=np.int64)), line


def _is_bare(block: str) -> bool:
    """Whether no cell can have blanks around it, or be an empty quotation."""
    return block.isascii() and " " not in block and '""' not in block


def tidy(frame: pl.DataFrame, starts: Indices, *, trim: bool) -> Cells:
    """Trim cells, make the empty ones null, and drop blank rows."""
    if trim:
        cells = pl.col(pl.String).str.strip_chars()
        frame = frame.with_columns(pl.when(cells != "").then(cells))
    if all(frame.null_count().row(0)):
        filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        return frame.filter(filled), starts[filled.to_numpy()]
    return frame, starts
