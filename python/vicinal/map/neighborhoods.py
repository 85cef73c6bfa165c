"""The preset "neighbors" for many points: near pairs, and landmarks in place of the far ones."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from vicinal._core import map as core
from vicinal.arrays import Indices, Singles, singles
from vicinal.map.algebra import row_blocks, some_rows
from vicinal.map.descent import point_spacing, schedule
from vicinal.map.spaces import Neighbors, Space
from vicinal.runtime import control

FEWEST_POINTS = 64

_NEIGHBORS = 15
_UNLISTED_RANK = 3 * _NEIGHBORS
"""Assumed for a row that is not on its neighbour's own list."""
_NEAR_DECAY = 0.6
"""A near pair's weight falls as this power of the rank."""
_FAR_STRENGTH = 18
_FAR_DECAY = 5
"""A landmark's weight is this power of the share of distances that are longer."""
_FAR_SOFTENING = 1.0
_POOLING = 0.4
"""A landmark's rank is partly that among all distances, which lets outliers lie outside."""


def arrange(space: Space, start: Singles, seed: int, *, fast: bool) -> Singles:
    """A map that keeps each point among its neighbours."""
    n = len(space)
    spacing, start = point_spacing(n, 2), _of_unit_size(start)
    neighbors = space.nearest(_NEIGHBORS, seed, fast=fast)
    ranks = _mutual_ranks(neighbors, space.n_jobs)
    # The near pairs also stand for the middle ranks, of which a larger map has more. Their pull
    # is softened over some spacings, or it would break an even cloud into islands.
    growth = (n / 6000) ** 0.3
    weights = singles(4.7 * growth * (n / (ranks.data + 10)) ** _NEAR_DECAY)
    near = ranks.indptr.astype(np.int64), ranks.indices.astype(np.uint32), weights
    landmarks = _spread_landmarks(start, seed)
    far_weights, unit = _far_weights(space, landmarks, seed)
    return core.descend_sparse(
        control(space.n_jobs, "Arranging neighbours"),
        start,
        schedule(120 if fast else 300, (0.07, 0.08 * spacing), (0.4, 0.3 * spacing)),
        (*near, 1.7 * growth * _extra_softening(neighbors[1]) * spacing),
        (landmarks.astype(np.uint32), far_weights, unit, _FAR_SOFTENING),
    )


def _extra_softening(distances: Singles) -> float:
    """From 1 to 2. Data that is locally flat has all its neighbours at hand, and clumps sooner."""
    near, far = distances[:, 3], distances[:, -1]
    known = (near > 0) & (far > 0)
    if not known.any():
        return 1.0
    # In d dimensions, the distance to the kth neighbour grows as k^(1/d).
    inverse_dimension = np.median(np.log(far[known] / near[known])) / np.log(_NEIGHBORS / 4)
    return float(np.clip((6 * inverse_dimension) ** 0.6, 1, 2))


def _spread_landmarks(start: Singles, seed: int) -> Indices:
    """One row from each cell of a grid whose cells hold equally many, which steadies the map."""
    n = len(start)
    side = 8 if n < 256 else 16
    rows = some_rows(n, 100 * side**2, seed)
    middles = (np.arange(side) + 0.5) / side
    strips = np.array_split(rows[np.argsort(start[rows, 0], kind="stable")], side)
    ordered = (strip[np.argsort(start[strip, -1], kind="stable")] for strip in strips)
    return np.concatenate([strip[(middles * len(strip)).astype(int)] for strip in ordered])


def _far_weights(space: Space, landmarks: Indices, seed: int) -> tuple[NDArray[np.uint8], float]:
    """Each row's weight with each landmark, in a byte, and the weight that 1 stands for."""
    n, count = len(space), len(landmarks)
    table = _FAR_STRENGTH * (np.linspace(1, 0, 256) ** _FAR_DECAY + 0.005) * n / count
    unit = table[0] / 255
    codes = np.round(table / unit).astype(np.uint8)
    sample = space.block(some_rows(n, 128, seed), landmarks)
    sample = np.sort(np.append(sample[sample >= 0], np.float32(0)))
    pool = sample[np.linspace(0, len(sample) - 1, 128).astype(int)]
    weights = np.empty((n, count), np.uint8)
    for rows in row_blocks(n, count):
        distances = space.block(rows, landmarks)
        weights[rows] = core.look_up_quantiles(
            control(space.n_jobs), distances, pool, _POOLING, codes
        )
    return weights, float(unit)


def _mutual_ranks(neighbors: Neighbors, n_jobs: int | None) -> sparse.csr_array:
    """The harmonic mean of the two ranks, for each pair of which one lists the other."""
    indices, distances = neighbors
    ranks = core.row_ranks(control(n_jobs), distances, skip_diagonal=False)
    found = ~np.isnan(ranks)
    starts = np.concatenate([[0], np.cumsum(found.sum(axis=1))])
    inverse = sparse.csr_array(
        (1 / ranks[found] - np.float32(1 / _UNLISTED_RANK), indices[found], starts),
        shape=(len(ranks),) * 2,
    )
    both = inverse + inverse.T
    both.data = 2 / (both.data + np.float32(2 / _UNLISTED_RANK))
    return both


def _of_unit_size(points: Singles) -> Singles:
    """Centred, with a mean radius of 0.6. Outliers are drawn in, so that they shrink nothing."""
    points = singles(points - np.median(points, axis=0))
    radii = np.linalg.norm(points, axis=1) + 1e-20
    limit = 3 * np.quantile(radii, 0.9)
    kept = np.minimum(radii, limit)
    points *= singles(0.6 / kept.mean() * kept / radii)[:, None]
    return singles(points - points.mean(axis=0))
