"""Small linear algebra and sampling that the parts of a map share."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from vicinal.arrays import Indices, Singles, singles

_BLOCK_CELLS = 1 << 22


def row_blocks(rows: int, width: int) -> Iterator[slice]:
    """Slices of rows, each of a few million cells."""
    step = max(1, _BLOCK_CELLS // max(1, width))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def some_rows(n: int, count: int, seed: int) -> Indices:
    """At most ``count`` of ``n`` rows, drawn at random, in order."""
    if count >= n:
        return np.arange(n)
    return np.sort(np.random.default_rng(seed).choice(n, count, replace=False))


def principal_axes(centred: NDArray[np.floating], count: int) -> NDArray[np.floating]:
    """The directions of most variance, as columns; fewer than ``count`` if the data has fewer."""
    if centred.shape[1] > max(300, 2 * count):
        from sklearn.utils.extmath import randomized_svd

        return randomized_svd(centred, count, n_iter=2, random_state=0)[2].T
    return np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :count]


def to_principal_axes(points: NDArray[np.floating]) -> Singles:
    """The same shape, centred, with its widest axis first and its long tails to the right."""
    centred = points - points.mean(axis=0, dtype=np.float64)
    turned = centred @ principal_axes(centred, points.shape[1])
    return singles(turned * np.where(np.einsum("ij,ij,ij->j", turned, turned, turned) < 0, -1, 1))


def classical_scaling(to_pivots: Singles, dims: int) -> Singles:
    """Coordinates from each point's distances to a few pivots (Brandes and Pich's Pivot MDS)."""
    squares = np.square(to_pivots, dtype=np.float64)
    if (unknown := np.isnan(squares)).any():
        squares[unknown] = 0 if unknown.all() else np.nanmean(squares)
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    points = -0.5 * (squares @ principal_axes(squares, dims))
    lengths = np.linalg.norm(points, axis=0)
    points *= (len(squares) / squares.shape[1]) ** 0.25 / np.sqrt(
        lengths + 1e-9 * lengths[0] + 1e-30
    )
    return singles(np.pad(points, [(0, 0), (0, dims - points.shape[1])]))
