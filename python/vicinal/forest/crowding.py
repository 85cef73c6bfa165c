"""Attributes whose values single precision cannot tell apart: P values, dates, positions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal.arrays import Floats, Mask, Singles, ordered_singles

_SAMPLED_ROWS = 2000
_LOST_BY_CHANCE = 0.01
"""Of a sample's distinct values. In any long column of measurements, a few round to the same."""
_ROUNDING_ERROR = 1e-15


@dataclass(frozen=True, eq=False)
class Spread:
    """Gives each of an attribute's training values a single of its own, in the same order."""

    values: Floats
    """Distinct, and rising."""

    @cached_property
    def _singles(self) -> Floats:
        return ordered_singles(self.values).astype(np.float64)

    def encode(self, values: NDArray[Any]) -> Singles:
        """A new value lies between its neighbours, or at the end that it is beyond."""
        return _interpolate(values, self.values, self._singles).astype(np.float32)

    def decode(self, singles: Singles) -> Floats:
        return _interpolate(singles, self._singles, self.values)


def find_spreads(numbers: NDArray[Any]) -> dict[int, Spread]:
    """For each column that needs one."""
    if numbers.dtype.itemsize <= (4 if numbers.dtype.kind == "f" else 2):
        return {}
    spreads = {}
    for at in np.flatnonzero(_are_crowded(numbers) | _are_tiny(numbers)).tolist():
        values = np.unique(numbers[:, at].astype(np.float64))
        values = values[np.abs(values) <= np.finfo(np.float32).max]  # the others are refused
        if len(values) > 1:
            spreads[at] = Spread(values)
    return spreads


def _are_crowded(numbers: NDArray[Any]) -> Mask:
    rows = np.random.default_rng(0).integers(len(numbers) or 1, size=_SAMPLED_ROWS)
    sample = numbers if len(numbers) <= _SAMPLED_ROWS else numbers[rows]
    sample = np.sort(sample.astype(np.float64), axis=0)
    with np.errstate(over="ignore", invalid="ignore"):
        differs = np.diff(sample, axis=0) > _ROUNDING_ERROR * np.abs(sample[1:])
        is_lost = differs & (np.diff(sample.astype(np.float32), axis=0) == 0)
    return is_lost.sum(axis=0) > _LOST_BY_CHANCE * differs.sum(axis=0)


def _are_tiny(numbers: NDArray[Any]) -> Mask:
    """However few they are, since the smallest P values matter most."""
    least = float(np.finfo(np.float32).smallest_normal)
    return ((numbers < least) & (numbers > -least) & (numbers != 0)).any(axis=0)


def _interpolate(values: NDArray[Any], knots: Floats, heights: Floats) -> Floats:
    """As `numpy.interp`, whose slopes overflow between knots near 1e-308."""
    values = np.clip(values.astype(np.float64), knots[0], knots[-1])
    above = np.searchsorted(knots, values).clip(1, len(knots) - 1)
    share = (values - knots[above - 1]) / (knots[above] - knots[above - 1])
    return (1 - share) * heights[above - 1] + share * heights[above]
