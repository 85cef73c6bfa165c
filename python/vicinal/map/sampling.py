"""Monte Carlo sampling of maps: annealing, and each point's positional uncertainty."""

from dataclasses import dataclass

import numpy as np

from vicinal.arrays import Floats, Singles
from vicinal.map.descent import Landscape

LEAPS = {"langevin": 1, "dynamics": 10}
"""The leapfrog steps in one move of each sampler."""

_ANNEALING_STEPS = 2000
_WARM_UP_STEPS = 600
_STEPS_PER_DRAW = 20


@dataclass(frozen=True)
class MapSamples:
    """Maps drawn with probability proportional to ``exp(-Q/T)``.

    Attributes
    ----------
    draws : array of shape (n_draws, n_points, n_components)
        Each is shifted and turned to match the fitted map.
    uncertainty : array of shape (n_points,)
        Each point's root mean square distance from its mean place, in the map's units.
    temperature : float
        T, in the units of Q.
    acceptance : float
        The share of moves that were accepted.
    """

    draws: Floats
    uncertainty: Floats
    temperature: float
    acceptance: float


def temperature_for(excess: float, energy: float, y: Singles) -> float:
    """The T that lifts Q above a minimum by the share ``excess``: T/2 for each coordinate."""
    return 2 * excess * max(energy, 1e-9 * len(y) ** 2) / y.size


def anneal(landscape: Landscape, y: Singles, energy: float, sampler: str) -> Singles:
    """Melt a map whose Q is ``energy``, and cool it slowly."""
    cooling = np.geomspace(1, 0.003, _ANNEALING_STEPS // LEAPS[sampler])
    return landscape.sample(y, cooling * temperature_for(1, energy, y), leaps=LEAPS[sampler])[0]


def draw_maps(
    landscape: Landscape, y: Singles, temperature: float, n_draws: int, sampler: str
) -> tuple[Floats, float]:
    """Maps at one temperature, each aligned with ``y``, and the acceptance rate."""
    leaps = LEAPS[sampler]
    warm_up = np.full(_WARM_UP_STEPS // leaps, temperature)
    _, kept, acceptance = landscape.sample(
        y, warm_up, leaps=leaps, draws=n_draws, spacing=_STEPS_PER_DRAW // leaps
    )
    centred = kept - kept.mean(axis=1, keepdims=True, dtype=np.float64)
    left, _, right = np.linalg.svd(centred.transpose(0, 2, 1) @ (y - y.mean(axis=0)))
    return centred @ left @ right + y.mean(axis=0), acceptance
