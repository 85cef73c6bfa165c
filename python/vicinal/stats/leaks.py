"""Two ways in which a table gives away its labels: repeated rows, and running numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vicinal.arrays import Codes, Mask, Matrix

_MANY = 10
"""Rows that are alike. From here on, one more or less among them tells a forest little."""
_LARGE_SHARE = 0.05
_FEWEST_NUMBERS = 30
_CHUNK_CELLS = 100_000


def repeated_rows(x: Matrix, labels: NDArray[Any]) -> Codes | None:
    """A number that each row shares with its copies alone; ``None`` if no row has a copy.

    A pair that is listed both ways round is a copy even where its two proteins' columns change
    places. Rows that agree only because their values are common are not copies.
    """
    _, firsts, kinds, sizes = np.unique(
        _fingerprints(x), return_index=True, return_inverse=True, return_counts=True
    )
    if len(sizes) == len(x):
        return None
    is_copied = sizes > 1
    is_copied[is_copied] = _expected_counts(x, x[firsts[is_copied]]) < _MANY
    is_mixed = np.bincount(kinds, labels != labels[firsts][kinds]) > 0
    is_copied &= (sizes <= _MANY) | ~is_mixed
    return small_groups(np.where(is_copied[kinds], firsts[kinds], np.arange(len(x))))


def small_groups(values: ArrayLike) -> Codes | None:
    """Groups of equal values, less those too large to be one item; ``None`` if none is left."""
    _, firsts, kinds, sizes = np.unique(
        np.asarray(values), return_index=True, return_inverse=True, return_counts=True
    )
    n_rows = len(kinds)
    is_small = sizes <= max(min(_MANY, n_rows // 4), _LARGE_SHARE * n_rows)
    return renumbered(np.where(is_small[kinds], firsts[kinds], np.arange(n_rows)))


def renumbered(groups: ArrayLike) -> Codes | None:
    """The groups numbered from 0; ``None`` if each holds one row."""
    values, numbers = np.unique(np.asarray(groups), return_inverse=True)
    return None if len(values) == len(numbers) else numbers.astype(np.uint32)


def joined(first: NDArray[np.integer] | None, second: Codes | None) -> Codes | None:
    """Groups that keep together whatever either grouping does."""
    if first is None or second is None:
        return second if first is None else first.astype(np.uint32)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    offset = int(first.max()) + 1
    size = offset + int(second.max()) + 1
    links = coo_array((np.ones(len(first)), (first, second + offset)), shape=(size, size))
    return renumbered(connected_components(links, directed=False)[1][first])


def running_numbers(x: NDArray[np.floating], labels: NDArray[Any], names: Sequence[str]) -> Mask:
    """The columns that number the rows, and so tell how the table was put together.

    Such a column holds whole numbers, each as often as any other, and shows two of three signs: it
    follows the order of the rows, it skips few numbers, and the labels lie along it in blocks.
    It may also count from the start for each label. A rank looks the same, so its name spares it.
    """
    found, first = np.zeros(x.shape[1], dtype=bool), x[:_FEWEST_NUMBERS]
    if len(x) < _FEWEST_NUMBERS:
        return found
    n_distinct = 1 + np.count_nonzero(np.diff(np.sort(first, axis=0), axis=0), axis=0)
    may_count = (first % 1 == 0).all(axis=0) & (2 * n_distinct >= _FEWEST_NUMBERS)
    for at in np.flatnonzero(may_count).tolist():
        column = x[:, at].astype(np.float64)
        if "rank" not in names[at].lower() and ((column % 1 == 0) & (np.abs(column) < 2**62)).all():
            found[at] = _is_running(column.astype(np.int64), labels)
    return found


def _is_running(column: NDArray[np.int64], labels: NDArray[Any]) -> bool:
    steps, is_new_label = np.diff(column), labels[1:] != labels[:-1]
    if (is_new_label | (steps == 1)).all() and _in_blocks(labels):
        return True
    values, firsts, counts = np.unique(column, return_index=True, return_counts=True)
    if np.ptp(counts) or counts[0] > 2 or len(values) < _FEWEST_NUMBERS:
        return False
    in_order = len(np.unique(np.diff(firsts) > 0)) == 1
    is_dense = np.ptp(values) < 2 * len(values) * np.gcd.reduce(np.diff(values))
    return int(in_order) + int(is_dense) + _in_blocks(labels[firsts]) >= 2


def _in_blocks(labels: NDArray[Any]) -> bool:
    """Whether the label changes under a tenth as often as it would in a random order."""
    sizes = np.unique(labels, return_counts=True)[1]
    by_chance = len(labels) - (sizes**2.0).sum() / len(labels)
    return bool(10 * np.count_nonzero(labels[1:] != labels[:-1]) <= by_chance)


def _fingerprints(x: Matrix) -> NDArray[np.uint64]:
    """64 bits for each row. Columns that hold the same values overall count as one another."""
    chunks = np.array_split(x, 1 + x.size // _CHUNK_CELLS)
    salts = np.sum([_mixed(_bits(chunk)).sum(axis=0) for chunk in chunks], axis=0)
    return np.concatenate([_mixed(_bits(chunk) + salts).sum(axis=1) for chunk in chunks])


def _bits(x: Matrix) -> Codes:
    """The same for every NaN, and for both zeros."""
    return np.where(np.isnan(x), np.float32("inf"), x + np.float32(0)).view(np.uint32)


def _mixed(values: NDArray[np.unsignedinteger]) -> NDArray[np.uint64]:
    mixed = values.astype(np.uint64)
    for factor in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
        mixed *= np.uint64(factor)
        mixed ^= mixed >> np.uint64(31)
    return mixed


def _expected_counts(x: Matrix, rows: Matrix) -> NDArray[np.float64]:
    """How often each of ``rows`` would stand in ``x`` if its columns were independent."""
    expected = np.full(len(rows), float(len(x)))
    for column, own in zip(x.T, _bits(rows).T, strict=True):
        ordered = np.sort(_bits(column))
        expected *= (np.searchsorted(ordered, own, "right") - np.searchsorted(ordered, own)) / len(
            x
        )
        if expected.max() < _MANY:
            break
    return expected
