"""The preset "neighbors" for many points: near pairs, and landmarks in place of the far ones."""

import numpy as np
from scipy import sparse

from vicinal._core import map as core
from vicinal.arrays import Bytes, Indices, Singles, singles
from vicinal.map.algebra import row_blocks, some_rows
from vicinal.map.descent import point_spacing, schedule
from vicinal.map.spaces import Neighbors, Space
from vicinal.runtime import control

FEWEST_POINTS = 64

_NEIGHBORS = 15
_UNLISTED_RANK = 3 * _NEIGHBORS
"""Assumed for a row that is not on its neighbour's own list."""
_NEAR_STRENGTH, _RANK_OFFSET, _NEAR_DECAY = 4.7, 10, 0.6
"""A near pair's weight falls as this power of its rank plus the offset."""
_NEAR_SOFTENING = 1.7  # in spacings
_TUNED_POINTS, _GROWTH = 6000, 0.3
"""Strength and softening hold for this many points, and grow as this power of their number."""
_CLOSE_RANK, _ROUND_DIMENSIONS, _FLATNESS_POWER = 4, 6, 0.6
"""Data with fewer local dimensions, as seen from this rank outwards, is softened more."""
_STEPS, _FAST_STEPS = 220, 120
_SHARP_STEPS, _SHARP_BLUR, _SHARP_FAR_SHARE = 80, 0.6, 0.7
"""Once the whole is in place, short steps with a sharper near pull sort the neighbours."""
_SHARP_DIMENSIONS = 7, 11
"""Sharpening sets in between these local dimensions; below, it would make islands."""
_FIRST_RATE, _FIRST_SOFTENING = 0.07, 0.4
_LAST_RATE, _LAST_SOFTENING = 0.08, 0.3  # in spacings
_START_RADIUS, _LEAST_RADIUS = 0.6, 1e-20
_BULK_SHARE, _OUTLIER_RADII = 0.9, 3
_GRID_SIDE, _ROWS_PER_CELL = 16, 100
_FAR_STRENGTH = 18
_FAR_DECAY, _FAR_FLOOR = 5, 0.005
"""A landmark's weight is this power of the share of distances that are longer."""
_FAR_SOFTENING = 1.0
_POOLING = 0.4
"""A landmark's rank is partly that among all distances, which lets outliers lie outside."""
_POOL_SIZE = 128
_LAST_CODE = np.iinfo(np.uint8).max


def arrange(space: Space, outline: Space, start: Singles, seed: int, *, fast: bool) -> Singles:
    """A map that keeps each point among its neighbours, and in the large follows ``outline``."""
    n = len(space)
    spacing, start = point_spacing(n, 2), _of_unit_size(start)
    neighbors = space.nearest(_NEIGHBORS, seed, fast=fast)
    ranks = _mutual_ranks(neighbors, space.n_jobs)
    # The near pairs also stand for the middle ranks, of which a larger map has more. Their pull
    # is softened over some spacings, or it would break an even cloud into islands.
    growth = (n / _TUNED_POINTS) ** _GROWTH
    weights = singles(_NEAR_STRENGTH * growth * (n / (ranks.data + _RANK_OFFSET)) ** _NEAR_DECAY)
    near = ranks.indptr.astype(np.int64), ranks.indices.astype(np.uint32), weights
    landmarks = _spread_landmarks(start, seed)
    far_weights, unit = _far_weights(outline, landmarks, seed)
    rates = _FIRST_RATE, _LAST_RATE * spacing
    softenings = _FIRST_SOFTENING, _LAST_SOFTENING * spacing
    # Data that is locally flat has all its neighbours at hand, and clumps sooner.
    dimension = _local_dimension(neighbors[1])
    flatness = float(np.clip((_ROUND_DIMENSIONS / dimension) ** _FLATNESS_POWER, 1, 2))
    near_softening = _NEAR_SOFTENING * growth * flatness * spacing

    def descend(places: Singles, steps: Singles, blur: float, far_share: float) -> Singles:
        return core.descend_sparse(
            control(space.n_jobs, "Arranging neighbours"),
            places,
            steps,
            (*near, blur * near_softening),
            (landmarks.astype(np.uint32), far_weights, far_share * unit, _FAR_SOFTENING),
        )

    places = descend(start, schedule(_FAST_STEPS if fast else _STEPS, rates, softenings), 1, 1)
    if fast:
        return places
    steps = schedule(_SHARP_STEPS, (spacing, rates[1]), (spacing, softenings[1]))
    sharpness = float(np.interp(dimension, _SHARP_DIMENSIONS, (0, 1)))
    return descend(places, steps, _SHARP_BLUR**sharpness, _SHARP_FAR_SHARE**sharpness)


def _local_dimension(distances: Singles) -> float:
    """In d dimensions, the distance to the kth neighbour grows as k^(1/d)."""
    near, far = distances[:, _CLOSE_RANK - 1], distances[:, -1]
    known = (near > 0) & (far > 0)
    if not known.any():
        return _ROUND_DIMENSIONS
    widening = float(np.median(np.log(far[known] / near[known])))
    return float(np.log(_NEIGHBORS / _CLOSE_RANK) / max(widening, 1e-6))


def _spread_landmarks(start: Singles, seed: int) -> Indices:
    """One row from each cell of a grid whose cells hold equally many, which steadies the map."""
    n = len(start)
    side = _GRID_SIDE // 2 if n < _GRID_SIDE**2 else _GRID_SIDE
    rows = some_rows(n, _ROWS_PER_CELL * side**2, seed)
    middles = (np.arange(side) + 0.5) / side
    strips = np.array_split(rows[np.argsort(start[rows, 0], kind="stable")], side)
    ordered = (strip[np.argsort(start[strip, -1], kind="stable")] for strip in strips)
    return np.concatenate([strip[(middles * len(strip)).astype(int)] for strip in ordered])


def _far_weights(space: Space, landmarks: Indices, seed: int) -> tuple[Bytes, float]:
    """Each row's weight with each landmark, in a byte, and the weight that 1 stands for."""
    n, count = len(space), len(landmarks)
    table = (
        _FAR_STRENGTH * (np.linspace(1, 0, _LAST_CODE + 1) ** _FAR_DECAY + _FAR_FLOOR) * n / count
    )
    unit = table[0] / _LAST_CODE
    codes = np.round(table / unit).astype(np.uint8)
    sample = space.block(some_rows(n, _POOL_SIZE, seed), landmarks)
    sample = np.sort(np.append(sample[sample >= 0], np.float32(0)))
    pool = sample[np.linspace(0, len(sample) - 1, _POOL_SIZE).astype(int)]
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
    """Centred, at the start's mean radius. Outliers are drawn in, so that they shrink nothing."""
    points = singles(points - np.median(points, axis=0))
    radii = np.linalg.norm(points, axis=1) + _LEAST_RADIUS
    limit = _OUTLIER_RADII * np.quantile(radii, _BULK_SHARE)
    kept = np.minimum(radii, limit)
    points *= singles(_START_RADIUS / kept.mean() * kept / radii)[:, None]
    return singles(points - points.mean(axis=0))
