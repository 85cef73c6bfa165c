"""The distance kernel f and the weight kernel w of Q."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal._core import map as core
from vicinal.arrays import Floats, Singles, singles
from vicinal.errors import InputError, checking
from vicinal.runtime import control

type Kernel = str | Callable[[Floats], Any] | NDArray[np.floating]

# Each name, with the default of the number that may follow it after a colon.
DISTANCE_KERNELS = {"identity": None, "power": 2.0, "saturating": 1.0, "rank": 0.5}
WEIGHT_KERNELS = {
    "uniform": None,
    "power": -2.0,
    "sammon": None,
    "saturating": 1.0,
    "rank": -1.0,
    "inverse": None,
}

_NEAR_RANKS = 20
_FAR_FACTOR = 10
_RANK_OFFSET = 10
_LEAST = 1e-3
"""Stands for zero, as a share of the typical value, wherever one divides by d or by f."""


@dataclass(frozen=True)
class Named:
    """A built-in kernel."""

    name: str
    number: float = 0.0


type Parsed = Named | Callable[[Floats], Any] | Floats


def parse_kernel(kernel: Kernel | None, role: str, n: int) -> Parsed | None:
    """Check a kernel; ``role`` is ``distance`` or ``weight``."""
    if kernel is None or callable(kernel):
        return kernel
    if not isinstance(kernel, str):
        with checking(f"the {role} kernel"):
            values = np.asarray(kernel, dtype=np.float64)
        if values.shape != (n, n) or not np.allclose(values, values.T, atol=0, equal_nan=True):
            raise InputError(f"an array as {role} kernel must be symmetric, and {n:,} by {n:,}")
        return values
    choices = DISTANCE_KERNELS if role == "distance" else WEIGHT_KERNELS
    name, colon, given = kernel.lower().partition(":")
    if name not in choices:
        raise InputError(f"the {role} kernel must be one of {', '.join(choices)}, not {kernel!r}")
    if not colon:
        return Named(name, choices[name] or 0.0)
    if choices[name] is None:
        raise InputError(f"the {role} kernel {name!r} takes no number")
    low, high = (0.01, 100) if name == "saturating" else (0.01 if role == "distance" else -6, 6)
    try:
        if low <= float(given) <= high:
            return Named(name, float(given))
    except ValueError:
        pass
    raise InputError(f"the {role} kernel {name!r} takes a number from {low} to {high}: {kernel!r}")


def _rank_targets(ranks: Singles, exponent: float) -> Singles:
    """The rank kernel. Its step after the nearest ranks is what keeps neighbours together."""
    stepped = np.where(ranks <= _NEAR_RANKS, ranks + _RANK_OFFSET, _FAR_FACTOR * ranks)
    return singles(stepped**exponent)


@dataclass(frozen=True)
class Terms:
    """The targets f and the weights w of some pairs, each scaled to a mean near 1."""

    targets: Singles
    weights: Singles | None


@dataclass(frozen=True)
class Kernels:
    """Both kernels, with the scales that they had on the training data."""

    distance: Parsed
    weight: Parsed
    relative: bool
    unit: float
    """The user's distance for a distance of 1 in the space."""
    n_jobs: int | None
    target_mean: float = 1.0
    weight_mean: float = 1.0

    @property
    def has_arrays(self) -> bool:
        return isinstance(self.distance, np.ndarray) or isinstance(self.weight, np.ndarray)

    @property
    def target_unit(self) -> float:
        """The user's f for a target of 1."""
        return self.target_mean * self._unit_of(self.distance)

    @property
    def energy_unit(self) -> float:
        """The user's Q for an energy of 1."""
        is_inverse = isinstance(self.weight, Named) and self.weight.name == "inverse"
        weight = self.weight_mean * (
            1 / self.target_unit if is_inverse else self._unit_of(self.weight)
        )
        return weight if self.relative else weight * self.target_unit * self.target_unit

    def fit(self, distances: Singles) -> tuple[Kernels, Terms]:
        """The terms of all pairs of the training rows, and these kernels scaled to them."""

        @cache
        def mutual_ranks() -> Singles:
            inverse = 2 * core.row_ranks(control(self.n_jobs), distances, skip_diagonal=True)
            np.reciprocal(inverse, out=inverse)
            return np.reciprocal(inverse + inverse.T)

        targets = self._targets(distances, mutual_ranks)
        fitted = self if targets is distances else replace(self, target_mean=_typical(targets))
        targets = fitted._scale_targets(targets)
        weights = self._weights(distances, mutual_ranks, targets)
        if weights is None:
            return fitted, Terms(targets, None)
        fitted = replace(fitted, weight_mean=_typical(weights))
        return fitted, Terms(targets, singles(weights / fitted.weight_mean))

    def apply(self, distances: Singles) -> Terms:
        """The terms of other rows with the training rows. Ranks are those within each row."""
        ranks = cache(lambda: core.row_ranks(control(self.n_jobs), distances, skip_diagonal=False))
        targets = self._scale_targets(self._targets(distances, ranks))
        weights = self._weights(distances, ranks, targets)
        return Terms(targets, None if weights is None else singles(weights / self.weight_mean))

    def _scale_targets(self, targets: NDArray[np.floating]) -> Singles:
        scaled = singles(targets if self.target_mean == 1 else targets / self.target_mean)
        return np.maximum(scaled, _LEAST) if self.relative else scaled

    def _targets(self, d: Singles, ranks: Callable[[], Singles]) -> NDArray[np.floating]:
        match self.distance:
            case Named("identity"):
                return d
            case Named("power", exponent):
                return d**exponent
            case Named("saturating", scale):
                return -np.expm1(-d / scale)
            case Named("rank", exponent):
                return _rank_targets(ranks(), exponent)
        return self._own(self.distance, d, "distance")

    def _weights(
        self, d: Singles, ranks: Callable[[], Singles], f: Singles
    ) -> NDArray[np.floating] | None:
        match self.weight:
            case Named("uniform"):
                return None
            case Named("power", exponent):
                return np.maximum(d, _LEAST) ** exponent
            case Named("sammon"):
                return 1 / np.maximum(d, _LEAST)
            case Named("saturating", scale):
                return np.exp(-d / scale)
            case Named("rank", exponent):
                return ranks() ** exponent
            case Named("inverse"):
                return 1 / np.maximum(f, _LEAST)
        return self._own(self.weight, d, "weight")

    def _own(self, kernel: Any, d: Singles, role: str) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            given = kernel(d * np.float64(self.unit)) if callable(kernel) else kernel
        values = np.array(np.broadcast_to(given, d.shape), dtype=np.float64)
        # A weight such as 1/d is infinite for a row with itself or with its duplicate.
        if role == "weight" and (infinite := np.isposinf(values) & (d == 0)).any():
            values[infinite] = values[np.isfinite(values)].max(initial=0)
        if (values < 0).any() or np.isinf(values).any():
            raise InputError(f"the {role} kernel gives a negative or infinite value")
        return values

    def _unit_of(self, kernel: Parsed) -> float:
        match kernel:
            case Named("identity"):
                return self.unit
            case Named("power", exponent):
                return float(np.float64(self.unit) ** exponent)
            case Named("sammon"):
                return 1 / self.unit
        return 1.0


def _typical(values: NDArray[np.floating]) -> float:
    """The mean off the diagonal, or 1 if that is not positive."""
    known = values >= 0
    np.fill_diagonal(known, False)
    total = float(values.sum(where=known, dtype=np.float64))
    return total / max(1, int(np.count_nonzero(known))) or 1.0
