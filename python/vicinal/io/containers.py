"""Compressed files and archives. The name says which a file is."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePath
from typing import Any, BinaryIO

from vicinal.errors import InputError
from vicinal.io.atomic import StrPath

_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile)


def _open_zip(packed: BinaryIO) -> Any:
    archive = zipfile.ZipFile(packed)
    if len(members := _members(archive)) != 1:
        listed = f" ({', '.join(members[:5])})" if members else ""
        cause = f"this zip holds {len(members):,} files{listed}; unzip it, and name the one to read"
        raise InputError(cause, packed.name)
    try:
        return archive.open(members[0])
    except RuntimeError as error:  # a password, or a method that Python lacks
        raise InputError(f"unzip this first: {error}", packed.name) from None


_OPENERS: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": gzip.open,
    ".bgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
    ".zip": _open_zip,
}


def container_suffix(path: StrPath) -> str:
    """``.gz`` for ``a.csv.GZ``, and empty for a file that is not packed."""
    suffix = Path(path).suffix.lower()
    return suffix if suffix in _OPENERS else ""


def unpacked_name(path: StrPath) -> str:
    """The name of the file inside, in lower case."""
    if container_suffix(path) == ".zip":
        # Whatever is wrong with the archive is said when it is read.
        with suppress(*_DAMAGE, ValueError), zipfile.ZipFile(path) as archive:
            (member,) = _members(archive)
            return PurePath(member).name.lower()
    return Path(path).name.lower().removesuffix(container_suffix(path))


@contextmanager
def open_unpacked(path: StrPath) -> Iterator[tuple[BinaryIO, BinaryIO]]:
    """A file's content, and beside it the stored bytes from which that comes."""
    suffix = container_suffix(path)
    with ExitStack() as stack:
        try:
            stored = stack.enter_context(Path(path).open("rb"))
        except OSError as error:
            raise InputError(f"cannot read this file: {error.strerror}", path) from None
        try:
            yield stack.enter_context(_OPENERS[suffix](stored)) if suffix else stored, stored
        except _DAMAGE as error:
            if not suffix or getattr(error, "errno", None):  # the system's, not the file's
                raise
            cause = f"this is damaged, cut short, or no {suffix} file ({error})"
            raise InputError(cause, path) from None


def _members(archive: zipfile.ZipFile) -> list[str]:
    """The files, less those that macOS adds."""
    return [
        name
        for name in archive.namelist()
        if not (name.endswith(("/", ".DS_Store")) or name.startswith("__MACOSX/"))
    ]
