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
_STEPS, _RELATIVE_STEPS = 260, 300
_BOLD_RATES, _CAREFUL_RATES, _UNEVEN_LAST_RATE = (0.25, 0.08), (0.1, 0.04), 0.01
_CAREFUL_FIELD = 1.0
_RELATIVE_RATE = 0.1
_RELATIVE_SOFTENING, _WIDEST_SPACING = 0.3, 0.1  # in spacings, which count up to the widest
_LEAST_SOFTENING = 1e-7
_SOFTENING_PACE = 1.5
_FEWEST_ROUNDS, _POINTS_PER_ROUND = 2, 3000
_PASSES = {"fast": 10, "relative": 20, "even": 40, "uneven": 200}
_MOST_PASSES, _AFFORDABLE_PAIRS = 500, 20_000_000


def point_spacing(n: int, dims: int) -> float:
    """About how far apart adjacent points lie on a map of radius 1."""
    return float(2 * n ** (-1 / dims))


def schedule(
    steps: int, rates: tuple[float, float], softenings: tuple[float, float], field: float = 0.0
) -> Singles:
    """Rows of rate, softening and field. The softening reaches its end at two thirds."""
    time = np.linspace(0, 1, steps)
    rate = rates[0] * (rates[1] / rates[0]) ** time
    softening = softenings[0] * (softenings[1] / softenings[0]) ** np.minimum(
        _SOFTENING_PACE * time, 1
    )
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
        spacing = min(point_spacing(self.n, 2), _WIDEST_SPACING)
        self.softening = _RELATIVE_SOFTENING * spacing if relative else _LEAST_SOFTENING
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
            steps = _RELATIVE_STEPS
            rates = _RELATIVE_RATE * softening**0.5, _RELATIVE_RATE * self.softening
        else:
            steps, rates, softening = _STEPS, _BOLD_RATES, self.softening
            if self.n > _MOST_FOR_BOLD_STEPS:
                rates, field = _CAREFUL_RATES, min(field, _CAREFUL_FIELD)
            rates = rates if self._is_even else (rates[0], _UNEVEN_LAST_RATE)
        plan = schedule(steps // (1 + self._fast), rates, (softening, self.softening), field)
        rounds = _FEWEST_ROUNDS + self.n // _POINTS_PER_ROUND if self._is_even else _ALL_ROUNDS
        return self._energy.descend(self._control, singles(y), plan, rounds=rounds)

    def minimize(self, y: Singles) -> tuple[float, Singles]:
        """The nearest minimum, and Q there."""
        loss = "relative" if self.relative else "even" if self._is_even else "uneven"
        affordable = min(_MOST_PASSES, _AFFORDABLE_PAIRS // self.n**2)  # small maps converge
        passes = max(_PASSES["fast" if self._fast else loss], affordable)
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
