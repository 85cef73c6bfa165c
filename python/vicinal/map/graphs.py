"""A sparse similarity, such as each row's highest in a forest, as a space.

It lists only near pairs. How the rows lie in the large is read off the slowest modes of a random
walk along those pairs.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from vicinal.arrays import Floats, Indices, Mask, Singles, singles
from vicinal.errors import InputError
from vicinal.map.algebra import some_rows
from vicinal.map.spaces import Neighbors, Space
from vicinal.map.vectors import Vectors
from vicinal.stats.correlation import unit_rows

_CELLS, _MOST_MODES, _FEWEST_MODES = 800, 50, 8
_LEAST_SHARE = 0.01
"""Of the rows, for an island of the graph to be a cluster."""
_SMOOTHINGS = 8
_GAP, _SLOW, _STILL = 2.0, 0.2, 1e-6


@dataclass(frozen=True)
class Graph(Space):
    """The distance is one minus the similarity, and so 1 for a pair that is not listed."""

    similarity: sparse.csr_array
    n_jobs: int | None
    is_training: bool = True
    unit: float = 1.0

    @classmethod
    def of(cls, data: Any, n_jobs: int | None) -> Graph:
        if data.shape[0] != data.shape[1]:
            raise InputError("a similarity must be square, not {:,} by {:,}".format(*data.shape))
        listed = sparse.csr_array(data, dtype=np.float32)
        both = listed.maximum(listed.T)
        return cls(sparse.csr_array(both - sparse.diags_array(both.diagonal())), n_jobs)

    def __len__(self) -> int:
        return self.similarity.shape[0]

    def usable(self) -> Mask:
        return self.similarity.sum(axis=1) > 0

    def subset(self, rows: Indices) -> Self:
        return replace(self, similarity=self.similarity[rows][:, rows])

    def like(self, data: Any) -> Self:
        return replace(self, similarity=sparse.csr_array(data, dtype=np.float32), is_training=False)

    def matrix(self) -> Singles:
        return self.block(slice(None), np.arange(len(self)))

    def block(self, rows: slice | Indices, columns: Indices) -> Singles:
        distances = 1 - self.similarity[rows][:, columns].toarray()
        if self.is_training:
            distances[np.arange(len(self))[rows, None] == columns] = 0
        return distances

    def pairs(self, first: Indices, second: Indices) -> Singles:
        return 1 - self.similarity[first, second]

    def nearest(self, k: int, seed: int = 0, *, fast: bool = False) -> Neighbors:
        cells = self.similarity.tocoo()
        # The bits of a float from 0 to 1 rise with it, so one sort of integers orders each row.
        keys = cells.row.astype(np.int64) << 32 | singles(1 - cells.data).view(np.int32)
        order = np.argsort(keys, kind="stable")
        places = np.arange(cells.nnz) - self.similarity.indptr[cells.row]
        is_kept = (places < k) & (cells.data[order] > 0)
        at, order = (cells.row[is_kept], places[is_kept]), order[is_kept]
        indices = np.zeros((len(self), k), np.uint32)
        distances = np.full((len(self), k), np.nan, np.float32)
        indices[at], distances[at] = cells.col[order], 1 - cells.data[order]
        return indices, distances

    def outline(self) -> Vectors:
        rates, modes, islands = self._modes
        time = 1 / max(rates[min(max(self._n_clusters, _FEWEST_MODES), len(rates) - 1)], _STILL)
        points = unit_rows(modes * np.exp(-time * rates))
        # An island too small for a mode of its own lies anywhere, but in one place.
        is_lost = ~modes.any(axis=1)
        spots = np.random.default_rng(0).normal(size=(islands.max() + 1, len(rates)))
        points[is_lost] = unit_rows(spots[islands[is_lost]])
        return Vectors.of(points, "euclidean", self.n_jobs)

    def memberships(self, count: int | None) -> Floats:
        """The share of each row's similarity that goes to each cluster; the background is last."""
        from sklearn.cluster import KMeans

        modes = self._modes[1]
        is_found = modes.any(axis=1) | (count is not None)
        count = count or self._n_clusters
        points = unit_rows(modes[:, :count])
        sample = points[is_found][some_rows(int(is_found.sum()), 10 * max(_CELLS, count), 0)]
        labels = KMeans(count, n_init=3, random_state=0).fit(sample).predict(points)
        shares = self.similarity @ np.eye(count + 1)[np.where(is_found, labels, -1)]
        return shares / shares.sum(axis=1, keepdims=True)

    @property
    def _n_clusters(self) -> int:
        """A walk leaves a cluster far more slowly than it crosses one: the last such gap."""
        rates = np.maximum(self._modes[0], _STILL)
        is_gap = (rates[1:] > _GAP * rates[:-1]) & (rates[:-1] < _SLOW)
        return 1 + int(np.flatnonzero(is_gap).max(initial=0))

    @cached_property
    def _modes(self) -> tuple[Floats, Floats, Indices]:
        """The rates at which the slowest modes fade; rows by modes; and each row's island."""
        from scipy.linalg import eigh
        from scipy.sparse.csgraph import connected_components, dijkstra

        graph, n = self.similarity, len(self)
        islands = connected_components(graph, connection="strong")[1]
        _, firsts, sizes = np.unique(islands, return_index=True, return_counts=True)
        is_large = sizes >= min(_LEAST_SHARE * n, int(sizes.max()))
        rows = np.flatnonzero(is_large[islands])
        centres = np.union1d(rows[some_rows(len(rows), _CELLS, 0)], firsts[is_large])
        # The modes are found among cells of neighbouring rows, and then refined on the rows.
        sources = dijkstra(
            graph.power(-1), indices=centres, min_only=True, return_predecessors=True
        )
        cells = sparse.csr_array(
            (np.ones(len(rows)), (rows, np.searchsorted(centres, sources[2][rows]))),
            shape=(n, len(centres)),
        )
        flows, degrees = (cells.T @ graph @ cells).toarray(), graph.sum(axis=1)[:, None]
        volumes = np.diag(flows.sum(axis=1))
        count = min(max(_MOST_MODES, int(is_large.sum()) + 1), len(centres))
        rates, modes = eigh(volumes - flows, volumes, subset_by_index=(0, count - 1))
        modes = cells @ modes
        if len(centres) < len(rows):
            modes = singles(modes)
            for _ in range(_SMOOTHINGS):
                modes = (modes + 3 * (graph @ modes) / degrees) / 4
            modes = np.linalg.qr(modes * np.sqrt(degrees, dtype=np.float64))[0] / np.sqrt(degrees)
            rates, turn = np.linalg.eigh(modes.T @ (degrees * modes - graph @ modes))
            modes = modes @ turn * is_large[islands, None]
        return np.maximum(rates, 0), modes, islands
