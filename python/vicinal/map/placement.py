"""New points on a finished map, which stands still."""

import numpy as np

from vicinal._core import map as core
from vicinal.arrays import Indices, Singles, singles
from vicinal.map.algebra import row_blocks
from vicinal.map.descent import point_spacing
from vicinal.map.kernels import Kernels
from vicinal.map.spaces import Space
from vicinal.runtime import control, report_progress

_NEIGHBORS = 15


def place_by_distances(rows: Space, anchors: Indices, places: Singles, kernels: Kernels) -> Singles:
    """Each row where its own terms of Q, with the training rows ``anchors``, are least."""
    result = np.empty((len(rows), places.shape[1]), np.float32)
    for part in row_blocks(len(rows), len(anchors)):
        distances = rows.block(part, anchors)
        terms = kernels.apply(distances)
        result[part] = core.place(
            control(rows.n_jobs),
            places,
            None,
            terms.targets,
            terms.weights,
            relative=kernels.relative,
            softening=0.0,
            starts=2,
        )
        identical, anchor = np.divmod(np.flatnonzero(distances == 0), len(anchors))
        result[part][identical] = places[anchor]
        report_progress("Placing the other points", part.stop, len(rows))
    return result


def place_by_neighbors(rows: Space, places: Singles) -> Singles:
    """Each row among its nearest training rows; where they lie apart, among the most of them."""
    indices, distances = rows.nearest(min(_NEIGHBORS, len(places)))
    ranks = core.row_ranks(control(rows.n_jobs), distances, skip_diagonal=False)
    spacing = point_spacing(*places.shape)
    result = core.place(
        control(rows.n_jobs),
        places,
        indices,
        singles(0.3 * spacing * np.sqrt(ranks)),
        singles(1 / (ranks + 2)),
        relative=True,
        softening=spacing,
        starts=5,
    )
    identical = distances[:, 0] == 0
    result[identical] = places[indices[identical, 0]]
    return result
