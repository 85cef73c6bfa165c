"""How well one list of complexes matches another. Complexes are the rows of a Boolean matrix."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from vicinal.arrays import Mask

MIN_SIZE = 3
MATCH = 0.25
_SAME_REFERENCE = 0.8


@dataclass(frozen=True)
class Agreement:
    """The measures of Nepusz, Yu and Paccanaro (2012).

    Attributes
    ----------
    precision, recall
        The share of the found complexes, and of the reference's, that have a match in the other.
    mmr
        The maximum matching ratio: the mean overlap of a reference complex with its partner, under
        the best one-to-one pairing.
    """

    n_found: int
    n_reference: int
    precision: float
    recall: float
    f1: float
    mmr: float


def shared_members(first: sparse.csr_array, second: sparse.csr_array) -> sparse.csr_array:
    """How many members each complex of ``first`` has in common with each of ``second``."""
    return sparse.csr_array(first.astype(np.int64) @ second.T)


def overlaps(first: sparse.csr_array, second: sparse.csr_array) -> sparse.csr_array:
    """The square of the number of shared members, over the product of the two sizes."""
    shared = shared_members(first, second).tocoo()
    sizes = first.sum(axis=1)[shared.row] * second.sum(axis=1)[shared.col]
    return sparse.csr_array((shared.data**2 / sizes, shared.coords), shared.shape)


def has_match(first: sparse.csr_array, second: sparse.csr_array) -> Mask:
    """Whether each complex of ``first`` matches any of ``second``."""
    return (overlaps(first, second) >= MATCH).sum(axis=1) > 0


def without_repeats(complexes: sparse.csr_array, same: float) -> Mask:
    """False for each complex that overlaps an earlier, kept one by ``same`` or more."""
    earlier = sparse.csr_array(sparse.tril(overlaps(complexes, complexes) >= same, -1))
    kept = np.ones(complexes.shape[0], dtype=bool)
    for row in np.flatnonzero(np.diff(earlier.indptr)):
        kept[row] = not kept[earlier.indices[earlier.indptr[row] : earlier.indptr[row + 1]]].any()
    return kept


def as_reference(complexes: sparse.csr_array) -> sparse.csr_array:
    """Those of three or more members, less any that nearly repeat a larger one."""
    sizes = complexes.sum(axis=1)
    largest_first = complexes[np.argsort(-sizes, kind="stable")[: np.sum(sizes >= MIN_SIZE)]]
    return largest_first[without_repeats(largest_first, _SAME_REFERENCE)]


def agreement(found: sparse.csr_array, reference: sparse.csr_array) -> Agreement:
    """Every figure is 0 if either list is empty."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    n_found, n_reference = found.shape[0], reference.shape[0]
    precision = float(has_match(found, reference).sum() / max(n_found, 1))
    recall = float(has_match(reference, found).sum() / max(n_reference, 1))
    weights = overlaps(found, reference)
    weights = weights[:, np.unique(weights.indices)].toarray()
    total = float(weights[linear_sum_assignment(weights, maximize=True)].sum())
    f1 = 2 * precision * recall / (precision + recall) if precision else 0.0
    return Agreement(n_found, n_reference, precision, recall, f1, total / max(n_reference, 1))
