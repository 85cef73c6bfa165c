"""Figures of merit with their intervals, and the check of calibration."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import expit, logit

from vicinal.arrays import Floats, Indices, Mask
from vicinal.stats.curves import SortedScores, bootstrap, interval, weights_at_prevalence
from vicinal.stats.support import Support

_PROBABILITY_EDGES = (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9)
_MIN_BIN_ROWS = 10


def thinned(
    labels: Mask, scores: Floats, weights: Floats, n_negatives: int, seed: int
) -> tuple[Indices, Floats]:
    """The positives, the highest negatives, and a sample of the rest, reweighted to stand for it.

    The rest is cut by rank into runs that lengthen, and one row of each, drawn by weight, gets the
    run's whole weight. The weight above any score, and so precision, then barely changes.
    """
    negatives = np.flatnonzero(~labels & (weights > 0))
    weights, n_whole = weights.copy(), n_negatives // 2
    if len(negatives) > n_negatives:
        rest = negatives[np.argsort(-scores[negatives], kind="stable")[n_whole:]]
        spare = np.linspace(0, 1, n_whole + 1) ** 2 * (len(rest) - n_whole)
        starts = (np.arange(n_whole + 1) + spare.astype(int))[:-1]
        arrivals = np.random.default_rng(seed).exponential(size=len(rest)) / weights[rest]
        runs = np.searchsorted(starts, np.arange(len(rest)), side="right")
        drawn = rest[np.lexsort((arrivals, runs))[starts]]
        totals = np.add.reduceat(weights[rest], starts)
        weights[rest] = 0
        weights[drawn] = totals
    rows = np.flatnonzero(weights > 0)
    return rows, weights[rows]


@dataclass(frozen=True)
class Judge:
    labels: Mask
    weights: Floats
    groups: NDArray[np.integer] | None
    prevalence: float
    precision: float
    seed: int
    is_bounded: bool = False
    """Whether to claim no more than the rows can show. A bootstrap cannot tell: it never draws a
    negative that scores higher than those there are."""

    def figures(self, scores: Sequence[Floats], included: Sequence[Mask]) -> dict[str, Any]:
        """Means over the repeats, each with its own scores and rows. Empty without both classes."""
        repeats = [
            (np.where(rows, own, 0), rows)
            for own, rows in zip(scores, included, strict=True)
            if len(np.unique(self.labels[rows & (self.weights > 0)])) == 2
        ]
        if not repeats:
            return {}

        def statistic_on(rows: Indices, weights: Floats) -> Any:
            rankings = [
                (SortedScores(self.labels[rows], own[rows]), weights * used[rows])
                for own, used in repeats
            ]

            def statistic(counts: Floats | float) -> Floats:
                curves = [ranking.curve(self.prevalence, counts * own) for ranking, own in rankings]
                pairs = [
                    (c.average_precision, c.recall_at_precision(self.precision)) for c in curves
                ]
                return np.nan_to_num(np.mean(pairs, axis=0))

            return statistic

        average_precision, recall = statistic_on(np.arange(len(self.labels)), self.weights)(1.0)
        ever = np.flatnonzero(np.any([rows for _, rows in repeats], axis=0))
        highest = np.max([np.where(rows, own, -np.inf) for own, rows in repeats], axis=0)
        kept, weights = thinned(
            self.labels[ever], highest[ever], self.weights[ever], 4000, self.seed
        )
        rows = ever[kept]
        groups = None if self.groups is None else self.groups[rows]
        resampled = bootstrap(
            statistic_on(rows, weights), self.labels[rows], groups=groups, seed=self.seed
        )
        (ap_low, ap_high), (recall_low, recall_high) = map(interval, resampled.T)
        if self.is_bounded:
            least_ap, least_recall = np.mean([self._bounds(*own) for own in repeats], axis=0)
            ap_low, recall_low = min(ap_low, least_ap), min(recall_low, least_recall)
            recall = recall if least_recall else 0.0
        sizes = np.mean([np.bincount(self.labels[rows]) for _, rows in repeats], axis=0).round()
        return {
            "average_precision": average_precision,
            "average_precision_low": ap_low,
            "average_precision_high": ap_high,
            "recall": recall,
            "recall_low": recall_low,
            "recall_high": recall_high,
            "positives": int(sizes[1]),
            "negatives": int(sizes[0]),
        }

    def _bounds(self, scores: Floats, rows: Mask) -> tuple[float, float]:
        weights = self.weights * rows
        curve = SortedScores(self.labels, scores).curve(self.prevalence, weights)
        least = Support.of(self.labels, self.prevalence, weights, self.groups).curve(curve)
        return least.average_precision, least.recall_at_precision(self.precision)


def reliability(labels: Mask, log_odds: Floats, prevalence: float, weights: Floats) -> pl.DataFrame:
    """For bins of the probability: its mean, and the share of positives at that prevalence."""
    bins = np.searchsorted(logit(_PROBABILITY_EDGES), log_odds)
    weights = weights_at_prevalence(labels, prevalence, weights)
    mass, expected, observed = (
        np.bincount(bins, weights * own) for own in (1, expit(log_odds), labels)
    )
    sizes = np.bincount(bins)
    used = (sizes >= _MIN_BIN_ROWS) & (mass > 0)
    shares = {"probability": expected[used] / mass[used], "observed": observed[used] / mass[used]}
    return pl.DataFrame(shares | {"rows": sizes[used]})
