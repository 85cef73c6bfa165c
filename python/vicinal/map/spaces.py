"""The distances between rows, whether from features or given.

A space measures in its own ``unit``, in which a typical distance is 1, so that single precision
serves data of any scale. NaN is an unknown distance.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from vicinal._core import map as core
from vicinal.arrays import Codes, Indices, Mask, Singles, singles
from vicinal.errors import InputError
from vicinal.map.algebra import row_blocks
from vicinal.runtime import control, require_memory

type Neighbors = tuple[Codes, Singles]
"""Indices and distances, the nearest first. Where a distance is NaN the index means nothing."""

_ROUNDING = 1e-5


class Space(ABC):
    """Rows, and their distances to the rows of the training data."""

    unit: float
    n_jobs: int | None

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def usable(self) -> Mask:
        """Whether anything is known of each row's distances."""

    @abstractmethod
    def subset(self, rows: Indices) -> Self:
        """Some training rows, as a space of their own."""

    @abstractmethod
    def like(self, data: NDArray[np.floating]) -> Self:
        """New rows, to be measured against these."""

    @abstractmethod
    def matrix(self) -> Singles:
        """All distances among the training rows. The caller must not change them."""

    @abstractmethod
    def block(self, rows: slice | Indices, columns: Indices) -> Singles:
        """The distances from ``rows`` to the training rows ``columns``."""

    @abstractmethod
    def pairs(self, first: Indices, second: Indices) -> Singles:
        """The distance from row ``first[k]`` to training row ``second[k]``, for each k."""

    @abstractmethod
    def nearest(self, k: int, seed: int = 0, *, fast: bool = False) -> Neighbors:
        """The ``k`` training rows nearest to each row. No row is its own neighbour."""

    def outline(self) -> Space:
        """The same rows, with distances that tell far pairs apart too."""
        return self


@dataclass(frozen=True)
class Precomputed(Space):
    """Distances that the user gave."""

    distances: Singles
    unit: float
    n_jobs: int | None
    is_training: bool = True

    @classmethod
    def of(cls, data: NDArray[np.floating], n_jobs: int | None) -> Precomputed:
        n, width = data.shape
        if n != width:
            raise InputError(f"precomputed distances must be square, not {n:,} by {width:,}")
        require_memory(8 * n * n, f"a copy of {n:,} by {n:,} distances", "map features instead")
        largest = float(np.fmax.reduce(data, axis=None, initial=0)) or 1.0
        sample = data[:: 1 + n // 200] / largest
        positive = sample[sample > 0]
        unit = largest * float(np.sqrt(np.mean(positive**2))) if positive.size else largest
        distances = _in_core_units(data, unit)
        diagonal = np.diagonal(data) / largest
        if diagonal.min() > 1 - _ROUNDING and np.mean(sample < 1 - _ROUNDING) > 0.4:
            raise InputError(
                "the diagonal holds the largest values, so these look like similarities; "
                "give distances, such as 1 - similarity"
            )
        _check_sign(distances, unit)
        np.fill_diagonal(distances, 0)
        return cls(_symmetric(distances, unit), unit, n_jobs)

    def __len__(self) -> int:
        return len(self.distances)

    def usable(self) -> Mask:
        unknown = np.count_nonzero(np.isnan(self.distances), axis=1)
        return unknown < self.distances.shape[1] - self.is_training

    def subset(self, rows: Indices) -> Self:
        return replace(self, distances=self.distances[np.ix_(rows, rows)])

    def like(self, data: NDArray[np.floating]) -> Self:
        distances = _in_core_units(data, self.unit)
        _check_sign(distances, self.unit)
        return replace(self, distances=distances, is_training=False)

    def matrix(self) -> Singles:
        return self.distances

    def block(self, rows: slice | Indices, columns: Indices) -> Singles:
        return self.distances[rows].take(columns, axis=1)

    def pairs(self, first: Indices, second: Indices) -> Singles:
        return self.distances[first, second]

    def nearest(self, k: int, seed: int = 0, *, fast: bool = False) -> Neighbors:
        indices, distances = core.least_in_rows(
            control(self.n_jobs), self.distances, k, skip_diagonal=self.is_training
        )
        # One minus a similarity is at its ceiling for most pairs, and those are no neighbours.
        ceiling = np.fmax.reduce(self.distances, axis=1, keepdims=True)
        distances[(distances >= ceiling) & (distances > 0)] = np.nan
        return indices, distances


def _in_core_units(data: NDArray[np.floating], unit: float) -> Singles:
    return np.divide(data, np.float64(unit), out=np.empty(data.shape, np.float32))


def _check_sign(distances: Singles, unit: float) -> None:
    least = np.fmin.reduce(distances, axis=None, initial=0)
    if least < -_ROUNDING:
        row, column = np.argwhere(distances == least)[0]
        raise InputError(
            f"Negative values in data: the distance at ({row}, {column}) is {least * unit:.3g}"
        )
    if least < 0:
        np.maximum(distances, 0, out=distances)


def _symmetric(distances: Singles, unit: float) -> Singles:
    """Average out rounding, and fill an unknown distance from its mirror image."""
    n = len(distances)
    for rows in row_blocks(n, 64 * n):
        upper, lower = distances[rows, rows.start :], distances[rows.start :, rows].T
        if np.array_equal(upper, lower):
            continue
        high, low = np.fmax(upper, lower), np.fmin(upper, lower)
        if (apart := high - low > 1e-3 * (1 + high)).any():
            i, j = np.argwhere(apart)[0] + rows.start
            raise InputError(
                f"precomputed distances must be symmetric, but ({i}, {j}) is "
                f"{distances[i, j] * unit:.4g} and ({j}, {i}) is {distances[j, i] * unit:.4g}"
            )
        upper[:] = lower[:] = singles((high + low) / 2)
    return distances
