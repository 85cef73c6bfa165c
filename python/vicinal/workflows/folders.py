"""Output folders: claimed before the work, and closed with a record of how they were made."""

import hashlib
import json
import platform
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from vicinal.errors import InputError
from vicinal.io.atomic import StrPath, check_writable, replacing
from vicinal.workflows.summary import plain

RECORD = "vicinal.json"
FORMAT = 1
_LOCK = ".vicinal.lock"
_LIBRARIES = ("vicinal", "numpy", "scipy", "scikit-learn", "polars")
_DESKTOP_FILES = (".DS_Store", "Thumbs.db", "desktop.ini")


class OutputFolder:
    """A folder that one command holds while it works; see `claim_folder`."""

    def __init__(self, path: Path, command: str, inputs: list[Path], earlier: list[str]) -> None:
        self.path = path
        self._command = command
        self._inputs = inputs
        self._earlier = earlier
        self._outputs: list[str] = []

    def file(self, name: str) -> Path:
        """The path of the output ``name``. From now until `finish`, the folder is unfinished."""
        check_writable(self.path / name, inputs=self._inputs)
        if name not in self._outputs:
            self._outputs.append(name)
            self._write(finished=False, outputs=sorted({*self._earlier, *self._outputs}))
        return self.path / name

    def finish(self, settings: Mapping[str, Any], **more: Any) -> None:
        """Record inputs, settings and versions, and remove an earlier run's leftover outputs."""
        kept = {source.resolve() for source in self._inputs}
        for name in set(self._earlier) - set(self._outputs):
            stale = (self.path / name).resolve()
            if stale.is_relative_to(self.path.resolve()) and stale.is_file() and stale not in kept:
                stale.unlink()
        self._write(
            finished=True,
            outputs=sorted(self._outputs),
            inputs=[describe_file(source) for source in self._inputs],
            settings=settings,
            versions=versions(),
            **more,
        )

    def _write(self, **fields: Any) -> None:
        record = {"format": FORMAT, "command": self._command, **fields}
        with replacing(self.path / RECORD) as scratch:
            scratch.write_text(json.dumps(plain(record), indent=2) + "\n", encoding="utf-8")


@contextmanager
def claim_folder(
    path: StrPath, command: str, *, inputs: Iterable[StrPath] = ()
) -> Iterator[OutputFolder]:
    """Hold ``path`` for ``command``. It must be new, empty, or an earlier output of that command.

    An earlier result stays whole until the first call of `OutputFolder.file`, so bad input costs
    nothing. A new folder that never got an output is removed again.
    """
    path = Path(path)
    if path.exists() and not path.is_dir():
        raise InputError("this is a file; give the name of a folder", path)
    is_new = not path.exists()
    if not is_new:
        _earlier_outputs(path, command)
    check_writable(path / RECORD)
    lock = FileLock(path / _LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError("another run is writing in this folder", path) from None
    try:
        for leftover in path.rglob(".partial-*"):  # of a run that was killed
            leftover.unlink()
        sources = list(dict.fromkeys(map(Path, inputs)))
        yield OutputFolder(path, command, sources, _earlier_outputs(path, command))
    finally:
        lock.release()
        with suppress(OSError):
            (path / _LOCK).unlink(missing_ok=True)
            if is_new:
                path.rmdir()  # fails, as it should, unless the folder is empty


def read_record(path: StrPath, command: str) -> dict[str, Any]:
    """The record of a folder that ``command`` finished."""
    record = _own_record(Path(path), command)
    if record is None:
        raise InputError(f"this is not a folder that `vicinal {command}` made", path)
    if not record.get("finished"):
        raise InputError(f"this run is unfinished; run `vicinal {command}` again to end it", path)
    return record


def describe_file(path: StrPath) -> dict[str, Any]:
    """A file's path, size and SHA-256. A pipe, which can be read only once, has just its path."""
    path = Path(path)
    if not path.is_file():
        return {"path": str(path)}
    with path.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    return {"path": str(path), "bytes": path.stat().st_size, "sha256": digest}


def versions() -> dict[str, str]:
    """The versions of Python, of this package and of the libraries that shape its results."""
    found = {"python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[library] = metadata.version(library)
    return found


def _own_record(path: Path, command: str) -> dict[str, Any] | None:
    if not (path / RECORD).is_file():
        return None
    try:
        record = json.loads((path / RECORD).read_bytes())
        maker, is_newer = record["command"], record["format"] > FORMAT
    except (ValueError, KeyError, TypeError):
        raise InputError("this record is damaged, or is not vicinal's", path / RECORD) from None
    if is_newer:
        raise InputError("a newer vicinal made this folder; upgrade to use it", path)
    if maker != command:
        raise InputError(f"this folder was made by `vicinal {maker}`, not `{command}`", path)
    return dict(record)


def _earlier_outputs(path: Path, command: str) -> list[str]:
    if record := _own_record(path, command):
        return [str(name) for name in record.get("outputs", [])]
    for entry in path.iterdir():
        if entry.name not in (_LOCK, *_DESKTOP_FILES) and not entry.name.endswith(f"-{RECORD}"):
            raise InputError(
                f"this folder holds files that vicinal did not make, such as {entry.name!r}; "
                "choose a new or empty one",
                path,
            )
    return []
