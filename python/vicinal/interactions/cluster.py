"""Work on a Dask cluster, whose machines may differ from this one, or die."""

import logging
import pickle
import secrets
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

from vicinal.errors import InputError

_CONNECT_SECONDS = 10
_LOOK_SECONDS = 1.0
_PATIENCE_SECONDS = 120.0
"""How long to wait for a new worker once the last has gone."""
_RESUME = "then run the same command again, which resumes"


@contextmanager
def open_client(scheduler: str) -> Iterator[Any]:
    """A client of the scheduler at an address."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: install vicinal with its `dask` extra") from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        cause = f"no Dask scheduler answers at {scheduler!r} ({error})"
        raise InputError(
            f"{cause}; start one with `dask scheduler`, and give its address"
        ) from None
    # Dask logs a traceback for each mishap, which we name ourselves.
    logs = [logging.getLogger(name) for name in ("distributed.client", "tornado.application")]
    for log in logs:
        log.addFilter(_never)
    try:
        with client:
            if not client.nthreads():
                cause = f"the scheduler at {scheduler} has no workers yet"
                warnings.warn(f"{cause}; waiting for `dask worker {scheduler}`", stacklevel=3)
            yield client
    finally:
        for log in logs:
            log.removeFilter(_never)


def _never(_: logging.LogRecord) -> bool:
    return False


def run_on_cluster[R](
    client: Any, work: Callable[[range, int | None], R], shards: Sequence[range]
) -> Iterator[tuple[range, R]]:
    """Yield each shard with its result, in the order in which they end."""
    from distributed import KilledWorker, as_completed

    version, address = import_module("vicinal").__version__, client.scheduler.address
    task, tag, futures = _task(version), secrets.token_hex(8), []
    try:
        with warnings.catch_warnings():
            # Scattered data dies with its worker; a task, however large, is simply run again.
            warnings.filterwarnings("ignore", "Sending large graph")
            shared = client.submit(bytes, pickle.dumps(work), pure=False)
        futures = [client.submit(task, shared, tag, s.start, s.stop, pure=False) for s in shards]
        # With results, since fetching one from a worker that has died would wait unseen.
        running = as_completed(futures, loop=client.loop, with_results=True)
        for future, outcome in _watched(running, client, address):
            if isinstance(outcome, CancelledError):  # which is handed over, not raised
                raise outcome
            if isinstance(outcome, str):
                cause = f"{outcome}; install vicinal {version} on every worker and restart them"
                raise InputError(f"{cause}, {_RESUME}")
            future.release()
            yield outcome
    except KilledWorker:
        cause = "the same shard ended several workers, perhaps for lack of memory"
        raise InputError(f"{cause}; give them more or lower --shard-size, {_RESUME}") from None
    except Exception as error:
        if client.status == "running" and not isinstance(error, CancelledError | OSError):
            raise
        cause = f"the Dask scheduler at {address} stopped answering, or gave up the work"
        raise InputError(f"{cause}; start it again, {_RESUME}") from None
    finally:
        for future in futures:
            future.release()
        if client.status == "running":
            with suppress(OSError, CancelledError):
                client.run(
                    lambda dask_worker: setattr(dask_worker, "vicinal_work", None),
                    on_error="ignore",
                )


def _task(version: str) -> Callable[[bytes, str, int, int], Any]:
    """What a worker runs. It returns a shard with its result, or says why it will not.

    As an inner function it travels whole, so it runs where vicinal is missing or another release.
    """

    def score_shard(work: bytes, tag: str, start: int, stop: int) -> Any:
        import threading

        from distributed import get_worker

        worker = get_worker()
        try:
            if (found := import_module("vicinal").__version__) != version:
                return f"the worker at {worker.address} has vicinal {found}"
            # A worker's tasks share one copy of the work, and one pool of threads in Rust.
            with vars(worker).setdefault("vicinal_lock", threading.Lock()):
                kept = vars(worker).get("vicinal_work")
                if not kept or kept[0] != tag:
                    kept = vars(worker)["vicinal_work"] = (tag, pickle.loads(work))
        except ImportError as error:
            return f"the worker at {worker.address} lacks a package ({error})"
        return range(start, stop), kept[1](range(start, stop), worker.state.nthreads)

    return score_shard


def _watched(running: Any, client: Any, address: str) -> Iterator[Any]:
    """The futures and their results, with an eye on the workers, for which Dask waits for ever.

    Before the first worker it does wait, since they may stand in a cluster's queue.
    """
    looked, last_seen, has_warned = 0.0, None, False
    while not running.is_empty():
        if running.has_ready():
            yield next(running)
            last_seen = time.monotonic()
        elif (now := time.monotonic()) - looked < _LOOK_SECONDS:
            time.sleep(0.01)
        else:
            looked = now
            if client.status != "running":
                raise ConnectionError
            if client.nthreads():
                last_seen, has_warned = now, False
                continue
            advice = f"the cluster has no workers; start some with `dask worker {address}`"
            if last_seen and now - last_seen > _PATIENCE_SECONDS:
                raise InputError(f"{advice}, {_RESUME}")
            if not has_warned:
                warnings.warn(f"{advice}. Waiting", stacklevel=2)
                has_warned = True
