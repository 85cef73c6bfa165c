"""Distances between feature vectors that may have gaps."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from vicinal._core import map as core
from vicinal.arrays import Floats, Indices, Mask, Singles, singles
from vicinal.errors import InputError
from vicinal.map.algebra import principal_axes, row_blocks, some_rows
from vicinal.map.spaces import Neighbors, Space
from vicinal.runtime import control
from vicinal.stats.correlation import MIN_OVERLAP, correlations, paired_correlations, standardize

_EXACT_SEARCH_WORK = 2e10
"""Multiplications, about a third of a second's worth."""
_EXACT_SEARCH_ROWS = 8_000
_SEARCH_DIMENSIONS = 64
WIDE, _MOST_TABLED = 600, 2000
"""So few rows with so many features are measured once, and then looked up."""


@dataclass(frozen=True)
class Vectors(Space):
    """Rows of features. The correlation distance is ``sqrt(2 - 2r)``.

    Without gaps both metrics are Euclidean distances between ``points``. With gaps a pair is
    measured on the features that both rows have, and ``points`` serve to search for neighbours.
    """

    points: Singles
    """Standardised for correlation, centred, scaled, and with zeros in the gaps."""
    gaps: Mask | None
    by_correlation: bool
    centre: Floats
    scales: Floats
    unit: float
    n_jobs: int | None
    training: Vectors | None = None
    weights: Singles | None = None

    @classmethod
    def of(cls, data: NDArray[np.floating], metric: str, n_jobs: int | None) -> Vectors:
        width = data.shape[1]
        if metric == "correlation":
            if width < 3:
                raise InputError(
                    f"a correlation needs at least 3 values a row, not {width} feature(s); "
                    "use the Euclidean metric"
                )
            centre, unit = np.zeros(width), math.sqrt(2)
            scales = np.full(width, 1 / np.sqrt(2 * width))
        else:
            centre, unit = _centre_and_spread(data)
            scales = np.full(width, 1 / unit)
        empty = np.empty((0, width), np.float32)
        blank = cls(empty, None, metric == "correlation", centre, scales, unit, n_jobs)
        return replace(blank.like(data), training=None)

    def like(self, data: NDArray[np.floating]) -> Self:
        points = np.empty(data.shape, np.float32)
        for rows in row_blocks(*data.shape):
            part = standardize(data[rows]) if self.by_correlation else data[rows] - self.centre
            np.multiply(part, self.scales, out=points[rows])
        if self.weights is not None:
            points *= self.weights
        gaps = np.isnan(points)
        if not gaps.any():
            return replace(self, points=points, gaps=None, training=self)
        points[gaps] = 0
        return replace(self, points=points, gaps=gaps, training=self)

    def weighted(self, weights: Floats) -> Self:
        """The Euclidean space of ``points`` with each feature scaled by its weight."""
        factors = singles(weights / np.sqrt(np.mean(weights**2)))
        return replace(self, points=self.points * factors, weights=factors)

    def __len__(self) -> int:
        return len(self.points)

    def usable(self) -> Mask:
        if self.gaps is None:
            return np.ones(len(self), dtype=bool)
        return (~self.gaps).sum(axis=1) >= (self._min_overlap if self.by_correlation else 1)

    def subset(self, rows: Indices) -> Self:
        gaps = None if self.gaps is None or not self.gaps[rows].any() else self.gaps[rows]
        return replace(self, points=self.points[rows], gaps=gaps)

    def profiles(self, rows: Indices) -> Floats:
        """The user's values; under correlation, standardised."""
        return self._with_gaps(rows) / self.scales + self.centre

    def matrix(self) -> Singles:
        return self._table if self._is_tabled else self._all_distances()

    @property
    def _is_tabled(self) -> bool:
        return self.training is None and len(self) <= _MOST_TABLED and self.points.shape[1] >= WIDE

    @cached_property
    def _table(self) -> Singles:
        return self._all_distances()

    def _all_distances(self) -> Singles:
        if self._correlates_gaps:
            return self._measure(slice(None), np.arange(len(self)))
        points = self._with_gaps(slice(None))
        return core.distances(control(self.n_jobs, "Measuring distances"), points)

    def block(self, rows: slice | Indices, columns: Indices) -> Singles:
        if self._is_tabled:
            return self._table[rows].take(columns, axis=1)
        return self._measure(rows, columns)

    def _measure(self, rows: slice | Indices, columns: Indices) -> Singles:
        first, second = self._with_gaps(rows), self._own._with_gaps(columns)
        if self._correlates_gaps:
            return _from_correlation(correlations(first, second, self._min_overlap, self.n_jobs))
        return core.distances(control(self.n_jobs), first, second)

    def pairs(self, first: Indices, second: Indices) -> Singles:
        if self._is_tabled:
            return self._table[first, second]
        rows = columns = self._with_gaps(slice(None))
        if self.training is not None:
            needed, second = np.unique(second, return_inverse=True)
            columns = self.training._with_gaps(needed)
        if self._correlates_gaps:
            return _from_correlation(
                paired_correlations(rows, columns, (first, second), self._min_overlap, self.n_jobs)
            )
        if not len(first):
            return np.empty(0, np.float32)
        ends = first.astype(np.uint32), second.astype(np.uint32)
        return core.paired_distances(control(self.n_jobs), rows, columns, *ends)

    def nearest(self, k: int, seed: int = 0, *, fast: bool = False) -> Neighbors:
        if self._is_tabled:
            return core.least_in_rows(control(self.n_jobs), self._table, k, skip_diagonal=True)
        n, width = self.points.shape
        is_large = n > _EXACT_SEARCH_ROWS and n * n * width > _EXACT_SEARCH_WORK
        project = self.training is None and is_large and width > 2 * _SEARCH_DIMENSIONS
        if not project and (fast or not self._respects_gaps):
            return self._search(self.points, k, seed, is_large)
        points = self.points
        if project:
            sample = points[some_rows(n, 3000, seed)]
            points = singles(points @ principal_axes(sample - sample.mean(0), _SEARCH_DIMENSIONS))
        # Take a longer list by the rough measure, and keep the best by the true one.
        indices, distances = self._search(points, k + (k if project else k // 3), seed, is_large)
        found = ~np.isnan(distances)
        distances[found] = self.pairs(np.nonzero(found)[0], indices[found].astype(np.intp))
        best = np.argsort(distances, axis=1, kind="stable")[:, :k]
        return np.take_along_axis(indices, best, 1), np.take_along_axis(distances, best, 1)

    def _search(self, points: Singles, k: int, seed: int, is_large: bool) -> Neighbors:
        stage = control(self.n_jobs, "Finding neighbours")
        if self.training is not None:
            return core.nearest(stage, self.training.points, k, points)
        if not is_large:
            return core.nearest(stage, points, k)
        cells = int(2 * np.sqrt(len(points)))
        return core.nearest_in_cells(stage, points, k, n_cells=cells, probes=20, seed=seed)

    @property
    def _own(self) -> Vectors:
        return self if self.training is None else self.training

    @property
    def _respects_gaps(self) -> bool:
        return self.weights is None and (self.gaps is not None or self._own.gaps is not None)

    @property
    def _correlates_gaps(self) -> bool:
        return self.by_correlation and self._respects_gaps

    @property
    def _min_overlap(self) -> int:
        return min(MIN_OVERLAP, self.points.shape[1])

    def _with_gaps(self, rows: slice | Indices) -> Singles:
        if self.gaps is None or self.weights is not None:
            return self.points[rows]
        return np.where(self.gaps[rows], np.float32(np.nan), self.points[rows])


def _from_correlation(found: Singles) -> Singles:
    squares = np.subtract(1, found, out=found)
    squares[squares < 1e-6] = 0  # rounding
    return np.sqrt(squares, out=squares)


def _centre_and_spread(data: NDArray[np.floating]) -> tuple[Floats, float]:
    """The mean row, and the root mean square distance between two rows."""
    largest = max(np.fmax.reduce(data, None, initial=0), -np.fmin.reduce(data, None, initial=0))
    largest = np.float64(largest or 1)  # dividing by it keeps the squares finite
    counts, centre, scatter = np.zeros((3, data.shape[1]))
    for rows in row_blocks(*data.shape):
        part = data[rows] / largest
        gaps = np.isnan(part)
        part[gaps] = 0
        added = len(part) - gaps.sum(axis=0)
        mean = part.sum(axis=0) / np.maximum(added, 1)
        part -= mean
        part[gaps] = 0
        share = added / np.maximum(counts + added, 1)
        scatter += np.einsum("ij,ij->j", part, part) + (mean - centre) ** 2 * counts * share
        centre += (mean - centre) * share
        counts += added
    spread = np.sqrt(2 * np.sum(scatter / np.maximum(counts, 1)))
    return centre * largest, float((spread or 1) * largest)
