"""Growing, traversal and Eq. 3 against the peers; accuracy on the yeast benchmark."""

import random
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix
from sklearn.datasets import load_breast_cancer, load_digits, make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

from benches.harness import THREADS, best_time, data_dir, measure_process, table
from vicinal import SimilarityForestClassifier
from vicinal._core import runtime
from vicinal.forest.attributes import Attributes
from vicinal.forest.fitting import SCORINGS
from vicinal.forest.parameters import growth_of
from vicinal.stats.curves import precision_recall
from vicinal.stats.folds import stratified_folds

TREES, K = 200, 150
PAPER = {"scoring": "knn", "reference_fraction": 0.5, "n_neighbors": K}
PREVALENCE = 1 / 601


@dataclass(frozen=True)
class Case:
    name: str
    x: np.ndarray
    y: np.ndarray
    queries: np.ndarray
    answers: np.ndarray
    categorical: tuple[int, ...] = ()

    def fit(self, **parameters) -> SimilarityForestClassifier:
        parameters = {"n_jobs": THREADS, "random_state": 0} | parameters
        model = SimilarityForestClassifier(categorical_features=self.categorical, **parameters)
        return model.fit(self.x, self.y)

    def auc(self, scores: np.ndarray) -> float:
        return float(roc_auc_score(self.answers, scores))


@cache
def yeast(part: str) -> tuple[np.ndarray, np.ndarray]:
    frame = pl.read_parquet(data_dir() / f"yeast/benchmark/{part}.parquet")
    x = frame.drop("protein_a", "protein_b", "label")
    return Attributes.learn(x, "from_dtype").encode(x), frame["label"].to_numpy()


def cases() -> Iterator[Case]:
    (x, y), (queries, answers) = yeast("train"), yeast("test")
    yield Case("yeast, 32,024 x 15", x, y, queries, answers, (14,))
    small, labels = load_breast_cancer(return_X_y=True)
    small = small.astype(np.float32)
    yield Case("breast cancer, 379 x 30", small[190:], labels[190:], small[:190], labels[:190])
    for n_rows, width in ((4000, 500), (40_000, 20)):
        made, labels = make_classification(n_rows + 10_000, width, n_informative=12, random_state=1)
        made, name = made.astype(np.float32), f"simulated, {n_rows:,} x {width}"
        yield Case(name, made[:n_rows], labels[:n_rows], made[n_rows:], labels[n_rows:])
    x, y = np.r_[x, queries], np.r_[y, answers]
    tall, rest = np.split(np.random.default_rng(0).permutation(len(y)), [320_240])
    yield Case("yeast, 320,240 x 15", x[tall], y[tall], x[rest], y[rest], (14,))


def scikit_learn() -> RandomForestClassifier:
    return RandomForestClassifier(TREES, n_jobs=THREADS, random_state=0)


def growing() -> str:
    import biosphere
    import ydf
    from sklearnex.ensemble import RandomForestClassifier as Intelex

    def measure(case: Case) -> list:
        model = case.fit(scoring="vote", reference_fraction=0.5)
        forest, growth = model.model_.forest, growth_of(model, case.x.shape[1])
        rows = forest.rows.take(forest.grown_on)
        x, y, m = rows.x, rows.classes.astype(int), growth.max_features
        # biosphere and intelex take no gaps: a value below all others stands in.
        filled, queries = (np.nan_to_num(a, nan=-99).astype(float) for a in (x, case.queries))

        def columns(x: np.ndarray) -> dict:
            return {f"x{at}": np.ascontiguousarray(column) for at, column in enumerate(x.T)}

        def fit_biosphere():
            peer = biosphere.RandomForest(n_estimators=TREES, max_features=m, n_jobs=THREADS)
            peer.fit(filled, y.astype(float))
            return lambda: peer.predict(queries)

        def fit_intelex():
            peer = Intelex(TREES, n_jobs=THREADS, random_state=0).fit(filled.astype("f4"), y)
            return lambda: peer.predict_proba(queries.astype("f4"))[:, 1]

        def fit_scikit_learn():
            peer = scikit_learn().fit(x, y)
            return lambda: peer.predict_proba(case.queries)[:, 1]

        def fit_ydf():
            peer = ydf.RandomForestLearner(
                label="y",
                num_trees=TREES,
                max_depth=-1,
                min_examples=1,
                num_candidate_attributes=m,
                compute_oob_performances=False,
                num_threads=THREADS,
            ).train(columns(x) | {"y": y}, verbose=0)
            return lambda: peer.predict(columns(case.queries))

        ours, _ = best_time(lambda: growth.grow(rows, 0, THREADS))
        cells, times = [f"{ours:.3g} ({case.auc(model.interaction_score(case.queries)):.3f})"], []
        for fit in (fit_biosphere, fit_intelex, fit_scikit_learn, fit_ydf):
            seconds, predict = best_time(fit, budget=1.2)
            cells.append(f"{seconds:.3g} ({case.auc(predict()):.3f})")
            times.append(seconds)
        return [case.name, *cells, f"{min(times) / ours:.1f}x"]

    header = ["table", "vicinal", "biosphere", "intelex", "scikit-learn", "YDF", "lead"]
    return table(header, map(measure, cases()))


def scoring() -> str:
    from sparse_dot_topn import sp_matmul_topn

    def measure(case: Case) -> list:
        model = case.fit(**PAPER)
        indexed, queries = model.model_.forest.indexed, case.queries
        peer = scikit_learn().fit(case.x[~indexed], case.y[~indexed])
        starts = np.cumsum([0, *(tree.tree_.node_count for tree in peer.estimators_)])

        def incidence(x: np.ndarray) -> csr_matrix:
            leaves = (peer.apply(x) + starts[:-1]).astype(np.int32).ravel()
            parts = np.ones(len(leaves), np.float32), leaves, np.arange(len(x) + 1) * TREES
            return csr_matrix(parts, shape=(len(x), starts[-1]))

        reference, signs = incidence(case.x[indexed]).T.tocsr(), 2.0 * case.y[indexed] - 1

        def peer_eq3(x: np.ndarray) -> np.ndarray:
            return sp_matmul_topn(incidence(x), reference, K, n_threads=THREADS) @ signs / TREES

        # The peer gets a random part of the rows, large enough to hide its fixed costs.
        shuffled = queries[np.random.default_rng(0).permutation(len(queries))]
        few = shuffled[: 10_000 if len(case.x) < 100_000 else 2000]

        def rate(work, x: np.ndarray) -> float:
            return len(x) / best_time(lambda: work(x), budget=2)[0]

        rates = [
            rate(model.apply, queries),
            rate(peer.apply, shuffled[:100_000]),
            rate(model.decision_function, queries),
            rate(peer_eq3, few),
        ]
        leads = [f"{rates[at] / rates[at + 1]:.1f}x" for at in (0, 2)]
        return [case.name, *rates[:2], leads[0], *rates[2:], leads[1]]

    header = ["table", "`apply`", "scikit-learn", "lead", "Eq. 3", "+ sparse_dot_topn", "lead"]
    return table(header, map(measure, cases()))


def fitting() -> str:
    def measure(case: Case) -> list:
        settings = [{}, {"scoring": "knn"}, PAPER]
        ours = [best_time(lambda s=s: case.fit(**s), budget=1.5) for s in settings]
        seconds, peer = best_time(lambda: scikit_learn().fit(case.x, case.y), budget=1.5)
        queries = case.queries[:100_000]
        rates = [
            len(queries) / best_time(lambda m=m: m.predict_proba(queries), budget=1)[0]
            for m in (ours[0][1], peer)
        ]
        return [case.name, *(own for own, _ in ours), seconds, *rates]

    header = ["table", "default", "Eq. 3, k learned", "paper's", "scikit-learn"]
    return table([*header, "default, rows/s", "scikit-learn, rows/s"], map(measure, cases()))


def plain_python() -> str:
    from tests.forest.cases import as_lists
    from tests.reference import forest as reference

    case = next(cases())
    model = case.fit(**PAPER)
    forest, growth = model.model_.forest, growth_of(model, 15)
    grown, indexed = forest.rows.take(forest.grown_on), forest.rows.take(forest.indexed)
    grower = reference.Grower(2, grown.categorical, growth.max_features, 15)
    rows, classes, below = as_lists(grown.x), grown.classes.tolist(), random.Random(0).randrange
    n_trees = 10
    slow_growing, trees = best_time(
        lambda: [grower.grow(rows, classes, [1] * len(rows), below) for _ in range(n_trees)], 1
    )
    index = reference.LeafIndex(trees * (TREES // n_trees), as_lists(indexed.x))
    signs, queries = (2 * indexed.classes.astype(int) - 1).tolist(), as_lists(case.queries[::3000])
    slow_scoring, _ = best_time(
        lambda: [reference.interaction_score(index.similarities(q), signs, K) for q in queries], 1
    )
    slow = [n_trees / slow_growing, len(queries) / slow_scoring]
    fast = {}
    for path in runtime.simd_paths():
        runtime.use_simd_path(path)
        fast[path] = [
            TREES / best_time(lambda: growth.grow(grown, 0, THREADS), 3)[0],
            len(case.queries) / best_time(lambda: model.decision_function(case.queries), 2)[0],
        ]
    rows = [
        [
            step,
            slow[at],
            *(rates[at] for rates in fast.values()),
            f"{fast[path][at] / slow[at]:,.0f}x",
        ]
        for at, step in enumerate(["growing, trees/s", "Eq. 3, rows/s"])
    ]
    return table(["step", "plain Python", *fast, "ratio"], rows)


def accuracy() -> str:
    import lightgbm

    (x, y), (queries, answers) = yeast("train"), yeast("test")
    settings = {"objective": "binary", "learning_rate": 0.03, "num_leaves": 15, "lambda_l2": 5}
    settings |= {"feature_fraction": 0.6, "num_threads": THREADS, "verbose": -1}

    def ours(**parameters):
        return lambda x, y, seed: (
            Case("", x, y, x, y, (14,)).fit(random_state=seed, **parameters).interaction_score
        )

    methods = {f"`{name}`": ours(scoring=name) for name in SCORINGS}
    methods["the paper's settings"] = ours(**PAPER)
    methods["LightGBM"] = lambda x, y, seed: (
        lightgbm.train(settings | {"seed": seed}, lightgbm.Dataset(x, y), 400).predict
    )
    rows, folds = [], stratified_folds(y, 5, 0)
    for name, fit in methods.items():
        held_out = np.empty(len(y))
        for fold in range(5):
            held_out[folds == fold] = fit(x[folds != fold], y[folds != fold], 0)(x[folds == fold])
        curves = [
            precision_recall(answers, fit(x, y, seed)(queries), PREVALENCE) for seed in range(3)
        ]
        figures = [
            precision_recall(y, held_out, PREVALENCE).average_precision,
            np.mean([curve.average_precision for curve in curves]),
            np.mean([curve.recall_at_precision(0.5) for curve in curves]),
        ]
        rows.append([name, *(f"{figure:.3f}" for figure in figures)])
    return table(["method", "cross-validated AP", "test AP", "test recall at precision 0.5"], rows)


def other_tables() -> str:
    digits = load_digits(return_X_y=True)
    rows = []
    for case in [
        *list(cases())[1:4],
        Case("digits, 899 x 64", *(a[at::2] for at in (0, 1) for a in digits)),
    ]:
        models = [case.fit(scoring=name) for name in SCORINGS] + [
            scikit_learn().fit(case.x, case.y)
        ]
        rows.append([case.name, *(f"{m.score(case.queries, case.answers):.3f}" for m in models)])
    return table(["table", *(f"`{name}`" for name in SCORINGS), "scikit-learn"], rows)


def commands() -> str:
    benchmark = data_dir() / "yeast/benchmark"
    with tempfile.TemporaryDirectory() as folder:
        model, out, rows = Path(folder, "model"), Path(folder, "scores.tsv"), []
        test = pl.read_parquet(benchmark / "test.parquet")
        long = pl.concat([test.lazy()] * 34).head(10_000_000)
        long.sink_parquet(Path(folder, "long.parquet"))
        long.sink_csv(Path(folder, "long.csv"))
        test.head(1).write_csv(Path(folder, "one.csv"))
        runs = {
            "`train`, 32,024 rows": ["train", benchmark / "train.parquet", "--label", "label"],
            "`score`, 1 row": ["score", model, Path(folder, "one.csv")],
            "`score`, 301,012 rows of Parquet": ["score", model, benchmark / "test.parquet"],
            "`score`, 10 million rows of Parquet": ["score", model, Path(folder, "long.parquet")],
            "`score`, 10 million rows of CSV": ["score", model, Path(folder, "long.csv")],
        }
        for name, arguments in runs.items():
            target = model if arguments[0] == "train" else out
            rows.append(
                [
                    name,
                    *measure_process(
                        "-m", "vicinal", *arguments, "--out", target, "--threads", THREADS
                    ),
                ]
            )
        rows.append(["`--help`", *measure_process("-m", "vicinal", "--help")])
    return table(["command", "seconds", "peak GB"], rows)


SECTIONS = {
    section.__name__: section
    for section in (growing, scoring, fitting, plain_python, accuracy, other_tables, commands)
}
