"""Q over all pairs, and plain descent on it."""

import numpy as np

from vicinal._core import map as core
from vicinal.arrays import Floats, Singles, singles
from vicinal.map.kernels import Terms
from vicinal.runtime import control

_ALL_ROUNDS = 1 << 30
_TOLERANCE = 3e-6
_MOST_FOR_BOLD_STEPS = 2000
"""Bolder steps and a stiffer field help a small map, and leave a large one in a worse minimum."""


def point_spacing(n: int, dims: int) -> float:
    """About how far apart adjacent points lie on a map of radius 1."""
    return float(2 * n ** (-1 / dims))


def schedule(
    steps: int, rates: tuple[float, float], softenings: tuple[float, float], field: float = 0.0
) -> Singles:
    """Rows of rate, softening and field. The softening reaches its end at two thirds."""
    time = np.linspace(0, 1, steps)
    rate = rates[0] * (rates[1] / rates[0]) ** time
    softening = softenings[0] * (softenings[1] / softenings[0]) ** np.minimum(1.5 * time, 1)
    return singles(np.column_stack([rate, softening, field * time]))


class Landscape:
    """Q as a function of the map.

    Parameters
    ----------
    relative
        Whether a pair's error counts relative to its target, as in the preset "neighbors".
    dims
        The dimensions of the finished map.
    """

    def __init__(
        self, terms: Terms, *, relative: bool, dims: int, seed: int, n_jobs: int | None, fast: bool
    ) -> None:
        self.n, self.dims, self.seed = len(terms.targets), dims, seed
        self.relative, self._fast = relative, fast
        self.softening = 0.3 * min(point_spacing(self.n, 2), 0.1) if relative else 1e-7
        # With equal weights a few of each point's pairs estimate its gradient well.
        self._is_even = terms.weights is None and not relative
        self._control = control(n_jobs, "Placing points")
        self._energy = core.Energy(
            control(n_jobs), terms.targets, terms.weights, relative=relative, seed=seed
        )

    def evaluate(self, y: Singles) -> tuple[float, Singles]:
        """Q and its gradient."""
        return self._energy.evaluate(self._control, singles(y), self.softening)

    def descend(self, y: Singles, *, field: float = 0.0, softening: float = 1.0) -> Singles:
        """Bold steps downhill, while a field that grows to ``field`` flattens the last axis.

        Under the relative loss the map starts out blurred over ``softening``.
        """
        if self.relative:
            steps, rates = 300, (0.1 * softening**0.5, 0.1 * self.softening)
        elif self.n <= _MOST_FOR_BOLD_STEPS:
            steps, rates = 260, (0.25, 0.08 if self._is_even else 0.01)
        else:
            steps, rates, field = 260, (0.1, 0.04 if self._is_even else 0.01), min(field, 1.0)
        softening = softening if self.relative else self.softening
        plan = schedule(steps // (1 + self._fast), rates, (softening, self.softening), field)
        rounds = 2 + self.n // 3000 if self._is_even else _ALL_ROUNDS
        return self._energy.descend(self._control, singles(y), plan, rounds=rounds)

    def minimize(self, y: Singles) -> tuple[float, Singles]:
        """The nearest minimum, and Q there."""
        passes = 10 if self._fast else 20 if self.relative else 40 if self._is_even else 200
        # Small problems can afford to converge fully.
        passes = max(passes, min(500, 20_000_000 // self.n**2))
        return self._energy.minimize(
            self._control, singles(y), self.softening, passes=passes, tolerance=_TOLERANCE
        )

    def sample(
        self, y: Singles, temperatures: Floats, *, leaps: int, draws: int = 0, spacing: int = 1
    ) -> tuple[Singles, Singles, float]:
        """The last map, the kept maps and the acceptance rate; see ``sampling.rs``."""
        last, kept, acceptance = self._energy.sample(
            self._control,
            singles(y),
            self.softening,
            temperatures,
            leaps=leaps,
            draws=draws,
            spacing=spacing,
            seed=self.seed,
        )
        return last, kept.reshape(draws, *y.shape), acceptance
