"""Threads, seeds, progress and memory limits, shared by every subsystem."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import cache, partial
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from vicinal._core import runtime as _runtime
from vicinal.errors import InputError, checking

type RandomState = int | np.random.RandomState | np.random.Generator | None
type Listener = Callable[[str, int, int], None]
"""Receives a stage's name, its finished steps and its total (0 when unknown)."""

_MAX_THREADS = 1024
_MAX_SIDE_BY_SIDE = 8
_ALWAYS_FREE_BYTES = 2**22
"""Asking about less memory than this would cost more than the work."""

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def progress_to(listener: Listener | None) -> Iterator[None]:
    """Send the progress of the work inside the block to ``listener``; ``None`` silences it.

    Parameters
    ----------
    listener
        Is called with a stage's name, its finished steps and its total.

    Examples
    --------
    >>> from vicinal import SimilarityForestRegressor
    >>> with progress_to(lambda stage, done, total: None):
    ...     model = SimilarityForestRegressor(20).fit([[0.1], [0.5], [0.9]], [1.0, 2.0, 4.0])
    """
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report_progress(stage: str, done: int, total: int) -> None:
    """Report on a loop that runs in Python."""
    if listener := _listener.get():
        listener(stage, done, total)


def control(n_jobs: int | None, stage: str | None = None) -> _runtime.Control:
    """The first argument of a call into Rust. Only a named stage reports its progress."""
    listener = _listener.get()
    on_progress = partial(listener, stage) if listener and stage else None
    return _runtime.Control(thread_count(n_jobs), on_progress)


def thread_count(n_jobs: int | None) -> int:
    """Read ``n_jobs`` as scikit-learn does: ``None`` is one thread, -1 every core."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"the number of threads must be a whole number, not 0; got {n_jobs!r}")
    return (
        min(int(n_jobs), _MAX_THREADS) if n_jobs > 0 else max(1, _usable_cores() + 1 + int(n_jobs))
    )


def blas_threads(n_jobs: int | None) -> AbstractContextManager[object]:
    """Hold NumPy's matrix products to ``n_jobs`` threads inside the block.

    Small products want one: idle BLAS threads keep spinning, and would slow the Rust core's.
    """
    if n_jobs == -1:
        return nullcontext()
    return _thread_pools().limit(limits=thread_count(n_jobs), user_api="blas")


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@cache
def _usable_cores() -> int:
    from joblib import cpu_count  # knows of affinity masks and container quotas

    return int(cpu_count())


def draw_seed(random_state: RandomState) -> int:
    """A 63-bit seed from a ``random_state``; a fresh one for ``None``."""
    with checking("random_state"):
        return int(np.random.default_rng(random_state).integers(2**63))


def require_memory(n_bytes: int, what: str, advice: str) -> None:
    """Refuse at once an allocation that this process could not make."""
    if n_bytes > _ALWAYS_FREE_BYTES and n_bytes > (room := free_memory()):
        raise InputError(
            f"{what} needs {n_bytes / 1e9:,.2f} GB of memory and {room / 1e9:,.2f} GB is free; "
            f"{advice}"
        )


def free_memory() -> int:
    """The bytes that this process may still take, on its machine and under its limits."""
    import psutil

    process = psutil.Process()
    used, room = process.memory_info(), [psutil.virtual_memory().available]
    if hasattr(psutil, "RLIMIT_AS"):
        cap, _ = process.rlimit(psutil.RLIMIT_AS)
        if cap != psutil.RLIM_INFINITY:
            room.append(cap - used.vms)
    return max(0, min(room + [cap - used.rss for cap in _control_group_caps()]))


def _control_group_caps(root: Path = Path("/")) -> Iterator[int]:
    """What this process may hold under each limit of a container or a cluster's job, on Linux.

    A limit of cgroup v2 or v1 is for the whole group, so what the others in it hold comes off.
    """
    import psutil

    own_bytes = psutil.Process().memory_info().rss
    groups = root / "proc/self/cgroup"
    for line in groups.read_text(encoding="utf-8").splitlines() if groups.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers in ("", "memory"):
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            own = Path(group.lstrip("/"))
            for folder in (own, *own.parents):
                group_folder = root / "sys/fs/cgroup" / controllers / folder
                with suppress(OSError, ValueError):  # not visible from here, or "max"
                    limit = int((group_folder / name).read_bytes())
                    yield limit - max(0, _held_by_group(group_folder, controllers) - own_bytes)


def _held_by_group(folder: Path, controllers: str) -> int:
    """The group's bytes, less the cached files that the kernel gives up when memory is short."""
    held, prefix = 0, "total_" if controllers else ""
    with suppress(OSError, ValueError):
        held = int(
            (folder / ("memory.usage_in_bytes" if controllers else "memory.current")).read_bytes()
        )
        counts = dict(
            line.split() for line in (folder / "memory.stat").read_text("utf-8").splitlines()
        )
        cached = ("active_file", "inactive_file", "slab_reclaimable")
        held -= sum(int(counts.get(prefix + name, 0)) for name in cached)
    return held


def side_by_side[T, R](
    work: Callable[[T], R], items: Iterable[T], n_jobs: int | None
) -> Iterator[R]:
    """``map``, a few items at once, so that Rust's threads stay busy during the serial parts.

    After Ctrl-C or an error, the other items stop when they next report progress.
    """
    stopped = threading.Event()

    def stop_if_asked(*_: object) -> None:
        if stopped.is_set():
            raise CancelledError

    def stoppable(item: T) -> R:
        with progress_to(stop_if_asked):
            return work(item)

    count = min(thread_count(n_jobs), _MAX_SIDE_BY_SIDE)
    with ThreadPoolExecutor(count) as threads:
        try:
            yield from threads.map(stoppable, items, buffersize=2 * count)
        finally:
            stopped.set()
