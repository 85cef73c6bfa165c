"""A ranking of each gene's partners, whether or not their link is direct.

A sparse network gives a gene few links, so its log-odds rank the other members of a complex badly.
"""

import numpy as np
from numpy.typing import NDArray

from vicinal.arrays import Floats, Singles, singles
from vicinal.network.ranking import row_blocks

_PARTNERS = 10
_HIGHEST = 1 - 1e-6


class Association:
    """Fisher's z of each pair, over the fourth root of both genes' levels. The diagonal is 0.

    Slices of rows are computed when asked for.
    """

    def __init__(self, correlation: Floats) -> None:
        self._correlation, count = correlation, min(_PARTNERS, len(correlation) - 1)
        levels = [
            level(np.partition(self._fisher_z(rows), -count, axis=1)[:, -count:])
            for rows in row_blocks(len(self))
        ]
        self._factors = singles(np.concatenate(levels) ** -0.25)

    def __len__(self) -> int:
        return len(self._correlation)

    def __getitem__(self, rows: slice) -> Singles:
        return singles(self._fisher_z(rows) * np.outer(self._factors[rows], self._factors))

    def whole(self) -> Singles:
        scores = np.empty(self._correlation.shape, dtype=np.float32)
        for rows in row_blocks(len(self)):
            scores[rows] = self[rows]
        return scores

    def _fisher_z(self, rows: slice) -> Singles:
        return fisher_z(self._correlation[rows], rows.start)


def fisher_z(rows: NDArray[np.floating], start: int) -> Singles:
    """Of these rows of a correlation matrix, from ``start`` on; 0 for a gene with itself."""
    found = np.arctanh(np.clip(rows, -_HIGHEST, _HIGHEST, dtype=np.float32))
    np.fill_diagonal(found[:, start:], 0)
    return found


def level(highest: Singles) -> Singles:
    """How alike each gene's closest partners are. In a large module that is high for any pair."""
    return np.maximum(highest.mean(axis=1), 0.05)
