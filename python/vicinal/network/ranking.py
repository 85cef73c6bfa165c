"""The highest entries of a pair matrix, without a copy of it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal.arrays import Indices

_BLOCK = 256


def top_pairs(
    matrix: NDArray[np.floating], count: int, key: Callable[[Any], Any] = np.positive
) -> Indices:
    """The ``count`` pairs i < j of highest ``key(matrix[i, j])``, the highest first."""
    pairs, values = np.empty((0, 2), dtype=np.int64), np.empty(0)
    for start in range(0, len(matrix) if count else 0, _BLOCK):
        block = key(matrix[start : start + _BLOCK, start:])
        bar = values[-1] if len(values) == count else -np.inf
        found = np.argwhere(np.triu(block > bar, 1))
        pairs, values = np.vstack([pairs, found + start]), np.append(values, block[*found.T])
        if len(values) > count:
            high = values >= np.partition(values, -count)[-count]
            pairs, values = pairs[high], values[high]
        best = np.argsort(-values, kind="stable")[:count]
        pairs, values = pairs[best], values[best]
    return pairs
