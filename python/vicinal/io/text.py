"""Opening users' files, within the limits that docs/formats.md states."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TextIO, cast

from vicinal.errors import InputError
from vicinal.io.atomic import StrPath

PARQUET_SUFFIXES = (".parquet", ".pq")
WORKBOOK_SUFFIXES = (".xls", ".xlsx", ".ods")

MAX_STREAMED_BYTES = 100 * 10**9
MAX_HELD_BYTES = 2 * 10**9
"""For the formats that become Python objects, line by line."""
MAX_LINE_BYTES = 32 * 10**6
MAX_EXPANSION = 250
"""Sparse count matrices, the most repetitive of real files, stay under 100."""
_FREE_EXPANSION_BYTES = 32 * 10**6
_CHUNK_BYTES = 1 << 18


def format_suffix(path: StrPath) -> str:
    """The suffix that names a file's format, in lower case: ``.csv`` for ``a.CSV.gz``."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def is_gzipped(path: StrPath) -> bool:
    return Path(path).suffix.lower() == ".gz"


def is_text(path: StrPath) -> bool:
    """Whether the name is not that of a Parquet file or a workbook."""
    return format_suffix(path) not in (*PARQUET_SUFFIXES, *WORKBOOK_SUFFIXES)


@contextmanager
def open_binary(path: StrPath) -> Iterator[BinaryIO]:
    """The bytes of a file, decompressed if its name ends in ``.gz``."""
    try:
        stream = gzip.open(path) if is_gzipped(path) else Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"cannot read this file: {error.strerror}", path) from None
    try:
        with stream:
            yield cast(BinaryIO, stream)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"the gzip file is damaged or cut short ({error})", path) from None


@contextmanager
def open_text(path: StrPath, max_bytes: int = MAX_STREAMED_BYTES) -> Iterator[TextIO]:
    """UTF-8 text without its byte-order mark, every line ending in ``\\n``."""
    try:
        with open_binary(path) as stream:
            limited = io.BufferedReader(_Limited(stream, Path(path), max_bytes), _CHUNK_BYTES)
            with io.TextIOWrapper(limited, encoding="utf-8-sig") as text:
                yield text
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - 20) : error.end + 10]
        raise InputError(
            f"this is not UTF-8 text (near {near!r}); save it as UTF-8 ('CSV UTF-8' in a "
            "spreadsheet), or end its name in .gz or .parquet if it is such a file",
            path,
        ) from None


class _Limited(io.RawIOBase):
    """Passes bytes on until the file, its expansion or one of its lines proves too large."""

    def __init__(self, stream: BinaryIO, path: Path, max_bytes: int) -> None:
        self._stream, self._path, self._max_bytes = stream, path, max_bytes
        self._stored = path.stat().st_size if path.is_file() else 0
        self._read = self._in_line = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self._stream.read(min(len(buffer), _CHUNK_BYTES))
        buffer[: len(chunk)] = chunk
        self._read += len(chunk)
        has_line_end = b"\n" in chunk or b"\r" in chunk
        self._in_line = 0 if has_line_end else self._in_line + len(chunk)
        if self._in_line > MAX_LINE_BYTES:
            cause = f"a line is longer than the limit of {MAX_LINE_BYTES / 1e6:,.0f} MB"
        elif max(self._read, self._stored) > self._max_bytes:
            cause = f"this is larger than the limit of {self._max_bytes / 1e6:,.0f} MB"
        elif self._has_expanded_too_far():
            cause = f"this expands more than {MAX_EXPANSION} times; if it is sound, unzip it first"
        else:
            return len(chunk)
        raise InputError(cause, self._path)

    def _has_expanded_too_far(self) -> bool:
        if not (self._stored and isinstance(self._stream, gzip.GzipFile)):
            return False
        compressed = cast(BinaryIO, self._stream.fileobj).tell()
        return self._read > _FREE_EXPANSION_BYTES + MAX_EXPANSION * compressed
