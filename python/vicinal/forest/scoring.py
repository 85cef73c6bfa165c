"""The rules that turn a forest into scores: Eq. 3, and those that need one number per leaf.

Scores have a column for each of `TrainingRows.targets`. A rule holds all that it scores with.
A training row's held-out score is one that its own label had no part in, or else NaN.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from vicinal._core import forest as core
from vicinal.arrays import Matrix, Scores, Singles, singles
from vicinal.forest.training import TrainingRows
from vicinal.forest.trees import Forest, IndexedRows, leaf_shares
from vicinal.runtime import control
from vicinal.stats.curves import precision_recall

K_CHOICES = (5, 15, 50, 150, 500)
_REPEAT_FOLDS = 5
_CHUNK_CELLS = 2_000_000


@dataclass(frozen=True)
class NeighborRule:
    """Eq. 3: the summed similarity of the k nearest, each signed by its class."""

    neighbors: IndexedRows
    k: int

    def score(self, x: Matrix, n_jobs: int | None) -> Scores:
        return neighbor_scores(self.neighbors, [self.k], n_jobs, x=x)[:, :, 0]

    def votes(self, x: Matrix, n_jobs: int | None) -> Scores:
        """The sums that Eq. 3 subtracts, in a column for each class."""
        return self.neighbors.index(n_jobs).class_sums(control(n_jobs), x, [self.k])[:, 0]


@dataclass(frozen=True)
class LeafRule:
    """The mean over trees of a value for each leaf. Models of version 1 add that of small trees."""

    trees: core.Forest
    values: Singles
    small_trees: core.Forest | None = None
    small_values: Singles | None = None

    def score(self, x: Matrix, n_jobs: int | None) -> Scores:
        scores = self.trees.leaf_means(control(n_jobs), x, self.values)
        if self.small_trees is not None and self.small_values is not None:
            scores += self.small_trees.leaf_means(control(n_jobs), x, self.small_values)
        return scores


type Rule = NeighborRule | LeafRule


def leaf_rule(scoring: str, forest: Forest) -> LeafRule:
    """The rule "vote" or "log_odds", neither of which has anything to learn."""
    trees, rows = forest.trees, forest.rows
    values = leaf_shares(trees) if scoring == "vote" else leaf_log_odds(trees.leaf_weights, rows)
    return LeafRule(trees, singles(values[:, -len(rows.targets) :]))


def leaf_averages(forest: Forest, numbers: Scores, n_jobs: int | None) -> Singles:
    """A column with each leaf's weighted mean of ``numbers``, over the rows that its tree drew."""
    trees, rows, draws = forest.trees, forest.rows, forest.draws(n_jobs)
    starts = trees.leaf_starts
    sums = np.zeros((2, starts[-1]))
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    size = max(1, _CHUNK_CELLS // trees.n_trees)
    for part in (slice(start, start + size) for start in range(0, len(rows), size)):
        leaves = (trees.apply(control(n_jobs), rows.x[part]) + starts[:-1]).ravel()
        for own, by_row in zip(sums, (weights[part], weights[part] * numbers[part]), strict=True):
            np.add.at(own, leaves, (draws[part] * by_row[:, None]).ravel())
    return singles(sums[1] / sums[0])[:, None]


def out_of_bag_means(forest: Forest, values: Singles, n_jobs: int | None) -> Scores:
    return forest.trees.leaf_means(control(n_jobs), forest.rows.x, values, forest.draws(n_jobs))


def leaf_log_odds(weights: Singles, rows: TrainingRows) -> Scores:
    """Each leaf's weighted log-odds, after adding one row shared out as the classes are."""
    n_targets = len(rows.targets)
    own = weights[:, -n_targets:] + rows.class_shares[-n_targets:]
    rest = (np.einsum("ij->i", weights, dtype=np.float64) + 1)[:, None] - own
    own /= np.maximum(rest, np.finfo(np.float32).tiny, out=rest)
    return np.log(own, out=own)


def neighbor_scores(
    neighbors: IndexedRows,
    ks: list[int],
    n_jobs: int | None,
    stage: str | None = None,
    **queries: Any,
) -> Scores:
    """Eq. 3 by query, target and k: the target's summed similarity less that of the rest."""
    index = neighbors.index(n_jobs)
    sums = index.class_sums(control(n_jobs, stage), ks=ks, **queries).transpose(0, 2, 1)
    if neighbors.rows.n_classes == 2:
        return sums[:, 1:] - sums[:, :1]
    return 2 * sums - sums.sum(axis=1, keepdims=True)


def k_choices(k: int | None, n_reference_rows: int) -> list[int]:
    return [k] if k else [k for k in K_CHOICES if 2 * k <= n_reference_rows] or [K_CHOICES[0]]


def best_k(rows: TrainingRows, by_k: Scores) -> int:
    """The place, along the last axis, of the held-out scores with the best average precision."""
    if by_k.shape[2] == 1:
        return 0
    labels, scores, weights = rows.against_rest(by_k)
    curves = [precision_recall(labels, own, weights=weights) for own in scores.T]
    return int(np.argmax([curve.average_precision for curve in curves]))


def fit_neighbors(forest: Forest, k: int | None, n_jobs: int | None) -> tuple[Rule, Scores]:
    """Eq. 3, which learns ``k`` unless it is given."""
    neighbors, reference = forest.neighbors, forest.neighbors.rows
    ks = k_choices(k, len(reference))
    queries = forest.reference_queries(n_jobs)
    by_k = neighbor_scores(neighbors, ks, n_jobs, "Finding neighbours", **queries)
    if reference.groups is not None:  # a row must not meet its repeats either
        is_repeated = np.bincount(reference.groups)[reference.groups] > 1
        folds = np.where(is_repeated, reference.folds(_REPEAT_FOLDS, forest.seed), -1)
        for fold in np.unique(folds[is_repeated]):
            held, barred = folds == fold, queries["barred"]
            own: dict[str, Any] = {
                "x": reference.x[held],
                "barred": None if barred is None else barred[held],
            }
            others = IndexedRows(forest.trees, reference.take(~held))
            by_k[held] = np.nan if held.all() else neighbor_scores(others, ks, n_jobs, **own)
    best = best_k(reference, by_k)
    held_out = np.full((len(forest.rows), by_k.shape[1]), np.nan)
    held_out[forest.indexed] = by_k[:, :, best]
    return NeighborRule(neighbors, ks[best]), held_out
