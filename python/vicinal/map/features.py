"""Which features shape the map: scores, p-values that are not circular, and places."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree
from scipy.special import gammaincc

from vicinal.arrays import Floats, Mask, Singles, singles
from vicinal.map.layout import Plan, lay_out
from vicinal.map.spaces import Precomputed, Space
from vicinal.map.vectors import WIDE, Vectors
from vicinal.runtime import blas_threads, progress_to, report_progress
from vicinal.stats.correlation import normal_scores, standardize, unit_rows

_NEIGHBORS = 30
_REMAPS = 3
_SETTLED = 0.99
"""The cosine between two rounds' weights at which another map would look the same."""
_FOLDS = 5


def smoother(places: Singles) -> sparse.csr_array:
    """The matrix that averages over each point's nearest others on the map."""
    n = len(places)
    k = min(_NEIGHBORS, max(1, n // 5))
    found = KDTree(places).query(places, k + 1)[1]
    is_self = found == np.arange(n)[:, None]
    is_self[:, -1] |= ~is_self.any(axis=1)  # among many duplicates a point may miss itself
    cells = (np.full(n * k, 1 / k), found[~is_self], np.arange(n + 1) * k)
    return sparse.csr_array(cells, shape=(n, n))


def z_scores(values: NDArray[np.floating], gaps: Mask | None = None) -> Floats:
    """Each column with mean 0 and variance 1, and 0 in gaps."""
    columns = values.T if gaps is None else np.where(gaps, np.nan, values).T
    return np.ascontiguousarray(np.nan_to_num(standardize(columns), copy=False).T)


def morans_i(z: NDArray[np.floating], smooth: sparse.csr_array) -> Floats:
    """How alike each centred column is among neighbours: about 0 for noise, 1 at the most."""
    return np.einsum("ij,ij->j", z, smooth @ z) / np.maximum(np.einsum("ij,ij->j", z, z), 1e-30)


def weights_from(scores: Floats) -> Floats:
    """By how much to stretch each feature."""
    return np.sqrt(np.maximum(scores, 0)) if scores.max() > 0 else np.ones(len(scores))


def quick_map(space: Space, seed: int) -> Singles:
    plan = Plan(method="sparse" if len(space) > 200 else "exact", fast=True, seed=seed)
    with progress_to(None):
        return lay_out(space, plan).places


def score_features(space: Vectors, seed: int) -> tuple[Floats, Singles]:
    """Map, stretch each feature by its score, and map again. Returns the last scores and map."""
    z = _centred(space)
    scores = np.ones(z.shape[1])
    for _ in range(1 + _REMAPS):
        weights = weights_from(scores)
        places = quick_map(_measured_once(space.weighted(weights)), seed)
        scores = morans_i(z, smoother(places).astype(np.float32)).astype(np.float64)
        if unit_rows(np.square([weights, weights_from(scores)])).prod(axis=0).sum() > _SETTLED:
            break
    return scores, places


def _centred(space: Vectors) -> Singles:
    """Each feature less its mean, and 0 in gaps. Scaling is slow, and often needless."""
    if space.gaps is not None:
        return singles(z_scores(space.points, space.gaps))
    shifted = space.points - space.points[0]
    return shifted - shifted.mean(axis=0)


def _measured_once(space: Vectors) -> Space:
    """With many features, one product of matrices is quicker than a map's several searches."""
    if space.points.shape[1] < WIDE:
        return space
    with blas_threads(1):
        products = space.points @ space.points.T
    squares = np.add.outer(np.diag(products), np.diag(products)) - 2 * products
    return Precomputed(np.sqrt(np.maximum(squares, 0)), space.unit, space.n_jobs)


def cross_fitted_p_values(
    data: NDArray[np.floating], metric: str, seed: int, n_jobs: int | None
) -> Floats:
    """Test each feature on a map that was made, and weighted, without it.

    The held-out values are the raw ones: standardising a row would tie them to the others.
    """
    width = data.shape[1]
    p_values = np.full(width, np.nan)
    if width < 2 or len(data) < 10:
        return p_values
    ranked = z_scores(normal_scores(data.T).T)
    folds = np.random.default_rng(seed).permutation(width) % _FOLDS
    for fold in range(folds.max() + 1):
        held_out = folds == fold
        others = data.compress(~held_out, axis=1)
        space = Vectors.of(others, metric if others.shape[1] >= 3 else "euclidean", n_jobs)
        smooth = smoother(score_features(space, seed)[1])
        p_values[held_out] = _upper_tail(ranked.compress(held_out, axis=1), smooth)
        report_progress("Testing features", fold + 1, int(folds.max()) + 1)
    return p_values


def _upper_tail(z: Floats, smooth: sparse.csr_array) -> Floats:
    """The chance of so large an I under shuffling, from a gamma law that fits three moments."""
    n, both = len(z), (smooth + smooth.T) / 2
    sums = both.sum(axis=1)
    # Traces of the powers of the doubly centred matrix.
    mean = -1 / (n - 1)
    second = both.power(2).sum() - 2 * sums @ sums / n + 1
    third = (
        (both @ both).multiply(both).sum() - 3 * sums @ (both @ sums) / n + 3 * sums @ sums / n - 1
    )
    variance = 2 * (second + mean) / (n * n - 1)
    # Ties and gaps leave even ranked values skewed, which lengthens the tail.
    skew = np.mean(z * z * z, axis=0) ** 2 / np.maximum(np.mean(z**2, axis=0), 1e-30) ** 3
    cubed = 8 * (third - 3 * mean * second - 2 * mean**2) + 4 * skew * both.power(3).sum()
    shape = 4 * variance**3 / np.maximum(cubed / ((n * n - 1) * (n + 3)), 1e-3 * variance**1.5) ** 2
    score = (morans_i(z, smooth) - mean) / np.sqrt(variance)
    tail = gammaincc(shape, np.maximum(shape + score * np.sqrt(shape), 0))
    return np.where(z.any(axis=0), np.maximum(tail, 1e-300), 1.0)


def feature_places(space: Vectors, places: Singles, how: str) -> Singles:
    """Each feature where its smoothed z-score peaks, or at the barycentre of its high values."""
    if how == "peak":
        z, smooth = _centred(space), smoother(places).astype(np.float32)
        return places[np.argmax(smooth @ (smooth @ z + z), axis=0)]
    pull = np.maximum(z_scores(space.points, space.gaps), 0) ** 2 + 1e-12
    return (pull.T @ places / pull.sum(axis=0)[:, None]).astype(np.float32)
