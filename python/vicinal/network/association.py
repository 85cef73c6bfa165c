"""A ranking of each gene's partners, whether or not their link is direct.

A sparse network gives a gene few links, so its log-odds rank the other members of a complex badly.
"""

import numpy as np
from numpy.typing import NDArray

from vicinal.arrays import Singles

_PARTNERS = 10
_BLOCK = 256
_HIGHEST = 1 - 1e-6


def association_scores(correlation: NDArray[np.floating]) -> Singles:
    """Fisher's z of each pair, over the fourth root of both genes' levels. The diagonal is 0."""
    scores = np.empty(correlation.shape, dtype=np.float32)
    levels = np.empty(len(scores), dtype=np.float32)
    for start in range(0, len(scores), _BLOCK):
        rows = slice(start, start + _BLOCK)
        scores[rows] = fisher_z(correlation[rows], start)
        count = min(_PARTNERS, len(scores) - 1)
        levels[rows] = level(np.partition(scores[rows], -count, axis=1)[:, -count:])
    factors = levels**-0.25
    for start in range(0, len(scores), _BLOCK):
        scores[start : start + _BLOCK] *= np.outer(factors[start : start + _BLOCK], factors)
    return scores


def fisher_z(rows: NDArray[np.floating], start: int) -> Singles:
    """Of these rows of a correlation matrix, from ``start`` on; 0 for a gene with itself."""
    found = np.arctanh(np.clip(rows, -_HIGHEST, _HIGHEST, dtype=np.float32))
    np.fill_diagonal(found[:, start:], 0)
    return found


def level(highest: Singles) -> Singles:
    """How alike each gene's closest partners are. In a large module that is high for any pair."""
    return np.maximum(highest.mean(axis=1), 0.05)
