"""Opening users' files."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from vicinal.errors import InputError
from vicinal.io.atomic import StrPath


def format_suffix(path: StrPath) -> str:
    """The suffix that names a file's format, in lower case: ``.csv`` for ``a.CSV.gz``."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def is_gzipped(path: StrPath) -> bool:
    return Path(path).suffix.lower() == ".gz"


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
def open_text(path: StrPath) -> Iterator[TextIO]:
    """UTF-8 text without its byte-order mark, every line ending in ``\\n``."""
    try:
        with open_binary(path) as stream, io.TextIOWrapper(stream, encoding="utf-8-sig") as text:
            yield text
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - 20) : error.end + 10]
        raise InputError(
            f"this is not UTF-8 text (near {near!r}); save it as UTF-8 ('CSV UTF-8' in a "
            "spreadsheet), or end its name in .gz or .parquet if it is such a file",
            path,
        ) from None
