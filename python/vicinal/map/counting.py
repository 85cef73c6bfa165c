"""How many clusters there are."""

import numpy as np
from scipy.special import gammaincinv

from vicinal.arrays import Floats
from vicinal.map.clusters import Mixture, Seeds, best_fit, leading_components
from vicinal.stats.correlation import normal_scores, ranks

_SHARE_OF_GAIN = 0.04
_HIGHEST_PRICE = 0.12
"""In log-likelihood for each row."""
_PATIENCE = 4
_FEWEST_FOR_SHAPE = 50
_FADED = 0.5
_VALLEY_SIGMAS = 2.5
_VALLEY_DEPTH = 0.75


def choose_mixture(seeds: Seeds, enough: float = np.inf) -> Mixture | None:
    """The mixture of ``seeds.components`` with the best penalised likelihood; none for one cluster.

    The clusters share a full covariance here, so one Gaussian of any shape is one cluster. Each
    costs the Bayesian information criterion's penalty or, where the structure is strong, a share
    of all that clustering gains: real clusters are never quite Gaussian, and would be cut up.
    The search ends early once it has found ``enough``.
    """
    (n, dims), best = _informative(seeds.components).shape, 1
    fits: list[Mixture] = []
    for count in range(1, n // 5 + 1 if dims else 0):
        fits.append(_fit(seeds, count))
        gains = np.array([fit.log_likelihood - fits[0].log_likelihood for fit in fits])
        share = min(_SHARE_OF_GAIN * gains.max(), _HIGHEST_PRICE * n)
        price = max(0.5 * (dims + 1) * np.log(n), share)
        best = 1 + int(np.argmax(gains - price * np.arange(count)))
        if count >= best + _PATIENCE or best >= enough:
            break
    return fits[best - 1] if best > 1 else None


def is_one_cloud(points: Floats, seeds: Seeds, mixture: Mixture | None) -> bool:
    """Whether ``mixture`` only tiles a cloud that is flat, skewed or heavy-tailed.

    That is so if no valley parts two of its clusters, and the cloud is one Gaussian once its
    distances from the centre, and perhaps its features before that, are made those of a Gaussian.
    """
    if mixture is None:
        return True
    if len(points) < _FEWEST_FOR_SHAPE or _has_valley(_informative(seeds.components), mixture):
        return False
    gain = _gain(seeds, mixture)
    for components in (seeds.components, leading_components(normal_scores(points.T).T)):
        moved = seeds.moved_to(_with_gaussian_radii(components))
        # Faint clusters may just miss their price here, but they keep most of their gain.
        has_faded = _gain(moved, _fit(moved, len(mixture.offsets))) < _FADED * gain
        if has_faded and choose_mixture(moved, enough=2) is None:
            return True
    return False


def _fit(seeds: Seeds, count: int) -> Mixture:
    return best_fit(_informative(seeds.components), seeds.partitions(count), diagonal=False)


def _gain(seeds: Seeds, mixture: Mixture) -> float:
    return mixture.log_likelihood - _fit(seeds, 1).log_likelihood


def _informative(components: Floats) -> Floats:
    spread = components.std(axis=0)
    return components[:, spread > 1e-4 * spread[0]][:, : max(1, len(components) // 10)]


def _has_valley(points: Floats, mixture: Mixture) -> bool:
    """Whether, along the axis of some two clusters, fewer rows lie between them than at each."""
    scores = points @ mixture.slopes
    memberships = mixture.posterior(points)[0]
    centres = memberships @ scores / memberships.sum(axis=1, keepdims=True)
    for a, b in zip(*np.triu_indices(len(centres), 1), strict=True):
        start, end = centres[[a, b], b] - centres[[a, b], a]
        edges = start + abs(end - start) * np.arange(-1, 8) / 6
        steps = np.histogram(scores[:, b] - scores[:, a], edges)[0]
        windows = steps[:-1] + steps[1:]
        peak, between = min(windows[0], windows[-1]), windows[2:-2].min()
        if between < min(_VALLEY_DEPTH * peak, peak - _VALLEY_SIGMAS * np.sqrt(peak + between)):
            return True
    return False


def _with_gaussian_radii(components: Floats) -> Floats:
    """Each row moved along its ray, to where a Gaussian would have a row of the same rank."""
    points = _informative(components)
    n, dims = points.shape
    weights = np.ones(n)
    # Tyler's estimate of the shape, which far rows do not sway.
    for _ in range(10):
        centred = points - np.average(points, axis=0, weights=np.sqrt(weights))
        shape = np.linalg.pinv((centred.T * weights) @ centred, hermitian=True)
        squares = np.sum(centred @ shape * centred, axis=1)
        squares = squares / squares.mean() + 1e-9
        weights = 1 / squares
    wanted = gammaincinv(dims / 2, ranks([squares])[0] / (n + 1))
    return centred * np.sqrt(wanted / squares)[:, None]
