"""The reader of matrices, against Polars reading the same file and doing nothing else."""

import gzip
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benches.harness import table
from vicinal.io.matrices import read_matrix

GENES, SAMPLES = 60_000, 1000
REPEATS = 3


def _simulated(kind: str) -> pl.DataFrame:
    random = np.random.default_rng(0)
    levels = random.normal(3, 2, (GENES, 1))
    if kind == "counts":
        values = random.poisson(np.exp(levels), (GENES, SAMPLES))
    else:
        values = (levels + random.normal(size=(GENES, SAMPLES))).round(4)
    if kind == "gaps":
        values[random.random(values.shape) < 0.1] = np.nan
    frame = pl.DataFrame(values, [f"s{number}" for number in range(SAMPLES)], nan_to_null=True)
    return frame.insert_column(0, pl.Series("gene", [f"ENSG{row:011}" for row in range(GENES)]))


def _best_seconds(*works: Callable[[], object]) -> np.ndarray:
    """The least wall and processor time of each, taken in turns."""
    times = np.empty((REPEATS, len(works), 2))
    for repeat, place in np.ndindex(REPEATS, len(works)):
        start = np.array([time.perf_counter(), time.process_time()])
        works[place]()
        times[repeat, place] = np.array([time.perf_counter(), time.process_time()]) - start
    return times.min(axis=0)


def matrix() -> str:
    cases = [
        ("counts", "counts", "m.tsv"),
        ("decimals", "decimals", "m.tsv"),
        ("decimals, a tenth `NA`", "gaps", "m.tsv"),
        ("counts, gzipped", "counts", "m.tsv.gz"),
    ]
    rows = []
    for title, kind, name in cases:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, name)
            with gzip.open(path, "wb", 1) if path.suffix == ".gz" else path.open("wb") as stream:
                _simulated(kind).write_csv(stream, separator="\t", null_value="NA")
            gap = "NA" if kind == "gaps" else None
            bare = partial(pl.read_csv, path, separator="\t", null_values=gap)
            polars, ours = _best_seconds(bare, partial(read_matrix, path))
            megabytes = round(path.stat().st_size / 1e6)
            rows.append([title, megabytes, polars[0], ours[0], *(ours / polars)])
    return table(["values", "MB", "Polars, s", "vicinal, s", "ratio", "ratio of CPU time"], rows)


SECTIONS = {"matrix": matrix}
