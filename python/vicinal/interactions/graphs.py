"""Attributes that come from the shape of a network."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from vicinal.arrays import Floats, Mask
from vicinal.interactions.attributes import Kernel, Paths, extremes
from vicinal.interactions.pairs import Keys, pair_draws, pair_ends, pair_keys


def upper_triangle(keys: Keys, values: ArrayLike, n_proteins: int) -> sparse.csr_array:
    """Proteins by proteins, with each value at its pair. Values of one pair are added."""
    values = np.broadcast_to(np.asarray(values, dtype=np.float64), keys.shape)
    return sparse.csr_array((values, pair_ends(keys)), shape=(n_proteins, n_proteins))


def weighted(matrix: sparse.csr_array, weights: NDArray[np.floating]) -> sparse.csr_array:
    """``matrix`` with each column multiplied by its weight."""
    return sparse.csr_array(matrix @ sparse.diags_array(weights))


def present(is_known: Mask) -> Floats:
    """Scales that leave a value alone, or make it missing."""
    return np.where(is_known, 1.0, np.nan)


def neighbourhood(links: sparse.csr_array, is_covered: Mask) -> list[Kernel]:
    """Shared partners, paths of length three and degrees, in a network.

    A shared partner counts 1/degree, and a path 1/sqrt(degree) for each of its two inner proteins
    (Kovács et al. 2019), since a link through a hub says little.
    """
    degrees = links.sum(axis=1)
    inverse, scales = 1 / np.maximum(degrees, 1), present(is_covered)
    damped = weighted(links, np.sqrt(inverse))
    return [
        Paths("shared_partners", [weighted(links, inverse), links], scales, through="proteins"),
        Paths("paths_of_three", [damped, damped, links], scales),
        *extremes("degree", degrees * scales),
    ]


def adjacency(keys: Keys, n_proteins: int) -> sparse.csr_array:
    """Proteins by proteins, with a 1 for each of the distinct pairs, in both directions."""
    half = upper_triangle(keys, 1, n_proteins)
    return sparse.csr_array(half + half.T)


def balanced(links: sparse.csr_array) -> sparse.csr_array:
    """Each link over the root of both its proteins' totals, so that hubs count for less."""
    scales = sparse.diags_array(1 / np.sqrt(np.maximum(links.sum(axis=1), 1)))
    return sparse.csr_array(scales @ links @ scales)


def heaviest(links: sparse.csr_array, count: int) -> sparse.csr_array:
    """The ``count`` largest entries of each row. A hash of the pair settles ties."""
    sizes = np.diff(links.indptr)
    if sizes.max(initial=0) <= count:
        return links
    rows = np.repeat(np.arange(len(sizes)), sizes)
    long = np.flatnonzero(sizes[rows] > count)
    ties = pair_draws(pair_keys(rows[long], links.indices[long]), 0)
    order = np.lexsort((links.data[long] * (1e-9 * ties - 1), rows[long]))
    kept = links.copy()
    kept.data[long[order][long - links.indptr[rows[long]] >= count]] = 0
    kept.eliminate_zeros()
    return kept
