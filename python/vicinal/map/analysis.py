"""What is read off the data after mapping it. Each part is worked out when first asked for."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from vicinal.arrays import Floats, Indices, Mask, Singles
from vicinal.map import clusters, communities, counting, features
from vicinal.map.algebra import classical_scaling, some_rows
from vicinal.map.graphs import Graph
from vicinal.map.nesting import find_modules, labels_of
from vicinal.map.spaces import Space
from vicinal.map.vectors import Vectors
from vicinal.runtime import blas_threads

_SEED = 0
"""The user's seed changes the drawing, and none of the findings."""
_FEWEST_GENES, _FEWEST_SAMPLES = 30, 6
"""For modules. A smaller matrix gets Gaussian clusters."""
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
        grouping: str,
    ) -> None:
        self.space, self._n_clusters, self._grouping = space, n_clusters, grouping
        count = _MOST_ROWS
        if isinstance(space, Vectors):
            count = int(np.clip(np.sqrt(_SEARCH_WORK / data.shape[1]), _FEWEST_ROWS, _MOST_ROWS))
        self.rows = some_rows(len(space), max(count, n_clusters or 0), _SEED)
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
        return features.score_features(self.vectors.subset(self.rows), _SEED)

    @cached_property
    def p_values(self) -> Floats:
        metric = "correlation" if self.vectors.by_correlation else "euclidean"
        return features.cross_fitted_p_values(self._raw, metric, _SEED, self.space.n_jobs)

    def memberships(self) -> Floats:
        """Of every row of the space: the largest cluster first, and last the background."""
        with blas_threads(1):
            if self._seeks_modules:
                found = self._modules()
            elif isinstance(self.space, Graph):
                found = self.space.memberships(self._n_clusters)
            else:
                found = np.pad(self._clusters(), [(0, 0), (0, 1)])
        sizes = np.bincount(labels_of(found) + 1, minlength=found.shape[1])[1:]
        return found[:, [*np.argsort(-sizes, kind="stable"), -1]]

    @property
    def _seeks_modules(self) -> bool:
        return (
            self._grouping == "modules"
            and self._n_clusters is None
            and isinstance(self.space, Vectors)
            and self.space.by_correlation
            and len(self.space) >= _FEWEST_GENES
            and self.space.points.shape[1] >= _FEWEST_SAMPLES
        )

    def _modules(self) -> Floats:
        def has_clusters() -> bool:
            return self._count(*self._mixture_start()[1:]) > 1

        found = find_modules(self.vectors.points, has_clusters, self.space.n_jobs)
        return np.tile([1.0, 0.0], (len(self.space), 1)) if found is None else found

    def _clusters(self) -> Floats:
        if self._n_clusters == 1:
            return np.ones((len(self.space), 1))
        points, sample, seeds = self._mixture_start()
        if self._n_clusters is None and not isinstance(self.space, Vectors):
            distances = self.space.block(slice(None), self.rows)
            if communities.has_ceiling(distances):
                return communities.find_communities(distances, self.rows, seeds)
        count = self._n_clusters or self._count(sample, seeds)
        return clusters.fit_clusters(sample, seeds, count).memberships(points)

    def _mixture_start(self) -> tuple[Singles, Floats, clusters.Seeds]:
        """Coordinates of all rows, those of the sample, and hierarchies of the sample."""
        if isinstance(self.space, Vectors):
            points, seed_map = self.space.points[:, self._useful], self._scored[1]
        else:
            pivots = some_rows(len(self.space), _PIVOTS, _SEED)
            points = classical_scaling(self.space.block(slice(None), pivots), _COORDINATES)
            spread = points.std(axis=0)
            points = points[:, spread >= 1e-2 * spread[0]]
            seed_map = features.quick_map(self.space.subset(self.rows), _SEED)
        sample = points[self.rows].astype(np.float64)
        return points, sample, clusters.Seeds(sample, seed_map)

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
