"""Output folders: claimed before the work, and closed with a record of how they were made."""

import errno
import hashlib
import json
import platform
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from vicinal.errors import InputError
from vicinal.io.atomic import StrPath, check_writable, replacing
from vicinal.io.output import plain
from vicinal.io.records import FORMAT, check_version, reading_stored, require

RECORD = "vicinal.json"
_LOCK, _DRAFTS, _OLD = ".vicinal.lock", "new", "old"
_SOFT_LOCK = ".vicinal.held"
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL)
_LIBRARIES = ("vicinal", "numpy", "scipy", "scikit-learn", "polars")
_DESKTOP_FILES = (".DS_Store", "Thumbs.db", "desktop.ini")


class OutputFolder:
    """A folder that one command holds while it works; see `claim_folder`.

    Attributes
    ----------
    work
        A hidden folder within it, for whatever is not finished.
    drafts
        Where, within that, the outputs wait for `finish`.
    """

    def __init__(self, path: Path, command: str, inputs: list[Path], earlier: list[str]) -> None:
        self.path = path
        self.work = _work_folder(path, command)
        self.drafts = self.work / _DRAFTS
        self._command = command
        self._inputs = inputs
        self._earlier = set(earlier)
        self._outputs: dict[str, Path] = {}

    def file(self, name: str) -> Path:
        """Where to write the output ``name``. It takes its place in the folder at `finish`."""
        if (self.path / name).exists():
            check_writable(self.path / name, inputs=self._inputs)
            if name not in self._earlier:
                raise InputError("vicinal did not make this file; move it away", self.path / name)
        self._outputs[name] = self.drafts / name
        self._outputs[name].parent.mkdir(parents=True, exist_ok=True)
        return self._outputs[name]

    def keep(self, name: str) -> Path:
        """The path of an output that stays as it is, or that is written there only if missing."""
        self._outputs[name] = self.path / name
        if name not in self._earlier:
            self._earlier.add(name)
            self._write_record(self.path / RECORD, finished=False, outputs=sorted(self._earlier))
        return self.path / name

    def finish(self, settings: Mapping[str, Any], **more: Any) -> None:
        """Record inputs, settings and versions, and put the outputs in place of the earlier ones.

        All is written before anything is moved, and the moves are undone if one of them fails.
        """
        during, after, old = self.work / "during.json", self.work / "after.json", self.work / _OLD
        self._write_record(during, finished=False, outputs=sorted({*self._earlier, *self._outputs}))
        self._write_record(
            after,
            finished=True,
            outputs=sorted(self._outputs),
            inputs=[describe_file(source) for source in self._inputs],
            settings=settings,
            versions=versions(),
            **more,
        )
        drafts = {name: file for name, file in self._outputs.items() if file != self.path / name}
        inputs = {source.resolve() for source in self._inputs}
        replaced = [
            self.path / name
            for name in sorted(self._earlier - (self._outputs.keys() - drafts.keys()))
            if (self.path / name).is_file() and (self.path / name).resolve() not in inputs
        ]
        for name, draft in drafts.items():
            if (self.path / name).exists():
                shutil.copymode(self.path / name, draft)
        shutil.rmtree(old, ignore_errors=True)
        record = self.path / RECORD
        _move_all(
            [
                *([(record, old / RECORD)] if record.exists() else []),
                (during, record),
                *((file, old / str(number)) for number, file in enumerate(replaced)),
                *((draft, self.path / name) for name, draft in drafts.items()),
                (record, during),
                (after, record),
            ]
        )
        shutil.rmtree(self.work, ignore_errors=True)
        for emptied in {file.parent for file in replaced}:
            with suppress(OSError):
                emptied.rmdir()

    def _write_record(self, file: Path, **fields: Any) -> None:
        record = {"format": FORMAT, "command": self._command, **fields}
        with replacing(file) as scratch:
            scratch.write_bytes(json.dumps(plain(record), indent=2).encode() + b"\n")


@contextmanager
def claim_folder(
    path: StrPath, command: str, *, inputs: Iterable[StrPath] = (), resumable: bool = False
) -> Iterator[OutputFolder]:
    """Hold ``path`` for ``command``. It must be new, empty, or an earlier output of that command.

    An earlier result stays whole until `OutputFolder.finish`, so neither bad input nor a full disk
    costs anything. After a failure the unfinished work is removed, unless it is ``resumable``.
    """
    path = Path(path)
    if path.exists() and not path.is_dir():
        raise InputError("this is a file; give the name of a folder", path)
    is_new = not path.exists()
    earlier = [] if is_new else _earlier_outputs(path, command)
    for file in {(path / name).parent: path / name for name in [*earlier, RECORD]}.values():
        if file.parent.exists() or file.name == RECORD:
            check_writable(file)
    lock = _lock(path)
    work = _work_folder(path, command)
    try:
        sources = list(dict.fromkeys(map(Path, inputs)))
        folder = OutputFolder(path, command, sources, _earlier_outputs(path, command))
        for leftover in path.glob(".partial-*"):  # of a run that was killed
            leftover.unlink(missing_ok=True)
        yield folder
    except OSError as error:
        if error.filename and Path(error.filename).is_relative_to(work / _DRAFTS):
            error.filename = str(path / Path(error.filename).relative_to(work / _DRAFTS))
        raise
    finally:
        if not resumable and not any(work.glob(f"{_OLD}/*")):  # which a failed undo would leave
            shutil.rmtree(work, ignore_errors=True)
        lock.release()
        with suppress(OSError):
            (path / _LOCK).unlink(missing_ok=True)
            if is_new:
                path.rmdir()  # fails, as it should, unless the folder is empty


def read_record(path: StrPath, command: str) -> dict[str, Any]:
    """The record of a folder that ``command`` finished."""
    record = _own_record(Path(path), command)
    if record is None and not _work_folder(Path(path), command).is_dir():
        raise InputError(f"this is not a folder that `vicinal {command}` made", path)
    if record is None or not record.get("finished"):
        raise InputError(f"this run is unfinished; run `vicinal {command}` again to end it", path)
    return record


def check_not_read_by(record: Mapping[str, Any], path: StrPath) -> None:
    """Fail if the file is an input of the run, wherever that was started from."""
    if Path(path).is_file():
        digests = {source.get("sha256") for source in record.get("inputs", ())}
        if describe_file(path)["sha256"] in digests:
            raise InputError("the run was made from this file; choose another name", path)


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


def _lock(path: Path) -> BaseFileLock:
    """The system's lock or, on a file system without any (as NFS and Lustre can be), a marker."""
    lock: BaseFileLock = FileLock(path / _LOCK)
    try:
        try:
            lock.acquire(blocking=False)
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
            lock = SoftFileLock(path / _SOFT_LOCK)
            lock.acquire(blocking=False)
    except Timeout:
        # A marker outlives a run that was killed on another machine.
        advice = f"; if none is, delete {_SOFT_LOCK} there" * isinstance(lock, SoftFileLock)
        raise InputError(f"another run is writing in this folder{advice}", path) from None
    return lock


def _work_folder(path: Path, command: str) -> Path:
    return path / f".vicinal-{command}"


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Make every move or none. Windows refuses one if, say, a spreadsheet has the file open."""
    for parent in {target.parent for _, target in moves}:
        parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as undo:
        for source, target in moves:
            source.replace(target)
            undo.callback(target.replace, source)
        undo.pop_all()


def _own_record(path: Path, command: str) -> dict[str, Any] | None:
    if not (path / RECORD).is_file():
        return None
    with reading_stored(path / RECORD, "this record is damaged, or is not vicinal's"):
        record = json.loads((path / RECORD).read_bytes())
        maker = record["command"]
        check_version(record["format"], FORMAT, path)
        require(all(map(_is_output_name, record.setdefault("outputs", []))), "its outputs")
    if maker != command:
        raise InputError(f"this folder was made by `vicinal {maker}`, not `{command}`", path)
    return dict(record)


def _is_output_name(name: str) -> bool:
    """A name within the folder, with ``/`` on every system."""
    return bool(re.fullmatch(r"\w[\w.+-]{0,200}(/\w[\w.+-]{0,200}){0,3}", name))


def _earlier_outputs(path: Path, command: str) -> list[str]:
    if record := _own_record(path, command):
        return list(record["outputs"])
    own = (_LOCK, _SOFT_LOCK, _work_folder(path, command).name, *_DESKTOP_FILES)
    for entry in path.iterdir():
        if entry.name not in own and not entry.name.endswith(f"-{RECORD}"):
            raise InputError(
                f"this folder holds files that vicinal did not make, such as {entry.name!r}; "
                "choose a new or empty one",
                path,
            )
    return []
