"""Opening users' files, within the limits that docs/formats.md states."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from vicinal.errors import InputError
from vicinal.io.atomic import StrPath
from vicinal.io.containers import container_suffix, open_unpacked, unpacked_name
from vicinal.io.workbooks import WORKBOOK_SUFFIXES, chosen_sheet, sheet_text
from vicinal.runtime import require_memory

PARQUET_SUFFIXES = (".parquet", ".pq")

MAX_STREAMED_BYTES = 100 * 10**9
MAX_HELD_BYTES = 2 * 10**9
"""For the formats that become Python objects, line by line."""
MAX_LINE_BYTES = 32 * 10**6
MAX_EXPANSION = 250
"""Sparse count matrices, the most repetitive of real files, stay under 100."""
_FREE_EXPANSION_BYTES = 32 * 10**6
_CHUNK_BYTES = 1 << 18

# Only to say why a file is refused. How it is read depends on its name alone.
_SIGNATURES = {
    rb"\x1f\x8b": "gzipped; end its name in .gz, or unpack it",
    rb"BZh\d1AY": "packed with bzip2; end its name in .bz2, or unpack it",
    rb"\xfd7zXZ": "packed with xz; end its name in .xz, or unpack it",
    rb"\x28\xb5\x2f\xfd": "packed with Zstandard; end its name in .zst, or unpack it",
    rb"PK\x03\x04": "a zip or a workbook; end its name in .zip or .xlsx",
    rb"\xd0\xcf\x11\xe0": "a workbook; end its name in .xls",
    rb"PAR1[\x00-\x1f]": "Parquet; end its name in .parquet",
    rb"\x89HDF": "HDF5, of which only AnnData is read, as a matrix called .h5ad",
    rb"(RD[XA]\d\n)?X\n\0\0\0": "saved by R; write it as a table, with write.csv",
    rb"(?s).{257}ustar(\0|  \0)": "a tar archive; unpack it, and name the file to read",
    rb"7z\xbc\xaf|Rar!\x1a": "an archive; unpack it, and name the file to read",
    rb"\xff\xfe|\xfe\xff": "UTF-16, not UTF-8 text; save it as 'CSV UTF-8'",
}


def format_suffix(path: StrPath) -> str:
    """The suffix that names a file's format, in lower case: ``.csv`` for ``a.CSV.gz``."""
    return Path(unpacked_name(path)).suffix


def is_gzipped(path: StrPath) -> bool:
    return container_suffix(path) == ".gz"


def is_workbook(path: StrPath) -> bool:
    return format_suffix(path) in WORKBOOK_SUFFIXES


def is_text(path: StrPath) -> bool:
    """Whether `open_text` is the way to read it, as it is for a workbook but not for Parquet."""
    return format_suffix(path) not in PARQUET_SUFFIXES


@contextmanager
def open_binary(path: StrPath, max_bytes: int = MAX_STREAMED_BYTES) -> Iterator[BinaryIO]:
    """The bytes of a file that is not text, in which one can seek."""
    with open_unpacked(path) as (content, stored):
        if content is stored:
            yield stored
        else:
            yield io.BytesIO(_Limited(content, stored, path, max_bytes).readall())


@contextmanager
def open_lines(path: StrPath, max_bytes: int = MAX_STREAMED_BYTES) -> Iterator[BinaryIO]:
    """The bytes of a text file, or of a workbook's sheet with tabs between its cells."""
    if is_workbook(path):
        with open_binary(path, MAX_HELD_BYTES) as stream:
            _check_workbook(stream, path)
            stream.seek(0)
            yield io.BytesIO(sheet_text(stream.read(), path))
        return
    if chosen_sheet(path) is not None:
        raise InputError("a sheet was named, but this is no workbook", path)
    with open_unpacked(path) as (content, stored):
        lines = io.BufferedReader(_Lines(content, stored, path, max_bytes), _CHUNK_BYTES)
        for signature, kind in _SIGNATURES.items():
            if re.match(signature, lines.peek()):
                raise InputError(
                    f"{'this' if content is stored else 'its content'} is {kind}", path
                )
        yield lines


@contextmanager
def open_text(path: StrPath, max_bytes: int = MAX_STREAMED_BYTES) -> Iterator[TextIO]:
    """UTF-8 text without its byte-order mark, every line ending in ``\\n``."""
    try:
        with open_lines(path, max_bytes) as lines, io.TextIOWrapper(lines, "utf-8-sig") as text:
            yield text
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - 20) : error.end + 10]
        raise InputError(
            f"this is not UTF-8 text (near {near!r}); save it as UTF-8 ('CSV UTF-8' in a "
            "spreadsheet)",
            path,
        ) from None


def _check_size(size: int, packed_size: int, path: StrPath, max_bytes: int) -> None:
    if size > max_bytes:
        raise InputError(f"this is larger than the limit of {max_bytes / 1e6:,.0f} MB", path)
    if size > _FREE_EXPANSION_BYTES + MAX_EXPANSION * packed_size:
        cause = f"this expands more than {MAX_EXPANSION} times; if it is sound, unzip it first"
        raise InputError(cause, path)


def _check_workbook(stream: BinaryIO, path: StrPath) -> None:
    """Most workbooks are zips, which state their sizes. The library judges all the others."""
    with suppress(zipfile.BadZipFile, zlib.error, RuntimeError), zipfile.ZipFile(stream) as book:
        size = sum(part.file_size for part in book.infolist())
        _check_size(size, sum(part.compress_size for part in book.infolist()), path, MAX_HELD_BYTES)
        require_memory(4 * size, f"{path}: reading this", "save the sheet as 'CSV UTF-8'")


class _Limited(io.RawIOBase):
    """Passes bytes on until the file or its expansion proves too large."""

    def __init__(self, content: BinaryIO, stored: BinaryIO, path: StrPath, max_bytes: int) -> None:
        self._content, self._path, self._max_bytes = content, path, max_bytes
        self._packed = stored if content is not stored and stored.seekable() else None
        self._read = 0
        size = Path(path).stat().st_size
        _check_size(size, size, path, max_bytes)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self._next(min(len(buffer), _CHUNK_BYTES))
        buffer[: len(chunk)] = chunk
        return len(chunk)

    def _next(self, size: int) -> bytes:
        chunk = self._content.read(size)
        self._read += len(chunk)
        packed_size = self._packed.tell() if self._packed else self._read
        _check_size(self._read, packed_size, self._path, self._max_bytes)
        return chunk


class _Lines(_Limited):
    """Also stops at a line that is too long."""

    _in_line = 0

    def _next(self, size: int) -> bytes:
        chunk = super()._next(size)
        has_line_end = b"\n" in chunk or b"\r" in chunk
        self._in_line = 0 if has_line_end else self._in_line + len(chunk)
        if self._in_line > MAX_LINE_BYTES:
            cause = f"a line is longer than the limit of {MAX_LINE_BYTES / 1e6:,.0f} MB"
            raise InputError(cause, self._path)
        return chunk
