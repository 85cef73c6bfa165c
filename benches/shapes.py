"""Every public method of the forest, on simulated tables of many shapes."""

import copy
import os
import pickle
import tempfile
import warnings
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from benches.harness import THREADS, Methods, best_time, measure_process, sweep, table


@dataclass(frozen=True)
class Shape:
    n_rows: int
    width: int
    n_categorical: int = 0
    n_classes: int = 2
    n_trees: int = 200

    def draw(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Balanced classes; categories of 300 levels; two columns with a tenth missing."""
        random = np.random.default_rng(seed)
        x = random.normal(size=(self.n_rows, self.width)).astype(np.float32)
        x[:, : self.n_categorical] = random.integers(300, size=(self.n_rows, self.n_categorical))
        signal = x[:, -1] * x[:, -2] + x[:, -3] + np.sin(x[:, 0]) + random.normal(size=len(x)) / 2
        x[:, -2:][random.random((self.n_rows, 2)) < 0.1] = np.nan
        return x, signal.argsort().argsort() * self.n_classes // self.n_rows

    def model(self):
        from vicinal import SimilarityForestClassifier

        categorical = list(range(self.n_categorical))
        return SimilarityForestClassifier(
            self.n_trees, categorical_features=categorical, n_jobs=THREADS, random_state=0
        )


SHAPES = {
    "tiny, 100 x 5": Shape(100, 5),
    "usual, 10,000 x 20": Shape(10_000, 20),
    "ten times, 100,000 x 20": Shape(100_000, 20),
    "wide, 500 x 5,000": Shape(500, 5000),
    "5 categories, 10,000 x 10": Shape(10_000, 10, n_categorical=5),
    "10 classes, 5,000 x 20": Shape(5000, 20, n_classes=10),
    "1,000 trees, 5,000 x 20": Shape(5000, 20, n_trees=1000),
}


def forest_methods(name: str) -> Methods:
    from vicinal import SimilarityImputer

    shape, folder = SHAPES[name], tempfile.TemporaryDirectory()
    (x, y), (queries, _), model = shape.draw(0), shape.draw(1), shape.model()
    gapped = queries[np.isnan(queries[:, -1])][:1]
    categorical = list(range(shape.n_categorical))
    imputer = SimilarityImputer(categorical_features=categorical, n_jobs=THREADS, random_state=0)
    return {
        "`fit`": lambda: model.fit(x, y),
        "`predict`": lambda: model.predict(queries),
        "`apply`": lambda: model.apply(queries),
        "`kneighbors`": lambda: model.kneighbors(queries),
        "`similarity(top_k=15)`": lambda: model.similarity(top_k=15),
        "`outlier_scores`": model.outlier_scores,
        "`impute`": lambda: model.impute(queries),
        "`feature_importances_`": lambda: model.feature_importances_,
        "`save`": lambda: model.save(Path(folder.name, "model")),
        "`load`": lambda: model.load(Path(folder.name, "model")),
        "pickle": lambda: pickle.dumps(model),
        "one row: `predict`": lambda: model.predict(gapped),
        "one row: `kneighbors`": lambda: model.kneighbors(gapped),
        "one row: `impute`": lambda: model.impute(gapped),
        "`SimilarityImputer.fit_transform`": lambda: imputer.fit_transform(x),
    }


@cache
def fitted(shape: Shape) -> list[tuple[float, Any]]:
    """Our model and scikit-learn's, each with the seconds that it took."""
    from sklearn.ensemble import RandomForestClassifier

    x, y = shape.draw(0)
    peer = RandomForestClassifier(shape.n_trees, n_jobs=THREADS, random_state=0)
    return [best_time(lambda m=model: m.fit(x, y), budget=1) for model in (shape.model(), peer)]


def leads() -> str:
    def measure(name: str, shape: Shape) -> list:
        row, (ours, theirs) = shape.draw(1)[0][:1], fitted(shape)
        # scikit-learn answers one row faster without its threads.
        models = ours[1], copy.copy(theirs[1]).set_params(n_jobs=1)
        one_row = [best_time(lambda m=model: m.predict(row), 20)[0] for model in models]
        return [name, f"{theirs[0] / ours[0]:.1f}x", f"{one_row[1] / one_row[0]:.1f}x"]

    return table(["table", "`fit`", "one row"], (measure(*item) for item in SHAPES.items()))


def predicting() -> str:
    import lightgbm
    import ydf
    from sklearnex.ensemble import RandomForestClassifier as Intelex

    def columns(x: np.ndarray) -> dict:
        return {f"x{at}": np.ascontiguousarray(column) for at, column in enumerate(x.T)}

    def measure(name: str, shape: Shape) -> list:
        (x, y), (queries, answers) = shape.draw(0), shape.draw(1)
        filled, by_column = np.nan_to_num(queries, nan=-99), columns(queries)
        intelex = Intelex(shape.n_trees, n_jobs=THREADS, random_state=0)
        intelex.fit(np.nan_to_num(x, nan=-99), y)
        boosted = lightgbm.LGBMClassifier(n_estimators=shape.n_trees, n_jobs=THREADS, verbose=-1)
        boosted.fit(x, y, categorical_feature=list(range(shape.n_categorical)))
        forest = ydf.RandomForestLearner(
            label="y", num_trees=shape.n_trees, compute_oob_performances=False, num_threads=THREADS
        ).train(columns(x) | {"y": y}, verbose=0)
        calls = [
            *(lambda m=model: m.predict(queries) for _, model in fitted(shape)),
            lambda: intelex.predict(filled),
            lambda: forest.predict_class(by_column, num_threads=THREADS).astype(int),
            lambda: boosted.predict(queries),
        ]
        with warnings.catch_warnings(action="ignore"):
            runs = [best_time(call, budget=1) for call in calls]
        cells = [f"{1000 * s:,.1f} ({np.mean(called == answers):.3f})" for s, called in runs]
        ours, *theirs = (seconds for seconds, _ in runs)
        return [name, *cells, f"{theirs[0] / ours:.1f}x", f"{min(theirs) / ours:.1f}x"]

    header = ["table", "vicinal", "scikit-learn", "intelex", "YDF", "LightGBM"]
    header += ["lead on scikit-learn", "on the fastest"]
    return table(header, (measure(*item) for item in SHAPES.items()))


def scaling() -> str:
    from vicinal import SimilarityImputer

    def seconds(times: int) -> list[float]:
        shape, gapped = Shape(20_000 * times, 20), Shape(3000 * times, 20).draw(0)[0]
        model = shape.model().set_params(scoring="vote").fit(*shape.draw(0))
        imputer = SimilarityImputer(n_jobs=THREADS, random_state=0)
        calls = [
            lambda: model.similarity(kind="oob", top_k=10),
            model.outlier_scores,
            lambda: imputer.fit_transform(gapped),
        ]
        return [best_time(call, budget=2)[0] for call in calls]

    names = ['`similarity(kind="oob", top_k=10)`', "`outlier_scores`", "`SimilarityImputer`"]
    sizes = ["20,000", "20,000", "3,000"]
    rows = zip(names, sizes, seconds(1), seconds(10), strict=True)
    header = ["method", "rows", "seconds", "on ten times the rows", "ratio"]
    return table(header, ([*row, f"{row[3] / row[2]:.0f}x"] for row in rows))


def many_classes() -> str:
    code = (
        "import sys; from benches.shapes import Shape; shape = Shape(5000, 20, n_classes=300); "
        "model = shape.model().fit(*shape.draw(0)); model.predict(shape.draw(1)[0]); "
        "model.save(sys.argv[1])"
    )
    with tempfile.TemporaryDirectory() as folder:
        row = measure_process("-c", code, path := Path(folder, "model"))
        return table(["seconds", "peak GB", "model file, GB"], [[*row, path.stat().st_size / 1e9]])


def starting() -> str:
    import polars as pl

    x, y = Shape(60, 20).draw(0)
    with tempfile.TemporaryDirectory() as name:
        folder, frame = Path(name), pl.DataFrame(np.nan_to_num(x))
        frame[:, :5].with_columns(label=y).write_csv(folder / "table.csv")
        genes = pl.Series("gene", [f"g{row}" for row in range(len(x))])
        frame.insert_column(0, genes).write_csv(folder / "matrix.csv")
        rows = []
        for job, file in (("train", "table"), ("network", "matrix"), ("map", "matrix")):
            # An installed package has its byte code, which a checkout may not.
            run = ["-X", f"pycache_prefix={folder}/code", "-m", "vicinal", job]
            run += [folder / f"{file}.csv", "--out", folder / job, "--threads", THREADS]
            with mock.patch.dict(os.environ, PYTHONDONTWRITEBYTECODE=""):
                rows.append([f"`{job}`", min(measure_process(*run)[0] for _ in range(4))])
    return table(["command", "seconds"], rows)


def commands() -> str:
    import polars as pl

    def measure(name: str, shape: Shape, folder: Path) -> list:
        (x, y), csv, model = shape.draw(0), folder / "table.csv", folder / "model"
        pl.DataFrame(x, nan_to_null=True).with_columns(label=y).write_csv(csv)
        flags = ["--trees", shape.n_trees, "--threads", THREADS]
        flags += [f"--categorical=column_{at}" for at in range(shape.n_categorical)]
        runs = [
            ["train", csv, "--out", model, *flags],
            ["score", model, csv, "--out", folder / "scores.tsv", "--threads", THREADS],
            ["evaluate", csv, "--out", folder / "report", "--positive", 1, *flags],
        ]
        found = [measure_process("-m", "vicinal", *run) for run in runs]
        return [name, *(f"{seconds:.1f} ({peak:.2f})" for seconds, peak in found)]

    with tempfile.TemporaryDirectory() as folder:
        rows = [measure(*item, Path(folder)) for item in SHAPES.items()]
    return table(["table", "`train`", "`score`", "`evaluate`"], rows)


def methods() -> str:
    return sweep(forest_methods, SHAPES)


SECTIONS = {
    section.__name__: section
    for section in (leads, predicting, scaling, many_classes, methods, starting, commands)
}
