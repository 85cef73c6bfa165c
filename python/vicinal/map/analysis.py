"""What is read off the data after mapping it. Each part is worked out when first asked for."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from vicinal.arrays import Floats, Indices, Mask, Singles
from vicinal.map import clusters, counting, features
from vicinal.map.algebra import classical_scaling, some_rows
from vicinal.map.spaces import Space
from vicinal.map.vectors import Vectors
from vicinal.runtime import blas_threads

_MOST_ROWS = 3000
_FEWEST_ROWS = 600
_SEARCH_WORK = 1e10
_PIVOTS = 256
_COORDINATES = 12
_USEFUL = 0.1
"""Clusters use the features whose score is at least this share of the best."""


class Analysis:
    """Feature scores and soft clusters, both learnt from a sample of the rows.

    Parameters
    ----------
    data, usable
        The user's array, and which of its rows are those of ``space``.
    """

    def __init__(
        self,
        space: Space,
        data: NDArray[np.floating],
        usable: Indices,
        n_clusters: int | None,
        seed: int,
    ) -> None:
        self.space, self._n_clusters, self._seed = space, n_clusters, seed
        count = _MOST_ROWS
        if isinstance(space, Vectors):
            count = int(np.clip(np.sqrt(_SEARCH_WORK / data.shape[1]), _FEWEST_ROWS, _MOST_ROWS))
        self.rows = some_rows(len(space), max(count, n_clusters or 0), seed)
        self._raw = data[usable[self.rows]] if isinstance(space, Vectors) else np.empty((0, 0))

    @property
    def vectors(self) -> Vectors:
        if not isinstance(self.space, Vectors):
            raise AttributeError("precomputed distances have no features")
        return self.space

    @property
    def scores(self) -> Floats:
        return self._scored[0]

    @cached_property
    def _scored(self) -> tuple[Floats, Singles]:
        return features.score_features(self.vectors.subset(self.rows), self._seed)

    @cached_property
    def p_values(self) -> Floats:
        metric = "correlation" if self.vectors.by_correlation else "euclidean"
        return features.cross_fitted_p_values(self._raw, metric, self._seed, self.space.n_jobs)

    def memberships(self, places: Singles) -> Floats:
        """Of every row of the space, whose map is ``places``; the largest cluster first."""
        with blas_threads(1):
            if isinstance(self.space, Vectors):
                seed_map = self._scored[1]
                points = self.space.points[:, self._useful]
            else:
                pivots = some_rows(len(self.space), _PIVOTS, self._seed)
                points = classical_scaling(self.space.block(slice(None), pivots), _COORDINATES)
                spread = points.std(axis=0)
                points, seed_map = points[:, spread >= 1e-2 * spread[0]], places[self.rows]
            sample = points[self.rows].astype(np.float64)
            seeds = clusters.Seeds(sample, seed_map)
            count = self._n_clusters or self._count(sample, seeds)
            found = clusters.fit_clusters(sample, seeds, count).memberships(points)
        sizes = np.bincount(found.argmax(axis=1), minlength=count)
        return found[:, np.argsort(-sizes, kind="stable")]

    @property
    def _useful(self) -> Mask:
        best = self.scores.max()
        return self.scores >= min(_USEFUL * best, best)

    def _count(self, sample: Floats, seeds: clusters.Seeds) -> int:
        mixture = counting.choose_mixture(seeds)
        if mixture is None:
            return 1
        if isinstance(self.space, Vectors) and self.space.by_correlation:
            # Scaling the rows puts even one cloud on a sphere, so it is judged before that.
            centred = self._raw - np.nanmean(self._raw, axis=1, keepdims=True)
            is_one = any(self._is_one_cloud(values, seeds) for values in (centred, self._raw))
        else:
            is_one = counting.is_one_cloud(sample, seeds, mixture)
        return 1 if is_one else len(mixture.offsets)

    def _is_one_cloud(self, values: NDArray[np.floating], seeds: clusters.Seeds) -> bool:
        points = Vectors.of(values[:, self._useful], "euclidean", 1).points.astype(np.float64)
        seeds = seeds.moved_to(points)
        return counting.is_one_cloud(points, seeds, counting.choose_mixture(seeds, enough=2))
