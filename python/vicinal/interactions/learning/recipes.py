"""Growing the forests of a run: the cheap ones that mine negatives, and those that score."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal.arrays import Floats, Matrix
from vicinal.forest.learned import fit_in_rounds
from vicinal.forest.scoring import leaf_rule
from vicinal.forest.trees import Forest, Growth
from vicinal.interactions.learning.forests import FoldForest, training_rows
from vicinal.interactions.study.settings import Training

_SMALL_LEAVES = 24
_ROUNDS, _LEAVES = 8, 96
_ROW_WEIGHT = 0.2
"""Against the prior on the learned weights; lower is smoother."""
_DEFAULT_NEIGHBORS, _COMBINED_NEIGHBORS = 50, 25


def fit_small(
    x: Matrix,
    labels: NDArray[Any],
    weights: Floats | None,
    seed: int,
    n_jobs: int | None,
    n_trees: int = 16,
) -> FoldForest:
    """A few small trees, whose score is a log-odds."""
    width, rows = x.shape[1], training_rows(x, labels, weights)
    growth = Growth(n_trees, max(1, width // 4), width, max_leaves=_SMALL_LEAVES, min_leaf_rows=3)
    return FoldForest.of(fit_in_rounds(growth, n_trees // 8, rows, seed, n_jobs))


def fit_forest(
    x: Matrix,
    labels: NDArray[np.int8],
    weights: Floats,
    settings: Training,
    seed: int,
    n_jobs: int | None,
) -> FoldForest:
    """The forest of one fold, under any scoring but the combined."""
    width = x.shape[1]
    if settings.scoring == "learned":
        return _fit_learned(x, labels, weights, settings.n_estimators, _ROUNDS, seed, n_jobs)
    growth = Growth.usual(settings.n_estimators, width, criterion="entropy", min_leaf_rows=2)
    forest = Forest.grow(training_rows(x, labels, weights), growth, seed=seed, n_jobs=n_jobs)
    if settings.scoring == "knn":
        k = settings.n_neighbors or _DEFAULT_NEIGHBORS
        # Mined rows vote with their weights, or they would outvote the positives they resemble.
        votes = weights if settings.negatives == "mined" else None
        return FoldForest(forest.trees.to_arrays(), None, k, x, forest.rows.classes, votes)
    return FoldForest.of(leaf_rule(settings.scoring, forest))


def fit_context(
    x: Matrix,
    labels: NDArray[np.int8],
    weights: Floats,
    settings: Training,
    seed: int,
    n_jobs: int | None,
) -> FoldForest:
    """Learned neighbour weights as a part of the combined score, on a third of the trees."""
    return _fit_learned(x, labels, weights, _third(settings), _ROUNDS // 2, seed, n_jobs)


def fit_neighbours(
    x: Matrix,
    labels: NDArray[np.int8],
    weights: Floats,
    settings: Training,
    seed: int,
    n_jobs: int | None,
) -> FoldForest:
    """Eq. 3 as a part of the combined score. Nearly random splits give the best neighbours."""
    rows, width = training_rows(x, labels, weights), x.shape[1]
    growth = Growth(_third(settings), math.ceil(math.sqrt(width) / 5), width)
    trees = growth.grow(rows, seed, n_jobs, "Growing trees")
    k = settings.n_neighbors or _COMBINED_NEIGHBORS
    return FoldForest(trees.to_arrays(), None, k, x, rows.classes, weights)


def _third(settings: Training) -> int:
    return math.ceil(settings.n_estimators / 3)


def _fit_learned(
    x: Matrix,
    labels: NDArray[np.int8],
    weights: Floats,
    n_trees: int,
    n_rounds: int,
    seed: int,
    n_jobs: int | None,
) -> FoldForest:
    width = x.shape[1]
    growth = Growth(n_trees, math.ceil(math.sqrt(width) / 2), width, max_leaves=_LEAVES)
    rows = training_rows(x, labels, _ROW_WEIGHT * weights)
    return FoldForest.of(fit_in_rounds(growth, n_rounds, rows, seed, n_jobs))


def levelled(labels: NDArray[np.int8], weights: Floats) -> Floats:
    """The weights, with a mean of 1 in each class."""
    means = np.array([weights[labels == label].mean() for label in (0, 1)])
    return weights / means[labels]


def tempered(labels: NDArray[np.int8], weights: Floats, power: float = 0.5) -> Floats:
    """Weights for training, from the number of pairs that each row stands for.

    In full, the weights of mining would leave the hard negatives almost no say. Without any, the
    forest would learn that whatever the miner liked is a negative. The square root lies between.
    """
    return levelled(labels, np.where(labels, weights, weights**power))
