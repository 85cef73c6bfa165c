"""Soft clusters: Gaussian mixtures in the data, seeded from the map."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, ward

from vicinal.arrays import Floats, Singles
from vicinal.map.algebra import principal_axes, row_blocks

_COMPONENTS = 12
_MOST_ROUNDS = 100
_TOLERANCE = 2e-4


@dataclass(frozen=True)
class Mixture:
    """Gaussians that share a covariance, so that each one's log-density is linear but for a term
    common to all."""

    slopes: Floats
    """Features by clusters."""
    offsets: Floats
    log_shares: Floats
    log_likelihood: float = -np.inf

    def memberships(self, points: NDArray[np.floating]) -> Floats:
        """Each row's probability of belonging to each cluster."""
        result = np.empty((len(points), len(self.offsets)))
        for rows in row_blocks(*points.shape):
            result[rows] = self.posterior(points[rows])[0].T
        return result

    def posterior(self, points: NDArray[np.floating]) -> tuple[Floats, float]:
        """Memberships, clusters by rows, and the sum of the logarithms of their normalisers."""
        odds = self.slopes.T @ points.T + (self.offsets + self.log_shares)[:, None]
        top = odds.max(axis=0)
        odds = np.exp(np.maximum(odds - top, -60))
        total = odds.sum(axis=0)
        return odds / total, float(np.sum(top + np.log(total)))


class Seeds:
    """Ward's hierarchies of the map and of the leading components, to be cut at any number."""

    def __init__(self, points: Floats, places: Singles) -> None:
        self.components = leading_components(points)
        self._trees = [ward(places), ward(self.components)]

    def moved_to(self, points: Floats) -> Self:
        """The same hierarchies, for other coordinates of the same rows."""
        moved = copy(self)
        moved.components = leading_components(points)
        return moved

    def partitions(self, count: int) -> list[Floats]:
        """Hard memberships, clusters by rows."""
        cuts = (fcluster(tree, count, "maxclust") - 1 for tree in self._trees)
        return [(np.arange(count)[:, None] == cut).astype(np.float64) for cut in cuts]


def leading_components(points: Floats) -> Floats:
    centred = points - points.mean(axis=0)
    return centred @ principal_axes(centred, _COMPONENTS)


def fit_clusters(points: Floats, seeds: Seeds, count: int) -> Mixture:
    """A mixture with a shared diagonal covariance, tempered for correlated features."""
    fit = best_fit(points, seeds.partitions(count), diagonal=True)
    redundancy = _redundancy(points, fit)
    return Mixture(fit.slopes / redundancy, fit.offsets / redundancy, fit.log_shares)


def _redundancy(points: Floats, fit: Mixture) -> float:
    """How many times over correlated features count their evidence; 1 if they are independent.

    Under the model, the log-odds of two clusters have a variance of twice their mean in either.
    """
    scores = points @ fit.slopes
    used, labels = np.unique(
        np.argmax(scores + fit.offsets + fit.log_shares, 1), return_inverse=True
    )
    if len(used) < 2:
        return 1.0
    scores = scores[:, used]
    means = np.array([scores[labels == cluster].mean(axis=0) for cluster in range(len(used))])
    within = np.cov((scores - means[labels]).T)
    observed = np.diag(within)[:, None] + np.diag(within) - 2 * within
    expected = np.diag(means)[:, None] + np.diag(means) - means - means.T
    return max(1.0, float(observed.sum() / max(expected.sum(), 1e-30)))


def best_fit(points: Floats, starts: list[Floats], *, diagonal: bool) -> Mixture:
    fits = (_maximize(points, start, diagonal=diagonal) for start in starts)
    return max(fits, key=lambda fit: fit.log_likelihood)


def _maximize(points: Floats, memberships: Floats, *, diagonal: bool) -> Mixture:
    """Expectation and maximisation, in turn."""
    n, origin = len(points), points.mean(axis=0)
    centred = points - origin
    total = np.mean(centred**2, axis=0) if diagonal else centred.T @ centred / n
    # Keeps a feature that is constant within the clusters from counting for everything.
    floor = 1e-4 * (total if diagonal else np.diag(total)) + 1e-12
    last = -np.inf
    for _ in range(_MOST_ROUNDS):
        sizes = memberships.sum(axis=1) + 1e-9
        centres = memberships @ centred / sizes[:, None]
        if diagonal:
            within = np.maximum(total - sizes @ centres**2 / n, 0) + floor
            slopes = centres.T / within[:, None]
            common = np.sum(np.log(within) + total / within)
        else:
            within = total - (centres.T * sizes) @ centres / n + np.diag(floor)
            inverse = np.linalg.inv(within)
            slopes = inverse @ centres.T
            common = np.linalg.slogdet(within)[1] + np.sum(total * inverse)
        fit = Mixture(slopes, -0.5 * np.sum(centres.T * slopes, axis=0), np.log(sizes / n))
        memberships, likelihood = fit.posterior(centred)
        likelihood -= 0.5 * n * common
        if likelihood - last < _TOLERANCE * n:
            break
        last = likelihood
    return replace(fit, offsets=fit.offsets - origin @ slopes, log_likelihood=likelihood)
