"""Imputation and cross-validation against scikit-learn, and the checks of their honesty."""

import warnings

import numpy as np
import polars as pl
from sklearn import datasets
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

from benches.forest import PAPER, PREVALENCE, scikit_learn, yeast
from benches.harness import THREADS, best_time, data_dir, table
from vicinal import SimilarityForestClassifier, SimilarityImputer
from vicinal.evaluation import TableProblem, cross_validate
from vicinal.forest.gaps.paper import MISSING
from vicinal.stats.curves import SortedScores, bootstrap, interval, precision_recall


def classifier(**parameters) -> SimilarityForestClassifier:
    return SimilarityForestClassifier(
        prevalence=PREVALENCE,
        categorical_features=[14],
        n_jobs=THREADS,
        random_state=0,
        **parameters,
    )


def imputation() -> str:
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    def shared(name: str) -> np.ndarray:
        return (
            pl.read_csv(data_dir() / f"networks/{name}.tsv", separator="\t")
            .to_numpy()
            .astype(float)
        )

    def numbers(name: str) -> np.ndarray:
        frame = pl.read_csv(data_dir() / f"tables/{name}.csv.gz", infer_schema_length=None)
        return frame.select(pl.selectors.numeric()).to_numpy().astype(float)

    tables = {
        "examination marks": shared("marks"),
        "diabetes": datasets.load_diabetes().data,
        "isoprenoid genes, the first 12": shared("isoprenoid")[:, :12],
        "concrete": numbers("concrete"),
        "vehicle silhouettes": numbers("Vehicle"),
        "Sachs cytometry": np.log(shared("sachs")),
    }
    rows = []
    for name, x in tables.items():
        x = (x - x.mean(axis=0)) / x.std(axis=0)
        gaps = np.random.default_rng(1).random(x.shape) < 0.2
        masked = np.where(gaps, np.nan, x)
        forest = RandomForestRegressor(n_jobs=THREADS, random_state=0)
        imputers = (
            SimilarityImputer(n_jobs=THREADS, random_state=0),
            IterativeImputer(forest, max_iter=3),
        )
        with warnings.catch_warnings(action="ignore"):
            runs = [
                best_time(lambda own=own, m=masked: own.fit_transform(m), budget=0.5)
                for own in imputers
            ]
        errors = [f"{np.sqrt(np.square(filled - x)[gaps].mean()):.3f}" for _, filled in runs]
        times = [seconds for seconds, _ in runs]
        rows.append(
            [f"{name}, {len(x):,} x {x.shape[1]}", *errors, *times, f"{times[1] / times[0]:.0f}x"]
        )
    return table(["table", "error", "scikit-learn's", "seconds", "scikit-learn's", "lead"], rows)


def speed() -> str:
    (x, y), (queries, answers) = yeast("train"), yeast("test")
    pairs = pl.read_parquet(data_dir() / "yeast/benchmark/train.parquet")[:, :2].to_numpy()
    ours, found = best_time(
        lambda: cross_validate(TableProblem(x, y, classifier(), pairs=pairs)), 1
    )
    peer, _ = best_time(lambda: cross_val_predict(scikit_learn(), x, y, method="predict_proba"), 1)

    def resampled(labels: np.ndarray, scores: np.ndarray, seed: int) -> tuple[float, np.ndarray]:
        ranking = SortedScores(labels, scores)

        def statistic(counts: np.ndarray | None) -> float:
            return ranking.curve(PREVALENCE, counts).average_precision

        return statistic(None), bootstrap(statistic, labels, seed=seed)

    estimate, estimates = resampled(y, found.probabilities, 0)
    test, tests = resampled(answers, classifier().fit(x, y).decision_function(queries), 1)
    low, high = interval(estimates - tests)
    return table(
        ["measure", "value"],
        [
            ["five folds, with controls, intervals and importance", f"{ours:.1f} s"],
            ["`cross_val_predict` of 200 trees", f"{peer:.1f} s"],
            ["AP that `evaluate` gives on the training table", f"{estimate:.3f}"],
            ["AP on the test table", f"{test:.3f}"],
            [
                "their difference, with its 95% interval",
                f"{estimate - test:.3f} ({low:.3f} to {high:.3f})",
            ],
        ],
    )


def gaps() -> str:
    (x, y), (queries, answers) = yeast("train"), yeast("test")
    kept = (answers == 1) | (np.arange(len(answers)) % 3 == 0)
    queries, answers = queries[kept], answers[kept]
    imputer = SimilarityImputer(categorical_features=[14], n_jobs=THREADS, random_state=0)
    models = {f'`missing="{name}"`': classifier(missing=name, **PAPER) for name in MISSING}
    models["`SimilarityImputer` first"] = make_pipeline(imputer, classifier(**PAPER))
    rows = []
    for name, model in models.items():
        model.fit(x, y)
        own = model[-1] if hasattr(model, "steps") else model
        curve = precision_recall(answers, model.decision_function(queries), PREVALENCE)
        figures = (
            own.held_out_curve_.average_precision,
            curve.average_precision,
            curve.recall_at_precision(0.5),
        )
        rows.append([name, *(f"{figure:.3f}" for figure in figures)])
    return table(
        ["gaps", "AP as reported", "test AP", "test recall at precision 0.5"],
        rows,
    )


SECTIONS = {section.__name__: section for section in (imputation, speed, gaps)}
