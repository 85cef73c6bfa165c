"""How faithful a map is to its data."""

from dataclasses import dataclass

import numpy as np

from vicinal._core import map as core
from vicinal.arrays import Singles
from vicinal.map.algebra import row_blocks, some_rows
from vicinal.map.spaces import Space
from vicinal.runtime import control
from vicinal.stats.correlation import ranks, standardize

RECALL_NEIGHBORS = 15
_STRESS_ROWS = 10_000
_RECALL_PAIRS = 20_000_000
_RANKED_PAIRS = 200_000


@dataclass(frozen=True)
class Faithfulness:
    """A map against its data. Past some thousands of points each is estimated from a sample.

    Attributes
    ----------
    stress : float
        ``1 - (Σdr)² / (Σd² Σr²)`` over pairs, with d in the data and r on the map. 0 is perfect.
    recall : float
        The share of a point's 15 nearest on the map that are among its 15 nearest in the data.
    rank_correlation : float
        Spearman's correlation of d with r.
    """

    stress: float
    recall: float
    rank_correlation: float


def stress(space: Space, places: Singles) -> float:
    """See `Faithfulness`."""
    rows = some_rows(len(space), _STRESS_ROWS, seed=1)
    sums = np.zeros(3)
    for part in row_blocks(len(rows), 2 * len(rows)):
        later = rows[part.start :]
        d = space.block(rows[part], later)
        r = core.distances(control(space.n_jobs), places[rows[part]], places[later])
        ignored = np.isnan(d)
        ignored[:, : len(d)] |= np.tri(len(d), dtype=bool)
        d[ignored] = r[ignored] = 0
        sums += [(a * b).sum(dtype=np.float64) for a, b in [(d, r), (d, d), (r, r)]]
    return max(0.0, float(1 - sums[0] ** 2 / (sums[1] * sums[2]))) if sums.all() else 0.0


def faithfulness(space: Space, places: Singles) -> Faithfulness:
    """Measure a map."""
    first, second = np.random.default_rng(1).integers(len(space), size=(2, _RANKED_PAIRS))
    few = 10 * len(space) ** 2
    first, second = first[first != second][:few], second[first != second][:few]
    d, r = space.pairs(first, second), np.linalg.norm(places[first] - places[second], axis=1)
    known = ~np.isnan(d)
    rho = standardize(ranks([d[known], r[known]])).prod(axis=0).mean() if known.any() else np.nan
    return Faithfulness(stress(space, places), _recall(space, places), float(rho))


def _recall(space: Space, places: Singles) -> float:
    n, run = len(space), control(space.n_jobs)
    k, everyone = min(RECALL_NEIGHBORS, n - 1), np.arange(n)
    rows = some_rows(n, max(300, _RECALL_PAIRS // n), seed=1)
    kept = possible = 0
    for part in row_blocks(len(rows), n // 4):
        d = space.block(rows[part], everyone)
        r = core.distances(run, places[rows[part]], places)
        d[np.arange(len(d)), rows[part]] = r[np.arange(len(d)), rows[part]] = np.nan
        least = core.least_in_rows(run, d, k, skip_diagonal=False)[1]
        # A tie with the kth nearest counts, unless it is a tie with the very farthest.
        ceiling = np.fmax.reduce(d, axis=1, keepdims=True)
        if k < n - 1:
            least[(least >= ceiling) & (least > 0)] = np.nan
        shown = np.take_along_axis(d, core.least_in_rows(run, r, k, skip_diagonal=False)[0], 1)
        kept += int(np.sum(shown <= np.fmax.reduce(least, axis=1, keepdims=True)))
        possible += int(np.sum(least >= 0))
    return kept / possible if possible else np.nan
