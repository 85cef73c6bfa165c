"""From scores to probabilities, without ever changing their order."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from vicinal._core.runtime import extended_line
from vicinal.arrays import Floats

_MAX_PIECES = 8
_RARER_ROWS_PER_PIECE = 50
_BINS = 1000
_MIN_RISE = 1e-3
_SMOOTHNESS = 0.5


@dataclass(frozen=True)
class Calibration:
    """Log-odds as a strictly increasing, piecewise-linear function of the score."""

    knots: Floats
    heights: Floats
    """The log-odds at each knot. The first and the last piece run on beyond them."""

    def __post_init__(self) -> None:
        for values in (self.knots, self.heights):
            rises = values.ndim == 1 and len(values) >= 2 and (np.diff(values) > 0).all()
            if not (rises and np.isfinite(values).all() and values.shape == self.knots.shape):
                raise ValueError("a calibration needs two or more finite, rising points")

    @classmethod
    def fit(
        cls,
        labels: ArrayLike,
        scores: ArrayLike,
        prevalence: float | None = None,
        weights: ArrayLike | None = None,
    ) -> Self:
        """Fit on held-out scores, for a population in which positives have ``prevalence``.

        The likelihood ratio is fitted at the sample's own class sizes, where it is best
        determined; the prevalence, by default the sample's weighted one, then shifts the odds.
        """
        positive, scores = np.asarray(labels, dtype=bool), np.asarray(scores, dtype=np.float64)
        weights = np.ones(len(scores)) if weights is None else np.asarray(weights, np.float64)
        sizes = np.bincount(positive, minlength=2)
        totals = np.bincount(positive, weights, minlength=2)
        if prevalence is None:
            prevalence = totals[1] / totals.sum() if sizes.all() else 0.5
        if not sizes.all() or np.ptp(scores) <= 1e-9 * np.abs(scores).max():
            centre = float(np.median(scores)) if len(scores) else 0.0
            knots = centre + np.array([0, 1 + abs(centre)])
            return cls(knots, logit(prevalence) + np.array([0, _MIN_RISE]))

        order = np.argsort(scores)
        positive, scores = positive[order], scores[order]
        weights = weights[order] * (sizes / totals)[positive.astype(int)]
        balanced = np.cumsum(weights / sizes[positive.astype(int)]) / 2
        n_pieces = int(np.clip(sizes.min() // _RARER_ROWS_PER_PIECE, 1, _MAX_PIECES))
        knots = _knots(scores, balanced, n_pieces)

        # Platt's softened targets keep the fit finite when the classes do not overlap.
        targets = np.where(positive, 1 - 1 / (sizes[1] + 2), 1 / (sizes[0] + 2))
        bins = (balanced * _BINS).astype(int)
        mass, hits, sums = (
            np.bincount(bins, weights * x).astype(float) for x in (1, targets, scores)
        )
        used = mass > 0
        heights = _fit_heights(knots, sums[used] / mass[used], hits[used], mass[used])
        return cls(knots, heights + logit(prevalence) - np.log(sizes[1] / sizes[0]))

    def log_odds(self, scores: ArrayLike) -> Floats:
        return _extended_line(np.asarray(scores, dtype=np.float64), self.knots, self.heights)

    def probability(self, scores: ArrayLike) -> Floats:
        return expit(self.log_odds(scores))

    def score_at(self, probability: float) -> float:
        """The score that is given this probability."""
        return float(
            _extended_line(np.asarray(logit(probability), np.float64), self.heights, self.knots)
        )


def _extended_line(x: Floats, knots: Floats, heights: Floats) -> Floats:
    return extended_line(x.ravel(), knots.tolist(), heights.tolist()).reshape(x.shape)[()]


def _knots(scores: Floats, balanced: Floats, n_pieces: int) -> Floats:
    """Even quantiles of the sorted scores, the two classes weighing the same."""
    inner = scores[np.searchsorted(balanced, np.arange(1, n_pieces) / n_pieces)]
    knots, least = [scores[0]], 1e-6 * (scores[-1] - scores[0])
    for knot in inner:
        if min(knot - knots[-1], scores[-1] - knot) > least:
            knots.append(knot)
    return np.array([*knots, scores[-1]])


def _fit_heights(knots: Floats, scores: Floats, hits: Floats, mass: Floats) -> Floats:
    """Logistic regression on each piece's rise, which is positive and held near its neighbours'."""
    from scipy.optimize import minimize  # slow to import, and scoring does without it

    ramps = np.clip((scores[:, None] - knots[:-1]) / np.diff(knots), 0, 1)
    design = np.column_stack([np.ones(len(scores)), ramps])

    def loss(parameters: Floats) -> tuple[float, Floats]:
        odds, steps = design @ parameters, np.diff(parameters[1:])
        gradient = (mass * expit(odds) - hits) @ design
        gradient[1:] -= _SMOOTHNESS * np.diff(steps, prepend=0, append=0)
        value = mass @ np.logaddexp(0, odds) - hits @ odds + _SMOOTHNESS / 2 * steps @ steps
        return value, gradient

    start = np.r_[logit(hits.sum() / mass.sum()), np.full(len(knots) - 1, _MIN_RISE)]
    bounds = [(None, None)] + [(_MIN_RISE, None)] * (len(knots) - 1)
    fitted = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-11)
    return np.cumsum(fitted.x)
