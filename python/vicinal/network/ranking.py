"""The highest entries of a pair matrix, without a copy of it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal.arrays import Indices, Singles

_BLOCK = 128


class Products:
    """The products of each two rows, computed for the slices or the pairs that are asked for."""

    def __init__(self, rows: NDArray[np.floating]) -> None:
        self._rows = rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, places: tuple[Any, ...]) -> NDArray[np.floating]:
        first, second = (self._rows[own] for own in places)
        is_block = isinstance(places[0], slice)
        return first @ second.T if is_block else np.einsum("ij,ij->i", first, second)


def row_blocks(size: int) -> list[slice]:
    return [slice(start, start + _BLOCK) for start in range(0, size, _BLOCK)]


def top_pairs(matrix: Any, count: int, key: Callable[[Any], Any] = np.positive) -> Indices:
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
    matrix: Any, count: int, key: Callable[[Any], Any] = np.positive
) -> tuple[Indices, Singles]:
    """Each row's ``count`` columns of highest ``key(entry)``, in that order, and the entries."""
    shape = (len(matrix), count)
    columns, entries = np.empty(shape, dtype=np.int64), np.empty(shape, dtype=np.float32)
    for rows in row_blocks(len(matrix)):
        keys = key(block := matrix[rows])
        best = np.argpartition(keys, -count, axis=1)[:, -count:]
        order = np.argsort(-np.take_along_axis(keys, best, axis=1), axis=1, kind="stable")
        columns[rows] = np.take_along_axis(best, order, axis=1)
        entries[rows] = np.take_along_axis(block, columns[rows], axis=1)
    return columns, entries
