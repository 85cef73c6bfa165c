"""Two scores that any method must beat: the best single attribute, and the proteins' degrees."""

from collections.abc import Callable

import numpy as np

from vicinal.arrays import Floats, Mask, Matrix
from vicinal.evaluation.problems import Problem
from vicinal.stats.calibration import Calibration
from vicinal.stats.curves import precision_recall

type Baseline = Callable[[Problem, Mask, Mask, int], Floats]
"""Scores the second set of rows, having learned from the first with a seed."""

DEGREE, BEST_ATTRIBUTE = "degree only", "best single attribute"
MAX_NEGATIVES = 30_000
_MAX_TRIED = 300


def controls(problem: Problem) -> dict[str, Baseline]:
    """The comparisons that are always made, and cost nearly nothing."""
    return {BEST_ATTRIBUTE: _best_attribute} | ({} if problem.ends is None else {DEGREE: _degree})


def degrees(problem: Problem, seen: Mask) -> Floats:
    """For each pair, how many training positives each of its two proteins is in."""
    if problem.ends is None:
        raise ValueError("the rows are not pairs")
    ends = problem.ends[seen & problem.labels].ravel()
    counts = np.bincount(ends, minlength=problem.ends.max() + 1)
    return counts[problem.ends].astype(np.float64)


def _degree(problem: Problem, seen: Mask, held: Mask, seed: int) -> Floats:
    return np.log1p(degrees(problem, seen)[held]).sum(axis=1)


def _best_attribute(problem: Problem, seen: Mask, held: Mask, seed: int) -> Floats:
    seen = capped(problem, seen, seed)
    labels, best, result = problem.labels[seen], -1.0, np.zeros(held.sum())
    for at in _shortlist(problem.x[seen], labels, problem.categorical):
        values, queries = problem.x[seen, at].astype(float), problem.x[held, at].astype(float)
        if problem.categorical[at]:  # a level's share of positives, shrunk towards the whole's
            values, queries = (np.nan_to_num(own + 1).astype(int) for own in (values, queries))
            size = max(values.max(), queries.max()) + 1
            hits, counts = np.bincount(values, labels, size), np.bincount(values, None, size)
            shares = (hits + 10 * labels.mean()) / (counts + 10)
            values, queries = shares[values], shares[queries]
        for sign in (1, -1):
            lowest = np.nanmin(np.r_[sign * values, 0]) - 1
            scores = np.nan_to_num(sign * values, nan=lowest)
            precision = precision_recall(labels, scores, problem.prevalence).average_precision
            if precision > best:
                best, chosen = precision, (scores, np.nan_to_num(sign * queries, nan=lowest))
    if best >= 0:  # folds may choose different attributes, so put them on one scale
        result = Calibration.fit(labels, chosen[0]).log_odds(chosen[1])
    return result


def _shortlist(x: Matrix, labels: Mask, categorical: list[bool]) -> list[int]:
    """The categories, and the numbers on which the classes' mean ranks differ most."""
    if x.shape[1] <= _MAX_TRIED:
        return list(range(x.shape[1]))
    from scipy.stats import rankdata

    ranks = rankdata(np.nan_to_num(x, nan=-np.inf), axis=0)
    distances = np.abs(ranks[labels].mean(axis=0) - ranks[~labels].mean(axis=0))
    numbers = np.argsort(-distances, kind="stable")[:_MAX_TRIED]
    return np.union1d(numbers, np.flatnonzero(categorical)).tolist()


def capped(problem: Problem, seen: Mask, seed: int) -> Mask:
    """At most the paper's 30,000 negatives, or ten for each positive."""
    negatives = np.flatnonzero(seen & ~problem.labels)
    limit = max(MAX_NEGATIVES, 10 * int((seen & problem.labels).sum()))
    kept = seen.copy()
    kept[np.random.default_rng(seed).permutation(negatives)[limit:]] = False
    return kept
