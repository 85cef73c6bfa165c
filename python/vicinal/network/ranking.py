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
        block[:, :_BLOCK][np.tri(len(block), dtype=bool)] = -np.inf
        is_high = block > (values[-1] if len(values) == count else -np.inf)
        if np.count_nonzero(is_high) > 4 * count:
            is_high &= block >= np.partition(block, -count, axis=None)[-count]
        found = np.column_stack(np.divmod(np.flatnonzero(is_high), block.shape[1]))
        pairs, values = np.vstack([pairs, found + start]), np.append(values, block[*found.T])
        if len(values) > count:
            high = values >= np.partition(values, -count)[-count]
            pairs, values = pairs[high], values[high]
        best = np.argsort(-values, kind="stable")[:count]
        pairs, values = pairs[best], values[best]
    return pairs


def best_in_rows(
    matrix: NDArray[np.floating], count: int, key: Callable[[Any], Any] = np.positive
) -> Indices:
    """For each row, the ``count`` columns of highest ``key(matrix[i, j])``, the highest first."""
    found = np.empty((len(matrix), count), dtype=np.int64)
    for start in range(0, len(matrix), _BLOCK):
        block = key(matrix[start : start + _BLOCK])
        best = np.argpartition(block, -count, axis=1)[:, -count:]
        order = np.argsort(-np.take_along_axis(block, best, axis=1), axis=1, kind="stable")
        found[start : start + _BLOCK] = np.take_along_axis(best, order, axis=1)
    return found
