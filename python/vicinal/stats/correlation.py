"""Correlation that respects gaps, and the rank transform. Each row is one profile."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

MIN_OVERLAP = 5
"""Fewer shared points than this say nothing: two or three always lie near a line."""

Rows = slice | NDArray[np.integer]
Floats = NDArray[np.floating]

_BLOCK_CELLS = 1 << 18


def standardize(profiles: ArrayLike) -> NDArray[np.float64]:
    """Give each row mean 0 and variance 1. Gaps stay NaN, and a constant row becomes all NaN."""
    values = np.array(profiles, dtype=np.float64, order="C")
    gaps = ~np.isfinite(values)
    if has_gaps := gaps.any():
        values[gaps] = np.nan
    counts = values.shape[1] - gaps.sum(axis=1, keepdims=True)
    high = np.fmax.reduce(values, axis=1, keepdims=True, initial=-np.inf)
    low = np.fmin.reduce(values, axis=1, keepdims=True, initial=np.inf)
    with np.errstate(divide="ignore", invalid="ignore"):
        # Scaling first keeps the squares finite in any unit of measurement.
        values /= np.maximum(np.abs(high), np.abs(low))
        values -= (np.nansum if has_gaps else np.sum)(values, axis=1, keepdims=True) / counts
        if has_gaps:
            values[gaps] = 0
        values /= np.sqrt(np.einsum("ij,ij->i", values, values)[:, None] / counts)
    values[gaps | ~(high > low)] = np.nan
    return values


def ranks(profiles: ArrayLike) -> NDArray[np.float64]:
    """Each row's ranks from 1, with ties averaged. Gaps stay NaN."""
    from scipy.stats import rankdata

    return rankdata(np.asarray(profiles, dtype=np.float64), axis=1, nan_policy="omit")


def normal_scores(profiles: ArrayLike) -> NDArray[np.float64]:
    """The rank transform: each value becomes the normal quantile of its rank within its row."""
    from scipy.special import ndtri

    ranked = ranks(profiles)
    return ndtri(ranked / (np.isfinite(ranked).sum(axis=1, keepdims=True) + 1))


class Profiles:
    """Profiles prepared once, to be correlated block by block or pair by pair.

    Each pair's Pearson correlation is taken over the points that both have. It is NaN when they
    share fewer than ``min_overlap``, or when either is constant on them.

    Parameters
    ----------
    profiles : array of shape (n_profiles, n_points)
        NaN marks a gap.
    min_overlap : int
        The fewest shared points that give a correlation.
    dtype : float32 or float64
        The precision of the arithmetic and of the results.
    """

    def __init__(
        self, profiles: ArrayLike, *, min_overlap: int = MIN_OVERLAP, dtype: DTypeLike = np.float64
    ) -> None:
        values = standardize(profiles)
        present = ~np.isnan(values)
        self.min_overlap = min_overlap
        self.usable = present.sum(axis=1) >= max(min_overlap, 2)
        self.has_gaps = not present[self.usable].all()
        values[~present] = 0
        self.values: Floats = values.astype(dtype, copy=False)
        self.present: Floats = present.astype(dtype)
        self._squares = self.values**2 if self.has_gaps else self.values

    def __len__(self) -> int:
        return len(self.values)

    def block(self, rows: Rows, columns: Rows = slice(None)) -> Floats:
        """The correlations of each of ``rows`` with each of ``columns``."""
        result = self._correlate(lambda a, b: a[rows] @ b[columns].T)
        result[~self.usable[rows]] = np.nan
        result[:, ~self.usable[columns]] = np.nan
        return result

    def pairs(self, first: NDArray[np.integer], second: NDArray[np.integer]) -> Floats:
        """The correlation of ``first[k]`` with ``second[k]``, for each k."""
        result = np.empty(len(first), dtype=self.values.dtype)
        step = max(1, _BLOCK_CELLS // max(1, self.values.shape[1]))
        for start in range(0, len(first), step):
            part = slice(start, start + step)
            result[part] = self._pairs(first[part], second[part])
        result[~(self.usable[first] & self.usable[second])] = np.nan
        return result

    def matrix(self) -> Floats:
        """All correlations, exactly symmetric, with ones on the diagonal of usable rows."""
        size = len(self)
        result = np.empty((size, size), dtype=self.values.dtype)
        step = 256
        for start in range(0, size, step):
            rows = slice(start, start + step)
            block = self.block(rows, slice(start, None))
            corner = block[:, :step]
            corner[:] = (corner + corner.T) / 2
            result[rows, start:] = block
            result[start:, rows] = block.T
        np.fill_diagonal(result, np.where(self.usable, 1, np.nan))
        return result

    def _pairs(self, first: NDArray[np.integer], second: NDArray[np.integer]) -> Floats:
        return self._correlate(lambda a, b: np.einsum("ij,ij->i", a[first], b[second]))

    def _correlate(self, product: Callable[[Floats, Floats], Floats]) -> Floats:
        cross = product(self.values, self.values)
        if not self.has_gaps:
            cross /= max(1, self.values.shape[1])
            return np.clip(cross, -1, 1, out=cross)
        shared = product(self.present, self.present)
        sum_a, sum_b = product(self.values, self.present), product(self.present, self.values)
        rounding = 64 * np.finfo(cross.dtype).eps
        undefined = shared < max(self.min_overlap, 2)
        with np.errstate(divide="ignore", invalid="ignore"):
            cross -= sum_a * sum_b / shared
            for total, squares in (
                (sum_a, product(self._squares, self.present)),
                (sum_b, product(self.present, self._squares)),
            ):
                spread = squares - total * total / shared
                undefined |= spread <= rounding * squares
                cross /= np.sqrt(spread)
        cross[undefined] = np.nan
        return np.clip(cross, -1, 1, out=cross)


def correlation(
    profiles: ArrayLike, *, min_overlap: int = MIN_OVERLAP, dtype: DTypeLike = np.float64
) -> Floats:
    """The correlation of every row with every other; see :class:`Profiles`."""
    return Profiles(profiles, min_overlap=min_overlap, dtype=dtype).matrix()
