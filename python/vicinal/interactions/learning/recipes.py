"""Growing the forests of a run: the cheap ones that mine negatives, and those that score."""

import math

import numpy as np
from numpy.typing import NDArray

from vicinal.arrays import Floats, Mask, Matrix
from vicinal.forest.learned import fit_in_rounds
from vicinal.forest.scoring import leaf_rule
from vicinal.forest.trees import Forest, Growth
from vicinal.interactions.learning.model import FoldForest, training_rows
from vicinal.interactions.study.settings import Training

_MINER_TREES, _MINER_LEAVES = 16, 24
_ROUNDS, _LEAVES = 8, 96
_ROW_WEIGHT = 0.2
"""Against the prior on the learned weights; lower is smoother."""
_DEFAULT_NEIGHBORS = 50


def fit_miner(x: Matrix, labels: Mask, seed: int, n_jobs: int | None) -> FoldForest:
    """A few small trees, whose score is a log-odds."""
    width = x.shape[1]
    growth = Growth(
        _MINER_TREES, max(1, width // 4), width, max_leaves=_MINER_LEAVES, min_leaf_rows=3
    )
    return FoldForest.of(fit_in_rounds(growth, 2, training_rows(x, labels), seed, n_jobs))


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
        rows = training_rows(x, labels, _ROW_WEIGHT * weights)
        return FoldForest.of(fit_in_rounds(growth, _ROUNDS, rows, seed, n_jobs))
    growth = Growth.usual(settings.n_estimators, width, criterion="entropy", min_leaf_rows=2)
    forest = Forest.grow(training_rows(x, labels, weights), growth, seed=seed, n_jobs=n_jobs)
    if settings.scoring == "knn":
        k = settings.n_neighbors or _DEFAULT_NEIGHBORS
        # Mined rows vote with their weights, or they would outvote the positives they resemble.
        votes = weights if settings.negatives == "mined" else None
        return FoldForest(forest.trees.to_arrays(), None, k, x, forest.rows.classes, votes)
    return FoldForest.of(leaf_rule(settings.scoring, forest))


def tempered(labels: NDArray[np.int8], weights: Floats, power: float = 0.5) -> Floats:
    """Weights for training, with a mean of 1 in each class.

    In full, the weights of mining would leave the hard negatives almost no say. Without any, the
    forest would learn that whatever the miner liked is a negative. The square root lies between.
    """
    weights = weights**power
    return np.where(labels, 1, weights / weights[labels == 0].mean())
