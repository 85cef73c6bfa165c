"""Ways past the local minima of Q, in which points that should change places block each other."""

import numpy as np

from vicinal.arrays import Singles
from vicinal.map.algebra import to_principal_axes
from vicinal.map.descent import Landscape
from vicinal.map.sampling import LEAPS, anneal

REMEDIES = ["auto", "none", "reduction", *LEAPS]
MOST_DIMENSIONS = 5
_FIELD = 1.3
"""The final stiffness of the flattening field, as a multiple of a point's summed weights."""


def solve(landscape: Landscape, start: Singles, remedy: str) -> tuple[float, Singles]:
    """A minimum of Q, and Q there. ``start`` has `MOST_DIMENSIONS` columns, the widest first."""
    dims = landscape.dims
    if remedy == "auto" and not landscape.relative:
        return _reduce(landscape, start[:, : dims + 1])
    y = start[:, :dims]
    direct = landscape.minimize(landscape.descend(y) if landscape.relative else y)
    if remedy == "reduction":
        other = _reduce(landscape, start)
    elif remedy in LEAPS:
        other = landscape.minimize(anneal(landscape, direct[1], direct[0], remedy))
    else:
        return direct
    return min(direct, other, key=lambda outcome: outcome[0])


def _reduce(landscape: Landscape, y: Singles) -> tuple[float, Singles]:
    """Dimensional reduction: squeeze out the thinnest axis, one after another."""
    softenings = np.geomspace(1, 0.2, y.shape[1] - landscape.dims + 1)
    for softening in softenings[:-1]:
        y = landscape.descend(to_principal_axes(y), field=_FIELD, softening=softening)[:, :-1]
    return landscape.minimize(
        landscape.descend(y, softening=softenings[-1]) if landscape.relative else y
    )
