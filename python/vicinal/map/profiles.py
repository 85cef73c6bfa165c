"""The space in which modules are found: there, genes that belong together differ at random."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from vicinal._core import map as core
from vicinal.arrays import Floats, Singles, singles
from vicinal.map.algebra import principal_axes
from vicinal.runtime import control
from vicinal.stats.correlation import unit_rows

_MOST_AXES, _FEWEST_AXES, _ROWS_PER_AXIS = 150, 10, 4
_NEIGHBORS = 10
_WHITENINGS = 2
_LEAST_VARIANCE = 0.03  # of the mean
_NOISE_MARGIN = 1.3
_EMPTY_AXIS = 1e-3
_SPHERINGS, _WITHIN_ROUNDS = 15, 6


@dataclass(frozen=True)
class Profiles:
    """Genes as rows of unit length, on leading axes and, in ``by_sample``, on the samples."""

    points: Singles
    by_sample: Singles
    freedom: float
    """The number of independent directions in ``points``."""

    @cached_property
    def squares(self) -> Singles:
        return np.square(self.by_sample)

    def sphered(self, count: int) -> Profiles:
        """With Tyler's shape removed, which spreads one Gaussian evenly over all directions.

        Only ``count`` leading axes are kept.
        """
        points = unit_length(self.points @ principal_axes(self.points, count))
        for _ in range(_SPHERINGS):
            variances, axes = np.linalg.eigh(points.T @ points)
            points = unit_length(points @ axes / np.sqrt(np.maximum(variances, 1e-6)))
        return replace(self, points=points, freedom=points.shape[1])


@dataclass(frozen=True)
class Whitening:
    """Shrinks each direction by how much neighbouring genes differ along it.

    Replicates and dominant responses then count once. The covariance of all genes would not do,
    as it also holds the modules themselves.
    """

    axes: Singles
    mixing: Singles
    freedom: float

    @classmethod
    def of(cls, rows: Singles, n_jobs: int | None) -> Whitening:
        n, width = rows.shape
        count = min(_MOST_AXES, max(_FEWEST_AXES, n // _ROWS_PER_AXIS), width - 1)
        axes = principal_axes(rows, count)
        # Whatever was regressed out, such as a batch, leaves an axis empty.
        spreads = np.linalg.norm(along := rows @ axes, axis=0)
        count = np.count_nonzero(spreads >= _EMPTY_AXIS * spreads[0])
        axes, points = axes[:, :count], unit_length(along[:, :count])
        whitened = points
        # Variances that differ by less than chance allows (Marchenko and Pastur) stay equal.
        ratio = np.sqrt(count / n)
        by_chance = _NOISE_MARGIN * ((1 + ratio) / (1 - ratio)) ** 2
        for _ in range(_WHITENINGS):
            nearest = core.nearest(control(n_jobs), whitened, _NEIGHBORS)[0]
            residuals: Floats = points - points[nearest].mean(axis=1, dtype=np.float64)
            variances, turn = np.linalg.eigh(residuals.T @ residuals + 1e-9 * np.eye(count))
            least = max(_LEAST_VARIANCE * variances.mean(), by_chance * variances[0])
            factors = np.sqrt(least / np.maximum(variances, least))
            whitened = unit_length(points @ singles(turn * factors))
        left = variances * factors**2
        return cls(singles(axes @ turn), singles(np.diag(factors)), left.sum() ** 2 / (left @ left))

    def within(self, points: Singles, weights: Singles) -> Whitening:
        """Shrinks further, by how the whitened ``points`` differ from their modules' centres."""
        count = points.shape[1]
        mixing = np.eye(count, dtype=np.float32)
        for _ in range(_WITHIN_ROUNDS):
            moved = unit_length(points @ mixing)
            centres = unit_length(weights.T @ moved)
            rest = unit_length(moved - (weights * (moved @ centres.T)) @ centres)
            # A member's noise along its own centre is unseen, and taken to be as in any direction.
            scatter = rest.T @ rest + centres.T * weights.sum(axis=0) @ centres / count
            variances, turn = np.linalg.eigh(scatter)
            floored = np.maximum(variances / np.median(variances), _LEAST_VARIANCE)
            mixing = singles(mixing @ (turn / np.sqrt(floored)) @ turn.T)
        freedom = min(count, variances.sum() ** 2 / (variances @ variances))
        return Whitening(self.axes, self.mixing @ mixing, freedom)

    def __call__(self, rows: Singles) -> Profiles:
        along = rows @ self.axes
        points = along @ self.mixing
        by_sample = rows + (points - along) @ self.axes.T
        return Profiles(unit_length(points), unit_length(by_sample), self.freedom)


def unit_length(rows: np.ndarray) -> Singles:
    return singles(unit_rows(rows))
