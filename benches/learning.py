"""Accuracy of the classifier and the regressor against LightGBM and scikit-learn's forests."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import load_diabetes, make_friedman1
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import log_loss, r2_score

import vicinal
from benches.harness import THREADS, data_dir, table
from vicinal.forest.attributes import Attributes
from vicinal.interactions import PreparedStudy, Study, prepare
from vicinal.interactions.pairs import Keys, pair_keys
from vicinal.stats.curves import precision_recall
from vicinal.stats.folds import stratified_folds

TREES, FOLDS, PREVALENCE = 200, 5, 1 / 601
LABELS = {
    "Sonar": "Class",
    "Glass": "Type",
    "penguins": "species",
    "Ionosphere": "Class",
    "HouseVotes84": "Class",
    "Soybean": "Class",
    "PimaIndiansDiabetes2": "diabetes",
    "Vehicle": "Class",
    "Vowel": "Class",
    "attrition": "Attrition",
    "credit_data": "Status",
    "spam": "type",
    "mlc_churn": "churn",
}
TARGETS = {"concrete": "compressive_strength", "ames": "Sale_Price"}
PLAIN = [
    "stress.correlation",
    "cell_cycle.correlation",
    "abundance.difference",
    "regulators.shared",
    "go.process_shared",
    "go.component_shared",
    "go.function_shared",
    "3did.binding_pairs",
    "y2h.found",
    "tap.found",
    "hms_pci.found",
    "synthetic_lethal.listed",
    "genome_context.listed",
    "essential.count",
]
"""The attributes of the example study that are most like the benchmark's."""
SLOW_BOOSTING = {
    "n_estimators": 400,
    "learning_rate": 0.03,
    "num_leaves": 15,
    "reg_lambda": 5,
    "colsample_bytree": 0.6,
}


@dataclass(frozen=True)
class Case:
    name: str
    x: np.ndarray
    y: np.ndarray
    categorical: list[int]
    folds: np.ndarray
    """Each row's fold; -1 for a row that is only trained on."""

    def held_out(self, learner: Learner) -> np.ndarray:
        """What ``learner`` predicts for the rows of each fold, in the table's order."""
        tested = [np.flatnonzero(self.folds == fold) for fold in range(self.folds.max() + 1)]
        found = [
            learner(np.delete(self.x, rows, axis=0), np.delete(self.y, rows), self.categorical)(
                self.x[rows]
            )
            for rows in tested
        ]
        return np.concatenate(found)[np.argsort(np.concatenate(tested))]

    @property
    def answers(self) -> np.ndarray:
        return self.y[self.folds >= 0]


type Learner = Callable[[np.ndarray, np.ndarray, list[int]], Callable[[np.ndarray], np.ndarray]]


def encoded(frame: pl.DataFrame) -> tuple[np.ndarray, list[int]]:
    attributes = Attributes.learn(frame, [own.name for own in frame if own.dtype == pl.String])
    return attributes.encode(frame), np.flatnonzero(attributes.categorical).tolist()


def public_table(name: str, label: str, seed: int = 0) -> Case:
    path = data_dir() / f"tables/{name}.csv.gz"
    frame = pl.read_csv(path, null_values="NA", infer_schema_length=None)
    (x, categorical), y = encoded(frame.drop(label)), frame[label].to_numpy()
    if name in TARGETS:
        return Case(name, x, y.astype(float), categorical, stratified_folds(0 * y, FOLDS, seed))
    y = np.unique(y, return_inverse=True)[1]
    return Case(name, x, y, categorical, stratified_folds(y, FOLDS, seed))


@cache
def yeast() -> PreparedStudy:
    example = Path(__file__).parent.parent / "docs/examples/yeast2004.toml"
    return prepare(Study.from_file(example, data_dir=data_dir() / "yeast"), n_jobs=THREADS)


def gold_standards() -> dict[str, Keys]:
    folder = data_dir() / "yeast/gold"
    members = pl.read_csv(folder / "CYC2008_complex.tab", separator="\t", infer_schema=False)
    complexes = {
        "CYC2008 co-complex": members.group_by("Complex").agg("ORF")["ORF"].to_list(),
        "MIPS co-complex": [
            line.upper().split()
            for line in (folder / "mips_complexes.txt").read_text().splitlines()
        ],
    }
    pairs = {
        name: [pair for members in own for pair in combinations(members, 2)]
        for name, own in complexes.items()
    }
    literature = pl.read_csv(folder / "literature_lit17.tsv.gz", separator="\t")
    pairs["literature, binary"] = literature.filter(category="Lit-BM")[:, [0, 2]].rows()
    keys = {}
    for name, own in pairs.items():
        a, b = (yeast().proteins.resolve(pl.Series(ends)) for ends in zip(*own, strict=True))
        keys[name] = np.unique(pair_keys(a, b)[(a >= 0) & (b >= 0) & (a != b)])
    return keys


def pair_tables_of_yeast(half: int = 0) -> Iterator[Case]:
    """The benchmark, and more tables with 2,000 positives and 30,000 random pairs to learn from."""
    parts = [
        pl.read_parquet(data_dir() / f"yeast/benchmark/{name}.parquet")
        for name in ("train", "test")
    ]
    frame = pl.concat(parts)
    (x, categorical), y = encoded(frame[:, 3:]), frame["label"].to_numpy()
    yield Case(
        "DIP 2004, the benchmark",
        x,
        y,
        categorical,
        -(np.arange(len(y)) < len(parts[0])).astype(int),
    )
    random, names = np.random.default_rng(0), yeast().attributes.names
    for name, positives in gold_standards().items():
        # Every second row of the rest is tested; the others chose the classifier's settings.
        negatives = yeast().space.sample(330_000, 0, excluding=positives)
        (learned, rest), (against, others) = (
            np.split(random.permutation(own), [size])
            for own, size in ((positives, 2000), (negatives, 30_000))
        )
        keys = np.r_[learned, against, rest[half::2], others[half::2]]
        x, y = yeast().attributes.rows(keys, THREADS), np.isin(keys, positives).astype(int)
        folds = np.where(np.arange(len(keys)) < len(learned) + len(against), -1, 0)
        yield Case(name, x.take([names.index(own) for own in PLAIN], axis=1), y, [], folds)
        if not name.startswith("MIPS"):
            yield Case(name, x, y, [], folds)


def ours(x, y, categorical):
    model = vicinal.SimilarityForestClassifier(
        categorical_features=categorical, n_jobs=THREADS, random_state=0
    )
    return model.fit(x, y).predict_proba


def scikit_learn(x, y, categorical):
    return RandomForestClassifier(TREES, n_jobs=THREADS, random_state=0).fit(x, y).predict_proba


def lightgbm(**settings) -> Learner:
    def fit(x, y, categorical):
        from lightgbm import LGBMClassifier

        model = LGBMClassifier(**settings, n_jobs=THREADS, verbose=-1, random_state=0)
        return model.fit(x, y, categorical_feature=categorical).predict_proba

    return fit


CLASSIFIERS = {
    "vicinal": ours,
    "LightGBM": lightgbm(),
    "LightGBM, slow": lightgbm(**SLOW_BOOSTING),
    "scikit-learn": scikit_learn,
}


def with_mean(names: list[str], figures: list[list[float]]) -> list[list[str]]:
    rows = zip([*names, "mean"], [*figures, np.mean(figures, axis=0)], strict=True)
    return [[name, *(f"{figure:.3f}" for figure in own)] for name, own in rows]


def pair_tables() -> str:
    names, figures = [], []
    for case in pair_tables_of_yeast():
        found = (case.held_out(learner)[:, 1] for learner in CLASSIFIERS.values())
        curves = [precision_recall(case.answers, own, PREVALENCE) for own in found]
        names.append(f"{case.name}, {case.x.shape[1]} attributes")
        figures.append([curve.average_precision for curve in curves])
    return table(["positives", *CLASSIFIERS], with_mean(names, figures))


def public_tables() -> str:
    names, accuracies, losses = [], [], []
    for case in (public_table(*own) for own in LABELS.items()):
        found = [case.held_out(learner) for learner in CLASSIFIERS.values()]
        names.append(
            f"{case.name}, {len(case.x):,} x {case.x.shape[1]}, {case.y.max() + 1} classes"
        )
        accuracies.append([np.mean(own.argmax(axis=1) == case.y) for own in found])
        losses.append([log_loss(case.y, own) for own in found])
    rows = [*with_mean(names, accuracies), ["mean log loss", *with_mean(names, losses)[-1][1:]]]
    return table(["table", *CLASSIFIERS], rows)


def regression_cases() -> Iterator[Case]:
    yield from (public_table(*own) for own in TARGETS.items())
    made = {
        "diabetes": load_diabetes(return_X_y=True),
        "Friedman 1, simulated": make_friedman1(5000, 20, noise=1, random_state=0),
    }
    for name, (x, y) in made.items():
        yield Case(name, x.astype(np.float32), y, [], stratified_folds(0 * y, FOLDS, 0))


def regressors() -> dict[str, Learner]:
    def vicinal_forest(x, y, categorical):
        model = vicinal.SimilarityForestRegressor(
            categorical_features=categorical, n_jobs=THREADS, random_state=0
        )
        return model.fit(x, y).predict

    def peer(share: float) -> Learner:
        model = RandomForestRegressor(TREES, max_features=share, n_jobs=THREADS, random_state=0)
        return lambda x, y, _: model.fit(x, y).predict

    return {"vicinal": vicinal_forest, "scikit-learn": peer(1.0), "with a third": peer(1 / 3)}


@cache
def regression_results() -> list[tuple[str, list[float], list[float]]]:
    """Each table's name, and each regressor's R² and seconds."""
    results = []
    for case in regression_cases():
        fits, times = [], []
        for learner in regressors().values():
            start = time.perf_counter()
            fits.append(r2_score(case.y, case.held_out(learner)))
            times.append(time.perf_counter() - start)
        results.append((f"{case.name}, {len(case.x):,} x {case.x.shape[1]}", fits, times))
    return results


def regression() -> str:
    names, fits, _ = zip(*regression_results(), strict=True)
    return table(["table", *regressors()], with_mean(list(names), list(fits)))


def regression_speed() -> str:
    rows = [
        [name, *times, *(f"{own / times[0]:.1f}x" for own in times[1:])]
        for name, _, times in regression_results()
    ]
    return table(["table", *regressors(), "lead", "lead on a third"], rows)


SECTIONS = {
    section.__name__: section
    for section in (pair_tables, public_tables, regression, regression_speed)
}
