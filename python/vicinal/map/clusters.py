"""Soft clusters: Gaussian mixtures in the data, seeded from the map."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, ward

from vicinal.map.arrays import Doubles, Floats, principal_axes, row_blocks

MOST_CLUSTERS = 30
_COMPONENTS = 12
_SHARE_OF_GAIN = 0.04
_HIGHEST_PRICE = 0.12
"""In log-likelihood for each row."""
_PATIENCE = 4
_MOST_ROUNDS = 100
_TOLERANCE = 2e-4


@dataclass(frozen=True)
class Mixture:
    """Gaussians that share a covariance, so that each one's log-density is linear but for a term
    common to all."""

    slopes: Doubles
    """Features by clusters."""
    offsets: Doubles
    log_shares: Doubles
    log_likelihood: float = -np.inf

    def memberships(self, points: NDArray[np.floating]) -> Doubles:
        """Each row's probability of belonging to each cluster."""
        result = np.empty((len(points), len(self.offsets)))
        for rows in row_blocks(*points.shape):
            result[rows] = self.posterior(points[rows])[0].T
        return result

    def posterior(self, points: NDArray[np.floating]) -> tuple[Doubles, float]:
        """Memberships, clusters by rows, and the sum of the logarithms of their normalisers."""
        odds = self.slopes.T @ points.T + (self.offsets + self.log_shares)[:, None]
        top = odds.max(axis=0)
        odds = np.exp(np.maximum(odds - top, -60))
        total = odds.sum(axis=0)
        return odds / total, float(np.sum(top + np.log(total)))


class Seeds:
    """Ward's hierarchies of the map and of the leading components, to be cut at any number."""

    def __init__(self, points: Doubles, places: Floats | None) -> None:
        centred = points - points.mean(axis=0)
        self.components = centred @ principal_axes(centred, _COMPONENTS)
        self._trees = [ward(view) for view in (places, self.components) if view is not None]

    def partitions(self, count: int) -> list[Doubles]:
        """Hard memberships, clusters by rows."""
        cuts = (fcluster(tree, count, "maxclust") - 1 for tree in self._trees)
        return [(np.arange(count)[:, None] == cut).astype(np.float64) for cut in cuts]


def count_clusters(seeds: Seeds, enough: int = MOST_CLUSTERS) -> int:
    """The number of clusters with the best penalised likelihood.

    The clusters share a full covariance here, so one Gaussian of any shape is one cluster. Each
    costs the Bayesian information criterion's penalty or, where the structure is strong, a share
    of all that clustering gains: real clusters are never quite Gaussian, and would be cut up.
    The search ends early once it has found ``enough``.
    """
    n = len(seeds.components)
    spread = seeds.components.std(axis=0)
    points = seeds.components[:, spread > 1e-4 * spread[0]][:, : max(1, n // 10)]
    dims = points.shape[1]
    best, likelihoods = 1, []
    for count in range(1, min(MOST_CLUSTERS, n // 5) + 1 if dims else 0):
        likelihoods.append(
            _best_fit(points, seeds.partitions(count), diagonal=False).log_likelihood
        )
        gain = max(likelihoods) - likelihoods[0]
        price = max(0.5 * (dims + 1) * np.log(n), min(_SHARE_OF_GAIN * gain, _HIGHEST_PRICE * n))
        best = 1 + int(np.argmax(likelihoods - price * np.arange(count)))
        if count >= best + _PATIENCE or best >= enough:
            break
    return best


def fit_clusters(points: Doubles, seeds: Seeds, count: int) -> Mixture:
    """A mixture with a shared diagonal covariance, tempered for correlated features."""
    fit = _best_fit(points, seeds.partitions(count), diagonal=True)
    redundancy = _redundancy(points, fit)
    return Mixture(fit.slopes / redundancy, fit.offsets / redundancy, fit.log_shares)


def _redundancy(points: Doubles, fit: Mixture) -> float:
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


def _best_fit(points: Doubles, starts: list[Doubles], *, diagonal: bool) -> Mixture:
    fits = (_maximize(points, start, diagonal=diagonal) for start in starts)
    return max(fits, key=lambda fit: fit.log_likelihood)


def _maximize(points: Doubles, memberships: Doubles, *, diagonal: bool) -> Mixture:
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
