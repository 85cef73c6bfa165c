"""Growing the forests of a run: the cheap ones that mine negatives, and those that score."""

import math
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from vicinal._core import forest as core
from vicinal.arrays import Floats, Mask, Matrix
from vicinal.forest.scoring import LeafRule, fit_rule
from vicinal.forest.training import TrainingRows
from vicinal.forest.trees import Forest, Growth, feature_count, join
from vicinal.interactions.forests import FoldForest, training_rows
from vicinal.interactions.settings import Training
from vicinal.runtime import control

_MINER_TREES, _MINER_LEAVES = 16, 24
_ROUNDS, _LEAVES = 8, 96
_THRESHOLDS = 32
_ROW_WEIGHT = 0.2
"""Against the prior on the learned weights; lower is smoother."""
_DEFAULT_NEIGHBORS = 50


def fit_miner(x: Matrix, labels: Mask, seed: int, n_jobs: int | None) -> FoldForest:
    """A few small trees, whose score is a log-odds."""
    width = x.shape[1]
    growth = Growth(
        _MINER_TREES, max(1, width // 4), width, max_leaves=_MINER_LEAVES, min_leaf_rows=3
    )
    return _in_rounds(growth, 2, training_rows(x, labels), seed, n_jobs)


def fit_forest(
    x: Matrix,
    labels: NDArray[np.int8],
    weights: Floats,
    settings: Training,
    seed: int,
    n_jobs: int | None,
) -> FoldForest:
    """The forest of one fold. ``weights`` say how many pairs each row stands for."""
    width, weights = x.shape[1], tempered(labels, weights)
    if settings.scoring == "learned":
        per_node = math.ceil(math.sqrt(width) / 2)
        growth = Growth(settings.n_estimators, per_node, width, max_leaves=_LEAVES)
        return _in_rounds(
            growth, _ROUNDS, training_rows(x, labels, _ROW_WEIGHT * weights), seed, n_jobs
        )
    per_node = feature_count("max_features", "sqrt", width)
    growth = Growth(settings.n_estimators, per_node, width, "entropy", min_leaf_rows=2)
    forest = Forest.grow(training_rows(x, labels, weights), growth, seed=seed, n_jobs=n_jobs)
    if settings.scoring == "knn":
        k = settings.n_neighbors or _DEFAULT_NEIGHBORS
        # Mined rows vote with their weights, or they would outvote the positives they resemble.
        votes = weights if settings.negatives == "mined" else None
        return FoldForest(forest.trees.to_arrays(), None, k, x, forest.rows.classes, votes)
    rule, _ = fit_rule(settings.scoring, forest, n_jobs=n_jobs)
    return FoldForest(forest.trees.to_arrays(), cast(LeafRule, rule).values)


def tempered(labels: NDArray[np.int8], weights: Floats, power: float = 0.5) -> Floats:
    """Weights for training, with a mean of 1 in each class.

    In full, the weights of mining would leave the hard negatives almost no say. Without any, the
    forest would learn that whatever the miner liked is a negative. The square root lies between.
    """
    weights = weights**power
    return np.where(labels, 1, weights / weights[labels == 0].mean())


def _in_rounds(
    growth: Growth, n_rounds: int, rows: TrainingRows, seed: int, n_jobs: int | None
) -> FoldForest:
    """Grow the trees in rounds, each on the rows weighted by the errors that the last one left.

    After every round, the neighbour weights of all trees so far are learned afresh.
    """
    n_rounds, grown, focused = min(n_rounds, growth.n_trees), [], rows
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    for turn in range(n_rounds):
        share = replace(growth, n_trees=(growth.n_trees + turn) // n_rounds)
        grown.append(share.grow(focused, seed + turn, n_jobs, "Growing trees"))
        trees, work = (
            _with_few_thresholds(join(grown)),
            control(n_jobs, "Learning neighbour weights"),
        )
        values = trees.learn_leaf_values(work, rows.x, rows.classes, rows.weights, [1])
        errors = np.abs(
            rows.classes - expit(trees.leaf_means(control(n_jobs), rows.x, values)[:, 0])
        )
        focused = replace(rows, weights=np.maximum(weights * errors, 1e-9))
    return FoldForest(trees.to_arrays(), values)


def _with_few_thresholds(trees: core.Forest) -> core.Forest:
    """Move each threshold to the nearest of a few for its attribute, which makes scoring faster."""
    arrays = trees.to_arrays()
    thresholds, is_finite = arrays["threshold"], np.abs(arrays["threshold"]) < np.finfo("f4").max
    for attribute in range(trees.n_features):
        own = (arrays["feature"] == attribute) & is_finite
        if len(np.unique(thresholds[own])) > _THRESHOLDS:
            kept = np.quantile(thresholds[own], np.linspace(0, 1, _THRESHOLDS), method="nearest")
            thresholds[own] = kept[np.searchsorted(kept[:-1] / 2 + kept[1:] / 2, thresholds[own])]
    return core.Forest.from_arrays(arrays)
