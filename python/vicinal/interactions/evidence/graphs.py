"""Attributes that come from the shape of a network."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from vicinal.arrays import Floats, Mask
from vicinal.interactions.attributes import Kernel, Paths, extremes
from vicinal.interactions.pairs import Keys, pair_ends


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


def neighbourhood(keys: Keys, is_covered: Mask) -> list[Kernel]:
    """Shared partners, paths of length three and degrees, in the network of ``keys``.

    A shared partner counts 1/degree, and a path 1/sqrt(degree) for each of its two inner proteins
    (Kovács et al. 2019), since a link through a hub says little.
    """
    half = upper_triangle(np.unique(keys), 1, len(is_covered))
    links = sparse.csr_array(half + half.T)
    degrees = links.sum(axis=1)
    inverse, scales = 1 / np.maximum(degrees, 1), present(is_covered)
    damped = weighted(links, np.sqrt(inverse))
    return [
        Paths("shared_partners", [weighted(links, inverse), links], scales),
        Paths("paths_of_three", [damped, damped, links], scales),
        *extremes("degree", degrees * scales),
    ]
