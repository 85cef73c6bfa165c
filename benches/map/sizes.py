"""Time and memory from tiny to large, through Python and the command, and plain Python's time."""

import json
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from benches.harness import THREADS, Methods, best_time, measure_process, sweep, table
from benches.map import data
from tests.reference import map as reference
from vicinal import SimilarityForestClassifier, SimilarityMap

_FIT = """
import json, sys, time
from pathlib import Path
import numpy as np
from vicinal import SimilarityMap
values, options = np.load(sys.argv[1]), json.loads(sys.argv[2])
start = time.perf_counter()
model = SimilarityMap(random_state=0, **options).fit(values)
Path(sys.argv[3]).write_text(str(time.perf_counter() - start))
"""


def _fit_alone(folder, values, **options):
    """Seconds in `fit`, and the peak gigabytes of a process that loads the array and fits."""
    np.save(folder / "values.npy", values)
    settings = json.dumps({"n_jobs": THREADS, **options})
    peak = measure_process("-c", _FIT, folder / "values.npy", settings, folder / "seconds")[1]
    return float((folder / "seconds").read_text()), peak


def million():
    values = data.simulated(1_000_000, 50)
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            (preset, *_fit_alone(Path(folder), values, preset=preset, metric="euclidean"))
            for preset in ("neighbors", "distances")
        ]
    return table(["preset", "seconds", "peak GB"], rows)


def by_forest():
    values, labels = make_blobs(100_000, 10, centers=6, cluster_std=4, random_state=0)
    forest = SimilarityForestClassifier(n_jobs=THREADS, random_state=0).fit(values, labels)
    listing, similarity = best_time(lambda: forest.similarity(top_k=30), 1)
    model = SimilarityMap(metric="similarity", n_jobs=THREADS, random_state=0)
    mapping, found = best_time(lambda: model.fit(similarity).labels_, 1)
    header = ["`similarity(top_k=30)`, s", "map and clusters, s", "clusters", "adjusted Rand"]
    return table(
        header, [(listing, mapping, model.n_clusters_, adjusted_rand_score(labels, found))]
    )


def sizes():
    rows = []
    for n, width, gaps in [
        (100, 20, 0.03),
        (6000, 170, 0.03),
        (60_000, 170, 0.03),
        (1000, 5000, 0),
    ]:
        values = data.simulated(n, width).round(3)
        values[np.random.default_rng(0).random(values.shape) < gaps] = np.nan
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            frame = pl.DataFrame(
                values, [f"e{column}" for column in range(width)], nan_to_null=True
            )
            frame.insert_column(0, pl.Series("gene", [f"g{row}" for row in range(n)]))
            frame.write_csv(folder / "m.tsv", separator="\t")
            fits = [
                _fit_alone(folder, values, preset=preset) for preset in ("neighbors", "distances")
            ]
            flags = "--out", folder / "out", "--threads", THREADS
            command = measure_process("-m", "vicinal", "map", folder / "m.tsv", *flags)
        cells = (f"{seconds:.3g} s, {peak:.2f} GB" for seconds, peak in [*fits, command])
        rows.append((f"{n:,} by {width:,}", f"{gaps:.0%}", *cells))
    return table(
        ["genes by experiments", "gaps", "`fit`, neighbors", "`fit`, distances", "`vicinal map`"],
        rows,
    )


SHAPES = {
    "100 x 20": (100, 20),
    "6,000 x 170": (6000, 170),
    "60,000 x 170": (60_000, 170),
    "1,000 x 5,000": (1000, 5000),
    "200,000 x 6": (200_000, 6),
}


def map_methods(name: str) -> Methods:
    values = data.simulated(SHAPES[name][0] + 1000, SHAPES[name][1])
    values[np.random.default_rng(0).random(values.shape) < 0.03] = np.nan
    new, values = values[:1000], values[1000:]
    warnings.simplefilter("ignore")
    model, distances, euclidean = (
        SimilarityMap(**options, n_jobs=THREADS, random_state=0)
        for options in ({}, {"preset": "distances"}, {"metric": "euclidean"})
    )
    methods = {
        "`fit`": lambda: model.fit(values),
        "`fit`, Euclidean": lambda: euclidean.fit(values),
        "`fit`, distances": lambda: distances.fit(values),
        "`transform`, 1,000 rows": lambda: model.transform(new),
        "one row: `transform`": lambda: model.transform(new[:1]),
        "one row: `transform`, distances": lambda: distances.transform(new[:1]),
        "`faithfulness_`": lambda: model.faithfulness_,
        "`feature_scores_`": lambda: model.feature_scores_,
        "`feature_pvalues_`": lambda: model.feature_pvalues_,
        "`feature_embedding_`": lambda: model.feature_embedding_,
        "`memberships_`": lambda: model.memberships_,
        "`similar_pairs`": model.similar_pairs,
    }
    return methods | ({"`sample`, distances": distances.sample} if len(values) <= 10_000 else {})


def methods():
    return sweep(map_methods, SHAPES)


def plain_python():
    values = data.profiles("Gasch", 400)
    model = SimilarityMap("distances", metric="euclidean", n_jobs=THREADS, random_state=0)
    fast = best_time(lambda: model.fit(values), 20)[0]
    start = time.perf_counter()
    energy = reference.descend(reference.distances(values.tolist()))[0]
    slow = time.perf_counter() - start
    rows = [
        ("vicinal", fast, 1.0, f"{model.energy_:.1f}"),
        ("plain Python", slow, slow / fast, f"{energy:.1f}"),
    ]
    return table(["method", "seconds", "times vicinal's", "Q"], rows)
