"""Each cluster's profile across the samples."""

import numpy as np

from vicinal.arrays import Floats, Indices
from vicinal.map.vectors import Vectors
from vicinal.stats.correlation import principal_axes, standardize


def eigengenes(space: Vectors, labels: Indices, count: int) -> Floats:
    """The first principal component of each cluster's standardised rows, signed as their mean.

    Each has mean 0 and variance 1, and a gap where none of the rows has a value.
    """
    found = np.full((count, space.points.shape[1]), np.nan)
    for cluster in np.unique(labels[labels >= 0]):
        rows = standardize(space.profiles(np.flatnonzero(labels == cluster)))
        is_known = ~np.isnan(rows).all(axis=0)
        if is_known.any():
            rows = np.nan_to_num(rows[:, is_known], copy=False)
            axis = principal_axes(rows, 1)[1][:, 0]
            found[cluster, is_known] = axis if rows.sum(axis=0) @ axis >= 0 else -axis
    return standardize(found)
