"""The fast way to read a wide table of plain numbers, which never holds them as text."""

import io
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from vicinal.arrays import Bytes
from vicinal.io import numbers
from vicinal.io.containers import container_suffix
from vicinal.io.delimited import Cells, cut_regular, read_head, require_room, tidy
from vicinal.io.layout import Layout
from vicinal.io.text import is_workbook, open_lines, open_text

FEWEST_COLUMNS = 32
_PIECE_BYTES, _SCANNED_BYTES = 1 << 26, 1 << 18
_BYTES_A_CELL = 20


def read_wide(
    path: Path, *, header: bool, skip: int, most_cells: int, is_text: Callable[[int, str], bool]
) -> tuple[list[str], Cells] | None:
    """As `iter_cells` gives it, but whole and with floats; None unless every line is a full row.

    ``is_text`` is given each column's number and name, and says whether it must stay text.
    """
    if is_workbook(path):
        return None
    with open_text(path) as stream:
        layout, rows = read_head(islice(stream, skip, None), path, header=header)
    width, n_above = len(layout.names), skip + layout.lines_before_data
    if width < FEWEST_COLUMNS or not (gaps := _plain_numbers(rows, layout, path, is_text)):
        return None
    source = _unpacked(path) if container_suffix(path) else path
    content = np.memmap(path, mode="r") if isinstance(source, Path) else np.frombuffer(source, "u1")
    body = _without_ends(content, n_above)
    n_rows = _count(body, "\n") + 1
    if n_rows * width > most_cells or not len(body):
        return None
    require_room(_BYTES_A_CELL * n_rows * width, path)
    schema = {str(at): pl.Float64 if str(at) in gaps else pl.String for at in range(width)}
    try:
        frame = pl.read_csv(
            source,
            has_header=False,
            skip_lines=n_above,
            schema=schema,
            separator=layout.dialect.separator,
            null_values=gaps if any(gaps.values()) else None,
            glob=False,
        )
    except pl.exceptions.PolarsError:
        return None
    frame = frame.head(n_rows)  # without blank lines at the end
    if frame.height < n_rows or _needs_care(frame, body, layout):
        return None
    return layout.names, tidy(frame, np.arange(n_rows) + n_above + 1, trim=True)


def _plain_numbers(
    rows: str, layout: Layout, path: Path, is_text: Callable[[int, str], bool]
) -> dict[str, str]:
    """The columns that begin with numbers as a program writes them, and how they spell a gap."""
    if (frame := cut_regular(rows.rstrip("\n") + "\n", layout, path)) is None:
        return {}
    cells = pl.concat(frame.get_columns(), rechunk=True)
    is_number = cells.cast(pl.Float64, strict=False).is_not_null()
    words = cells.filter(~is_number).drop_nulls()
    gap = next(iter(words.filter(numbers.is_absent(words, ())).mode().sort()), "")
    is_plain = (is_number | (cells == gap).fill_null(value=True)).to_numpy()
    # A column that is empty at first, as MaxQuant's flags are, may hold text further down.
    is_filled = np.array(frame.null_count().row(0)) < frame.height
    places = np.flatnonzero(is_plain.reshape(frame.width, -1).all(axis=1) & is_filled).tolist()
    return {str(at): gap for at in places if not is_text(at + 1, layout.names[at])}


def _unpacked(path: Path) -> bytes:
    with open_lines(path) as stream, io.BytesIO() as whole:
        while piece := stream.read(_PIECE_BYTES):
            require_room(2 * len(piece), path)
            whole.write(piece)
        return whole.getvalue()


def _without_ends(content: Bytes, n_above: int) -> Bytes:
    """Less the lines above the data, and the line ends after it."""
    start = 0
    while n_above and start < len(content):
        ends = np.flatnonzero(content[start : start + _SCANNED_BYTES] == ord("\n"))[:n_above]
        n_above -= len(ends)
        start += _SCANNED_BYTES if n_above else int(ends[-1]) + 1
    last = content[-_SCANNED_BYTES:].tobytes()
    return np.asarray(content[start : len(content) - len(last) + len(last.rstrip(b"\r\n"))])


def _count(content: Bytes, character: str) -> int:
    pieces = (content[at : at + _SCANNED_BYTES] for at in range(0, len(content), _SCANNED_BYTES))
    return sum(int(np.count_nonzero(piece == ord(character))) for piece in pieces)


def _needs_care(frame: pl.DataFrame, body: Bytes, layout: Layout) -> bool:
    """Polars fills a short row with gaps, and knows nothing of points between thousands."""
    n_separators = frame.height * (frame.width - 1)
    if frame[:, -1].has_nulls() and _count(body, layout.dialect.separator) != n_separators:
        return True
    columns = frame.get_columns()
    floats = [own for own in columns if own.dtype == pl.Float64]
    some = np.concatenate([own.to_numpy() for own in floats[:: 1 + len(floats) // 8]])
    texts = (own for own in columns if own.dtype == pl.String)
    is_odd = any(own.str.contains(r'^ +"|[\x00\r\n]').any() for own in texts)
    return is_odd or numbers.may_hide_thousands(some)
