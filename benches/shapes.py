"""Every public method of the forest's estimators, on shapes that nothing was tuned to."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from benches.harness import THREADS, best_time, measure_process, table

SHAPES = {
    "tiny, 100 x 5": {"n_rows": 100, "width": 5},
    "balanced, 10,000 x 20": {"n_rows": 10_000, "width": 20},
    "tall, 100,000 x 8": {"n_rows": 100_000, "width": 8},
    "wide, 500 x 5,000": {"n_rows": 500, "width": 5000},
    "5 categories of 300 levels, 10,000 x 10": {"n_rows": 10_000, "width": 10, "n_categorical": 5},
    "10 classes, 5,000 x 20": {"n_rows": 5000, "width": 20, "n_classes": 10},
    "1,000 trees, 5,000 x 20": {"n_rows": 5000, "width": 20, "n_trees": 1000},
}


def time_methods(n_rows, width, n_categorical=0, n_classes=2, n_trees=200) -> dict[str, float]:
    from vicinal import SimilarityForestClassifier

    random = np.random.default_rng(0)
    x = random.normal(size=(n_rows, width)).astype(np.float32)
    x[:, :n_categorical] = random.integers(300, size=(n_rows, n_categorical))
    signal = x[:, -1] * x[:, -2] + x[:, -3] + np.sin(x[:, 0]) + random.normal(size=n_rows) / 2
    y = signal.argsort().argsort() * n_classes // n_rows
    x[:, -2:][random.random((n_rows, 2)) < 0.1] = np.nan
    model = SimilarityForestClassifier(
        n_trees, categorical_features=list(range(n_categorical)), n_jobs=THREADS, random_state=0
    )
    with tempfile.TemporaryDirectory() as folder:
        methods = {
            "fit": lambda: model.fit(x, y),
            "predict": lambda: model.predict(x),
            "one row": lambda: model.predict(x[:1]),
            "apply": lambda: model.apply(x),
            "15 neighbours": lambda: model.kneighbors(x),
            "OOB top 15": lambda: model.similarity(top_k=15),
            "outliers": model.outlier_scores,
            "impute": lambda: model.impute(x),
            "save": lambda: model.save(Path(folder, "model")),
            "load": lambda: model.load(Path(folder, "model")),
        }
        return {
            name: best_time(work, 5 if name == "one row" else 1)[0]
            for name, work in methods.items()
        }


def forest() -> str:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name in SHAPES:
            _, peak = measure_process("-m", "benches.shapes", name, out := Path(folder, "times"))
            times = json.loads(out.read_text())
            rows.append(
                [
                    name,
                    *(
                        f"{1000 * own:,.0f}" if own > 0.01 else f"{1000 * own:.1f}"
                        for own in times.values()
                    ),
                    peak,
                ]
            )
    return table(["simulated table", *times, "peak GB"], rows)


SECTIONS = {"forest": forest}

if __name__ == "__main__":
    Path(sys.argv[2]).write_text(json.dumps(time_methods(**SHAPES[sys.argv[1]])))
