"""Outputs that appear whole or not at all."""

import os
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from vicinal.errors import InputError

type StrPath = str | os.PathLike[str]


def check_writable(path: StrPath, *, inputs: Iterable[StrPath] = ()) -> None:
    """Fail before the work starts if the file ``path`` cannot be written, or is an input."""
    path = Path(path)
    if str(path) == "-":
        raise InputError("results are not written to standard output; give the name of a file")
    if path.is_dir():
        raise InputError("this is a folder; give the name of a file", path)
    if path.exists():
        if not path.is_file():
            raise InputError("this is a device or a pipe; give the name of a file", path)
        if any(Path(source).exists() and path.samefile(source) for source in inputs):
            raise InputError("the output would overwrite an input; choose another name", path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Not tempfile, which on Windows retries a refused folder two billion times.
        (probe := _scratch_for(path)).touch(exist_ok=False)
        probe.unlink()
    except OSError as error:
        raise InputError(f"cannot write in {path.parent}: {error.strerror}", path) from None


def check_replaceable(path: StrPath, is_own: Callable[[Path], bool], what: str) -> None:
    """Fail if ``path`` holds anything but an earlier output, which ``is_own`` can tell."""
    path = Path(path)
    if path.is_file() and path.stat().st_size and not is_own(path):
        cause = f"this is not {what} that vicinal made; choose another name, or move it away"
        raise InputError(cause, path)


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path with the same suffixes, which replaces ``path`` on success."""
    check_writable(path)
    target = Path(path).resolve()
    scratch = _scratch_for(target)
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        scratch.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        scratch.unlink(missing_ok=True)


def _scratch_for(path: Path) -> Path:
    return path.with_name(f".partial-{secrets.token_hex(4)}-{path.name[-50:]}")
