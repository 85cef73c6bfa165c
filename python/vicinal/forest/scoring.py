"""The rules that turn a forest into scores: Eq. 3, and those that need one number per leaf.

Scores have a column for each of `TrainingRows.targets`. Each rule is fitted together with its
held-out scores: for every training row, one that its own label had no part in, or else NaN.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from vicinal._core import forest as core
from vicinal.arrays import Mask, Matrix, Scores, Singles
from vicinal.forest.training import TrainingRows
from vicinal.forest.trees import Forest, Growth, join, leaf_shares
from vicinal.runtime import control, report_progress
from vicinal.stats.curves import precision_recall
from vicinal.stats.folds import stratified_folds

SCORINGS = ("learned", "knn", "vote", "log_odds")
K_CHOICES = (5, 15, 50, 150, 500)
_FOLDS = 5
_SMALL_TREES_PER_FOLD = 100
_SMALL_TREE_LEAVES = 40
_VOTE_TO_LOG_ODDS = 10
"""Brings close votes to about the scale of log-odds."""


@dataclass(frozen=True)
class NeighborRule:
    """Eq. 3: the summed similarity of the k nearest, each signed by its class."""

    k: int

    def score(self, forest: Forest, x: Matrix, n_jobs: int | None) -> Scores:
        return neighbor_scores(forest, [self.k], n_jobs, x=x)[:, :, 0]


@dataclass(frozen=True)
class LeafRule:
    """The mean over trees of a value for each leaf, plus the same over the small trees, if any."""

    values: Singles
    small_trees: core.Forest | None = None
    small_values: Singles | None = None

    def score(self, forest: Forest, x: Matrix, n_jobs: int | None) -> Scores:
        scores = forest.trees.leaf_means(control(n_jobs), x, self.values)
        if self.small_trees is not None and self.small_values is not None:
            scores += self.small_trees.leaf_means(control(n_jobs), x, self.small_values)
        return scores


type Rule = NeighborRule | LeafRule


def fit_rule(
    scoring: str, forest: Forest, k: int | None = None, n_jobs: int | None = -1
) -> tuple[Rule, Scores]:
    """The rule named ``scoring`` and its held-out scores. Eq. 3 learns ``k`` unless it is given."""
    if scoring == "knn":
        return _fit_neighbors(forest, k, n_jobs)
    if scoring == "learned":
        return _fit_blend(forest, n_jobs)
    weights, rows = forest.trees.leaf_weights, forest.rows
    values = _log_odds(weights, rows) if scoring == "log_odds" else leaf_shares(forest.trees)
    rule = LeafRule(np.ascontiguousarray(values[:, -len(rows.targets) :], dtype=np.float32))
    return rule, out_of_bag_means(forest, rule.values, n_jobs)


def out_of_bag_means(forest: Forest, values: Singles, n_jobs: int | None) -> Scores:
    return forest.trees.leaf_means(control(n_jobs), forest.rows.x, values, forest.draws(n_jobs))


def _log_odds(weights: Singles, rows: TrainingRows) -> Scores:
    """Each leaf's weighted log-odds, after adding one row shared out as the classes are."""
    n_targets = len(rows.targets)
    own = weights[:, -n_targets:] + rows.class_shares[-n_targets:]
    rest = (np.einsum("ij->i", weights, dtype=np.float64) + 1)[:, None] - own
    own /= np.maximum(rest, np.finfo(np.float32).tiny, out=rest)
    return np.log(own, out=own)


def _close_votes(weights: Singles, rows: TrainingRows) -> Singles:
    """Each leaf's vote beyond chance. A small leaf's counts for more: its rows are the nearer."""
    n_targets = len(rows.targets)
    totals = np.maximum(np.einsum("ij->i", weights), np.finfo(np.float32).tiny)[:, None]
    votes = weights[:, -n_targets:] / totals - rows.class_shares[-n_targets:].astype(np.float32)
    return votes * (_VOTE_TO_LOG_ODDS / np.sqrt(np.sqrt(np.maximum(totals, 1))))


def neighbor_scores(
    forest: Forest, ks: list[int], n_jobs: int | None, stage: str | None = None, **queries: Any
) -> Scores:
    """Eq. 3 by query, target and k: the target's summed similarity less that of the rest."""
    sums = (
        forest.index(n_jobs).class_sums(control(n_jobs, stage), ks=ks, **queries).transpose(0, 2, 1)
    )
    if forest.rows.n_classes == 2:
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


def _fit_neighbors(forest: Forest, k: int | None, n_jobs: int | None) -> tuple[Rule, Scores]:
    reference = forest.rows.take(forest.indexed)
    ks = k_choices(k, len(reference))
    by_k = neighbor_scores(
        forest, ks, n_jobs, "Finding neighbours", **forest.reference_queries(n_jobs)
    )
    best = best_k(reference, by_k)
    held_out = np.full((len(forest.rows), by_k.shape[1]), np.nan)
    held_out[forest.indexed] = by_k[:, :, best]
    return NeighborRule(ks[best]), held_out


def _fit_blend(forest: Forest, n_jobs: int | None) -> tuple[Rule, Scores]:
    """Blend the forest's log-odds and its close votes with learned neighbour weights."""
    rows, weights = forest.rows, forest.trees.leaf_weights
    both = np.hstack([_log_odds(weights, rows), _close_votes(weights, rows)], dtype=np.float32)
    small_trees, small_values, learned = _learn_neighbor_weights(forest, n_jobs)
    parts = np.stack([*np.hsplit(out_of_bag_means(forest, both, n_jobs), 2), learned], axis=-1)
    offset, shares = _shares(*rows.against_rest(parts))
    (log_odds, votes), (of_log_odds, of_votes, of_learned) = np.hsplit(both, 2), shares.tolist()
    values = offset + of_log_odds * log_odds + of_votes * votes
    rule = LeafRule(values, small_trees, of_learned * small_values)
    return rule, offset + (parts * shares).sum(axis=-1)


def _learn_neighbor_weights(
    forest: Forest, n_jobs: int | None
) -> tuple[core.Forest, Singles, Scores]:
    """Small trees, the learned values of their leaves, and the held-out log-odds of those.

    Each fold has its own small trees and weights, made without it. A query gets their mean.
    """
    rows, width = forest.rows, len(forest.rows.categorical)
    growth = Growth(
        n_trees=min(_SMALL_TREES_PER_FOLD, forest.trees.n_trees),
        max_features=max(1, round(math.sqrt(width) / 3)),
        features_per_tree=width,
        max_leaves=_SMALL_TREE_LEAVES,
    )
    n_folds = min(_FOLDS, len(rows))
    folds = stratified_folds(rows.classes, n_folds, forest.seed)
    forests, values, learned = [], [], np.empty((len(rows), len(rows.targets)))
    for fold in range(n_folds):
        seen = rows.take(folds != fold)
        trees = growth.grow(seen, forest.seed + 1 + fold, n_jobs)
        own = trees.learn_leaf_values(
            control(n_jobs), seen.x, seen.classes, seen.weights, rows.targets
        )
        learned[folds == fold] = trees.leaf_means(control(n_jobs), rows.x[folds == fold], own)
        forests.append(trees)
        values.append(own)
        report_progress("Learning neighbour weights", fold + 1, n_folds)
    return join(forests), np.concatenate(values), learned


def _shares(labels: Mask, parts: Scores, weights: Scores | None) -> tuple[float, Scores]:
    """Logistic regression on the three held-out parts, with shares near a third and none below 0.

    The last share is positive, so that the score is never constant.
    """
    from scipy.optimize import minimize  # slow to import, and scoring does without it

    design = np.vstack([np.ones(len(labels)), parts.T])
    weights = np.ones(len(labels)) if weights is None else weights
    prior, scale = np.array([0, 1, 1, 1]) / 3, 1 / (1 + weights.sum())

    def loss(coefficients: Scores) -> tuple[float, Scores]:
        # No BLAS: the order of its sums, and so the last bit, depends on its threads.
        odds, away = np.einsum("i,ij->j", coefficients, design), coefficients - prior
        value = (weights * (np.logaddexp(0, odds) - labels * odds)).sum() + away @ away / 2
        gradient = np.einsum("ij,j->i", design, weights * (expit(odds) - labels)) + away
        return scale * value, scale * gradient

    bounds = [(None, None), (0, None), (0, None), (0.01, None)]
    fitted = minimize(loss, prior, jac=True, method="L-BFGS-B", bounds=bounds).x
    return float(fitted[0]), fitted[1:]
