"""Learned neighbour weights: trees grown in boosted rounds, whose leaves' values are learned."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import expit

from vicinal._core import forest as core
from vicinal.arrays import Scores
from vicinal.forest.scoring import LeafRule
from vicinal.forest.training import TrainingRows
from vicinal.forest.trees import Growth, join
from vicinal.runtime import control, report_progress, side_by_side

_THRESHOLDS = 32
_FOLDS = 5
_MOST_LEAVES = 256
_ROUNDS, _ROUNDS_OF_MANY_CLASSES = 8, 2
_SMALL_TABLE = 8000
"""In a longer table, leaves hold more rows and each row counts for less against the prior."""
_MOST_LEAF_ROWS, _MOST_EMPHASIS = 5, 3


def fit_in_rounds(
    growth: Growth,
    n_rounds: int,
    rows: TrainingRows,
    seed: int,
    n_jobs: int | None,
    *,
    exact_thresholds: bool = False,
) -> LeafRule:
    """Grow the trees in rounds, each on the rows weighted by the errors that the last one left.

    After every round, the neighbour weights of all trees so far are learned afresh.
    """
    n_rounds, grown, focused = min(n_rounds, growth.n_trees), [], rows
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    for turn in range(n_rounds):
        share = replace(growth, n_trees=(growth.n_trees + turn) // n_rounds)
        grown.append(share.grow(focused, seed + turn, n_jobs, "Growing trees"))
        trees = join(grown) if exact_thresholds else _with_few_thresholds(join(grown))
        work = control(n_jobs, "Learning neighbour weights")
        values = trees.learn_leaf_values(work, rows.x, rows.classes, rows.weights, rows.targets)
        if turn + 1 < n_rounds:
            hits = rows.classes[:, None] == np.array(rows.targets)
            errors = np.abs(hits - expit(LeafRule(trees, values).score(rows.x, n_jobs))).sum(axis=1)
            focused = replace(rows, weights=np.maximum(weights * errors, 1e-9))
    return LeafRule(trees, values)


def fit_to_table(
    rows: TrainingRows, limits: Growth, seed: int, n_jobs: int | None
) -> tuple[LeafRule, Scores]:
    """`fit_in_rounds` with settings that suit the table, and scores held out in folds.

    ``limits`` is how the user's forest grows. The folds have a third of its trees, which saves
    most of the time and makes the held-out figures a little low.
    """
    leaf_rows = min(math.ceil(len(rows) / _SMALL_TABLE), _MOST_LEAF_ROWS)
    growth = replace(
        limits,
        max_features=math.ceil(math.sqrt(limits.features_per_tree) / 2),
        criterion="entropy",
        max_leaves=min(limits.max_leaves or _MOST_LEAVES, _MOST_LEAVES),
        min_leaf_rows=max(limits.min_leaf_rows, leaf_rows),
    )
    n_rounds = _ROUNDS if rows.n_classes == 2 else _ROUNDS_OF_MANY_CLASSES
    rows, folds = replace(rows, weights=_row_weights(rows)), rows.folds(_FOLDS, seed)
    n_folds, held_out = int(folds.max()) + 1, np.full((len(rows), len(rows.targets)), np.nan)

    lighter = replace(growth, n_trees=math.ceil(growth.n_trees / 3))

    def fit_without(fold: int) -> LeafRule:
        """No row is in the fold after the last, so that one gives the rule itself."""
        own = (growth, n_rounds) if fold == n_folds else (lighter, n_rounds // 2)
        seen, own_seed = rows.take(folds != fold), seed // 2 + _ROUNDS * fold
        return fit_in_rounds(*own, seen, own_seed, n_jobs, exact_thresholds=True)

    wanted, rules = [n_folds, *range(n_folds if n_folds > 1 else 0)], []
    for rule in side_by_side(fit_without, wanted, n_jobs):
        rules.append(rule)
        report_progress("Learning neighbour weights", len(rules), len(wanted))
    for fold, rule in enumerate(rules[1:]):
        held_out[folds == fold] = rule.score(rows.x[folds == fold], n_jobs)
    return rules[0], held_out


def _row_weights(rows: TrainingRows) -> Scores:
    """Against the prior. The commoner of two classes counts more: its errors cost precision."""
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    by_class = np.full(rows.n_classes, 2 / max(weights.mean(), 1))
    if rows.n_classes == 2:
        by_class = np.sqrt(rows.class_shares / max(rows.class_shares.min(), 1e-30)).clip(
            1, _MOST_EMPHASIS
        )
    return weights * by_class[rows.classes] * min(1, math.sqrt(_SMALL_TABLE / len(rows)))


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
