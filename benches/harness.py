"""Timing, memory and tables, shared by every suite."""

import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import psutil

THREADS = 2
T = TypeVar("T")


def data_dir() -> Path:
    """The folder that holds yeast/, networks/ and formats/."""
    if "VICINAL_DATA" not in os.environ:
        sys.exit("set VICINAL_DATA to the folder of real data")
    return Path(os.environ["VICINAL_DATA"])


def best_time(work: Callable[[], T], repeats: int = 5, budget: float = 3.0) -> tuple[float, T]:
    """The shortest of ``repeats`` runs, or of as many as start within ``budget`` seconds."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def measure_process(*arguments: object) -> tuple[float, float]:
    """Seconds and peak resident gigabytes of ``python ARGUMENTS``, sampled every 10 ms."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    if process.returncode:
        sys.exit(f"{arguments} exited with {process.returncode}")
    return time.perf_counter() - start, peak / 1e9


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """A Markdown table, with floats at three significant digits."""

    def cell(value: Any) -> str:
        if isinstance(value, float):
            return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
        return "" if value is None else str(value)

    lines = [header, ["---"] * len(header), *([cell(value) for value in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
