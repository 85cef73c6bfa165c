"""Timing, memory and tables, shared by every suite."""

import contextlib
import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import psutil

THREADS = 2


def data_dir() -> Path:
    """The folder that holds yeast/, networks/ and formats/."""
    if "VICINAL_DATA" not in os.environ:
        sys.exit("set VICINAL_DATA to the folder of real data")
    return Path(os.environ["VICINAL_DATA"])


def best_time[T](work: Callable[[], T], repeats: int = 5, budget: float = 3.0) -> tuple[float, T]:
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


Methods = dict[str, Callable[[], object]]


def sweep(methods_for: Callable[[str], Methods], shapes: Iterable[str]) -> str:
    """Milliseconds of each method on each shape, which gets a process of its own."""
    columns = {}
    with tempfile.TemporaryDirectory() as folder:
        for shape in shapes:
            where, out = (methods_for.__module__, methods_for.__name__), Path(folder, "times")
            _, peak = measure_process("-m", __name__, *where, shape, out)
            columns[shape] = json.loads(out.read_text()) | {"peak GB": f"{peak:.2f}"}
    names = max(columns.values(), key=len)
    rows = ([name, *(column.get(name) for column in columns.values())] for name in names)
    return table(["ms", *columns], rows)


def _time_methods(module: str, function: str, shape: str, out: str) -> None:
    """In order, as later methods may need earlier ones. Only those on one row are repeated."""
    times = {}
    for name, work in getattr(importlib.import_module(module), function)(shape).items():
        ms = 1000 * best_time(work, 20 if name.startswith("one ") else 1)[0]
        times[name] = f"{ms:,.0f}" if ms >= 10 else f"{ms:.2g}"
    Path(out).write_text(json.dumps(times))


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """A Markdown table, with floats at three significant digits."""

    def cell(value: Any) -> str:
        if isinstance(value, float):
            return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
        return "" if value is None else str(value)

    lines = [header, ["---"] * len(header), *([cell(value) for value in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


if __name__ == "__main__":
    _time_methods(*sys.argv[1:])
