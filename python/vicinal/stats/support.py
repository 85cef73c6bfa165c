"""How much precision a number of held-out rows can show.

Where positives are rare, each held-out negative stands for very many. A cutoff that none of 200
negatives passes has a held-out precision of 1, and may well have a true one of 0.05.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv

from vicinal.arrays import Floats, Mask
from vicinal.stats.curves import Curve, format_prevalence

CONFIDENCE = 0.95
_MOST_NEGATIVES = 1e12
_MOST_POINTS = 2000


@dataclass(frozen=True)
class Support:
    """The independent rows behind a curve, and the prevalence that it is drawn at."""

    n_positives: float
    n_negatives: float
    prevalence: float

    @classmethod
    def of(
        cls,
        labels: Mask,
        prevalence: float,
        weights: Floats | None = None,
        groups: NDArray[np.integer] | None = None,
    ) -> Self:
        """A group counts as one row, and uneven weights as fewer rows (Kish's effective size)."""
        weights = np.ones(len(labels)) if weights is None else weights

        def size(own: Mask) -> float:
            totals = weights[own] if groups is None else np.bincount(groups[own], weights[own])
            return float(totals.sum() ** 2 / (totals**2).sum()) if totals.any() else 0.0

        return cls(size(labels), size(~labels), prevalence)

    def least(self, precision: ArrayLike, recall: ArrayLike) -> Floats:
        """The lower confidence bound of a held-out precision; 0 where no positive is called.

        It is Clopper and Pearson's, on the share of positives among the rows that are called.
        """
        precision, hits = np.asarray(precision, float), np.asarray(recall) * self.n_positives
        with np.errstate(all="ignore"):
            worth = np.divide(self.n_positives, self.n_negatives) * (1 / self.prevalence - 1)
            misses = hits * np.maximum(1 / precision - 1, 0) / worth
            share = betaincinv(hits, misses + 1, 1 - CONFIDENCE)
            return np.where(hits > 0, np.nan_to_num(share / (share + worth * (1 - share))), 0.0)

    def curve(self, found: Curve) -> Curve:
        """``found`` with its precision at the bound; of a long one, a point for each small rise."""
        steps = np.floor(np.nan_to_num(found.recall) * _MOST_POINTS)
        rises = np.flatnonzero(np.diff(steps, prepend=0) > 0)
        recall = np.zeros(len(steps))
        recall[rises] = found.recall[rises]
        precision = np.zeros(len(steps))
        precision[rises] = self.least(found.precision[rises], recall[rises])
        return Curve(found.thresholds, precision, np.maximum.accumulate(recall))

    def shortfall(self, found: Curve, precision: float) -> str | None:
        """Why these rows cannot show that precision, and what would; ``None`` if they do."""

        def best(n_negatives: float) -> float:
            bounds = replace(self, n_negatives=n_negatives).curve(found).precision
            return float(bounds.max(initial=0))

        if (shown := best(self.n_negatives)) >= precision:
            return None
        start = (
            f"{self.n_negatives:,.0f} held-out negatives cannot show a precision of {precision:g} "
            f"at {format_prevalence(self.prevalence)}, only one of {np.floor(100 * shown) / 100:g}"
        )
        if best(_MOST_NEGATIVES) < precision:
            return f"{start}; it would take more positives, or better attributes"
        few, enough = max(self.n_negatives, 1), _MOST_NEGATIVES
        while enough > 1.01 * few:
            middle = (few * enough) ** 0.5
            few, enough = (few, middle) if best(middle) >= precision else (middle, enough)
        return f"{start}; it would take at least {float(f'{enough:.2g}'):,.0f} negatives"


def stated_calls(least_precision: float, recall: float) -> str:
    """What to say of a cutoff's calls."""
    if not recall:
        return "no positive is called"
    bound = np.floor(100 * least_precision) / 100
    return f"precision at least {bound:.2f} ({CONFIDENCE:.0%} sure) and recall {recall:.2f}"
