"""Every public method of the forest, on simulated tables of many shapes."""

import pickle
import tempfile
from dataclasses import dataclass
from pathlib import Path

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


def leads() -> str:
    from sklearn.ensemble import RandomForestClassifier

    def measure(name: str, shape: Shape) -> list:
        (x, y), (queries, answers) = shape.draw(0), shape.draw(1)
        peer = RandomForestClassifier(shape.n_trees, n_jobs=THREADS, random_state=0)
        times, accuracies = [], []
        for model in (shape.model(), peer):
            fitting, _ = best_time(lambda m=model: m.fit(x, y), budget=1)
            predicting, called = best_time(lambda m=model: m.predict(queries), budget=1)
            # scikit-learn answers one row faster without its threads.
            peer.set_params(n_jobs=1 if model is peer else THREADS)
            one_row, _ = best_time(lambda m=model: m.predict(queries[:1]), 20)
            times.append(np.array([fitting, predicting, one_row]))
            accuracies.append(f"{np.mean(called == answers):.3f}")
        ratios = [f"{ratio:.1f}x" for ratio in times[1] / times[0]]
        return [name, *ratios, *accuracies]

    header = ["table", "`fit`", "`predict`", "one row", "accuracy", "scikit-learn's"]
    return table(header, (measure(*item) for item in SHAPES.items()))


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


SECTIONS = {"methods": lambda: sweep(forest_methods, SHAPES), "leads": leads, "commands": commands}
