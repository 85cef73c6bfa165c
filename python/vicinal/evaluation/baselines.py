"""What the method is compared with: the paper's Figure 3, and gradient boosting.

Each gets the same fold, a coding of gaps and categories that suits it, and its main setting tuned
within the training rows.
"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    AdaBoostClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedShuffleSplit
from sklearn.naive_bayes import CategoricalNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from vicinal.arrays import Floats, Mask, Matrix
from vicinal.evaluation.controls import Baseline, capped
from vicinal.evaluation.problems import Problem
from vicinal.runtime import thread_count

_MAX_ONE_HOT_LEVELS = 30
_BAYES_BINS = 10


def _as_they_are(problem: Problem, x: Matrix, queries: Matrix) -> tuple[Any, Any]:
    return _coded(problem, x, queries, "passthrough")


def _standardised(problem: Problem, x: Matrix, queries: Matrix) -> tuple[Any, Any]:
    fill = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    return _coded(problem, x, queries, make_pipeline(fill, StandardScaler()))


def _coded(problem: Problem, x: Matrix, queries: Matrix, numbers: Any) -> tuple[Any, Any]:
    levels = OneHotEncoder(
        handle_unknown="ignore", max_categories=_MAX_ONE_HOT_LEVELS, sparse_output=False
    )
    is_level = np.array(problem.categorical)
    coder = make_column_transformer((numbers, ~is_level), (levels, is_level)).fit(x)
    x, queries = coder.transform(x), coder.transform(queries)
    x[:, np.isnan(x).all(axis=0)] = 0
    return x, queries


def _binned(problem: Problem, x: Matrix, queries: Matrix) -> tuple[Any, Any]:
    """Deciles of the distinct values and of the rows, and a bin for gaps."""
    bins = np.zeros((len(x) + len(queries), x.shape[1]), dtype=int)
    for at, column in enumerate(np.r_[x, queries].T):
        values = x[~np.isnan(x[:, at]), at]
        edges = np.unique(values)
        if len(edges) > _BAYES_BINS and not problem.categorical[at]:
            cuts = np.linspace(0, 1, _BAYES_BINS + 1)
            edges = np.unique([np.quantile(own, cuts, method="lower") for own in (values, edges)])
        bins[:, at] = np.where(np.isnan(column), 0, 1 + np.searchsorted(edges[:-1], column))
    return bins[: len(x)], bins[len(x) :]


def _learner(
    code: Callable[[Problem, Matrix, Matrix], tuple[Any, Any]],
    make: Callable[[], Any],
    **choices: list[Any],
) -> Baseline:
    def baseline(problem: Problem, seen: Mask, held: Mask, seed: int) -> Floats:
        seen = capped(problem, seen, seed)
        (x, queries), labels = code(problem, problem.x[seen], problem.x[held]), problem.labels[seen]
        model, grid = make(), dict(choices)
        settings = {
            "random_state": seed % 2**32,
            "min_categories": 1 + np.r_[x, queries].max(axis=0),
        }
        if isinstance(model, RandomForestClassifier):
            settings["n_jobs"] = thread_count(problem.n_jobs)
        model.set_params(**{k: v for k, v in settings.items() if k in model.get_params()})
        if "n_neighbors" in grid:
            grid["n_neighbors"] = [k for k in grid["n_neighbors"] if 2 * k < len(x)] or [1]
        if grid:
            split = StratifiedShuffleSplit(1, test_size=0.3, random_state=seed % 2**32)
            model = GridSearchCV(model, grid, scoring="average_precision", cv=split)
        with warnings.catch_warnings(), threadpool_limits(thread_count(problem.n_jobs)):
            warnings.simplefilter("ignore", ConvergenceWarning)
            model.fit(x, labels)
        if hasattr(model, "decision_function"):
            return model.decision_function(queries)
        if isinstance(model, CategoricalNB):  # its probabilities round to 1
            return np.diff(model.predict_joint_log_proba(queries))[:, 0]
        return model.predict_proba(queries)[:, 1]

    return baseline


BASELINES: dict[str, Baseline] = {
    "Euclidean kNN": _learner(
        _standardised,
        lambda: KNeighborsClassifier(weights="distance", algorithm="brute"),
        n_neighbors=[15, 50, 150],
    ),
    "naive Bayes": _learner(_binned, CategoricalNB),
    "one tree": _learner(_as_they_are, DecisionTreeClassifier, min_samples_leaf=[5, 20, 80]),
    "logistic regression": _learner(
        _standardised,
        lambda: LogisticRegression(max_iter=300),
        # A weight on every row is C, which scikit-learn 1.10 renames.
        class_weight=[{0: c, 1: c} for c in (0.01, 1)],
    ),
    "linear SVM": _learner(_standardised, LinearSVC, C=[0.001, 0.1]),
    "AdaBoost": _learner(_standardised, lambda: AdaBoostClassifier(n_estimators=200)),
    "forest vote": _learner(_as_they_are, lambda: RandomForestClassifier(200)),
    "gradient boosting": _learner(
        _as_they_are,
        lambda: HistGradientBoostingClassifier(
            learning_rate=0.03,
            max_iter=400,
            max_leaf_nodes=15,
            l2_regularization=5,
            max_features=0.6,
            early_stopping=False,
        ),
    ),
}
