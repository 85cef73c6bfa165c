"""The rules whose leaves' values are learned: the estimator's blend, and a run's rounds."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import expit

from vicinal._core import forest as core
from vicinal.arrays import Mask, Scores, Singles
from vicinal.forest.scoring import LeafRule, Rule, leaf_log_odds, out_of_bag_means
from vicinal.forest.training import TrainingRows
from vicinal.forest.trees import Forest, Growth, join
from vicinal.runtime import control, report_progress

_FOLDS = 5
_SMALL_TREES_PER_FOLD = 100
_SMALL_TREE_LEAVES = 40
_VOTE_TO_LOG_ODDS = 10
"""Brings close votes to about the scale of log-odds."""
_THRESHOLDS = 32


def fit_blend(forest: Forest, n_jobs: int | None) -> tuple[Rule, Scores]:
    """Blend the forest's log-odds and its close votes with learned neighbour weights."""
    rows, weights = forest.rows, forest.trees.leaf_weights
    both = np.hstack([leaf_log_odds(weights, rows), _close_votes(weights, rows)], dtype=np.float32)
    small_trees, small_values, learned = _learn_neighbor_weights(forest, n_jobs)
    parts = np.stack([*np.hsplit(out_of_bag_means(forest, both, n_jobs), 2), learned], axis=-1)
    offset, shares = _shares(*rows.against_rest(parts))
    (log_odds, votes), (of_log_odds, of_votes, of_learned) = np.hsplit(both, 2), shares.tolist()
    values = offset + of_log_odds * log_odds + of_votes * votes
    rule = LeafRule(forest.trees, values, small_trees, of_learned * small_values)
    return rule, offset + (parts * shares).sum(axis=-1)


def _close_votes(weights: Singles, rows: TrainingRows) -> Singles:
    """Each leaf's vote beyond chance. A small leaf's counts for more: its rows are the nearer."""
    n_targets = len(rows.targets)
    totals = np.maximum(np.einsum("ij->i", weights), np.finfo(np.float32).tiny)[:, None]
    votes = weights[:, -n_targets:] / totals - rows.class_shares[-n_targets:].astype(np.float32)
    return votes * (_VOTE_TO_LOG_ODDS / np.sqrt(np.sqrt(np.maximum(totals, 1))))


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
    folds = rows.folds(_FOLDS, forest.seed)
    n_folds = int(folds.max()) + 1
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


def fit_in_rounds(
    growth: Growth, n_rounds: int, rows: TrainingRows, seed: int, n_jobs: int | None
) -> LeafRule:
    """Grow the trees in rounds, each on the rows weighted by the errors that the last one left.

    After every round, the neighbour weights of all trees so far are learned afresh.
    """
    n_rounds, grown, focused = min(n_rounds, growth.n_trees), [], rows
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    for turn in range(n_rounds):
        share = replace(growth, n_trees=(growth.n_trees + turn) // n_rounds)
        grown.append(share.grow(focused, seed + turn, n_jobs, "Growing trees"))
        trees = _with_few_thresholds(join(grown))
        work = control(n_jobs, "Learning neighbour weights")
        values = trees.learn_leaf_values(work, rows.x, rows.classes, rows.weights, [1])
        errors = np.abs(rows.classes - expit(LeafRule(trees, values).score(rows.x, n_jobs)[:, 0]))
        focused = replace(rows, weights=np.maximum(weights * errors, 1e-9))
    return LeafRule(trees, values)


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
