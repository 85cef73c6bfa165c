"""Simulated networks with known edges, for tutorials, tests and benchmarks."""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import eigsh

from vicinal.arrays import Floats, Indices, Mask
from vicinal.errors import Span, check_choice

FAMILIES = ("random", "scale-free", "cluster")
CLUSTER_SIZE = 20


def simulate_network(
    n_genes: int = 100, n_samples: int = 200, family: str = "scale-free", *, random_state: int = 0
) -> tuple[Floats, Mask]:
    """Draw a graph, a precision matrix on it, and Gaussian samples.

    Parameters
    ----------
    n_genes, n_samples : int
    family : {"random", "scale-free", "cluster"}
        Three edges a gene on average; a tree grown by preferential attachment; or blocks of 20
        genes in which a fifth of the pairs are edges.
    random_state : int

    Returns
    -------
    X : array of shape (n_samples, n_genes)
    adjacency : boolean array of shape (n_genes, n_genes)

    Examples
    --------
    >>> X, adjacency = simulate_network(20, 50)
    >>> X.shape, int(adjacency.sum()) // 2
    ((50, 20), 19)
    """
    check_choice("n_genes", n_genes, [Span(2, whole=True)])
    check_choice("n_samples", n_samples, [Span(1, whole=True)])
    check_choice("family", family, FAMILIES)
    random = np.random.default_rng(random_state)
    edges = _draw_edges(family, n_genes, random)
    degrees = np.bincount(edges.ravel(), minlength=n_genes)
    weights = random.choice([-1, 1], len(edges)) * random.uniform(0.5, 1, len(edges))
    half = sparse.coo_array(
        (weights / np.sqrt(degrees[edges].prod(axis=1)), edges.T), (n_genes,) * 2
    )
    couplings = half + half.T
    if len(edges):
        lowest = eigsh(couplings, 1, which="SA", v0=random.normal(size=n_genes))[0][0]
        couplings *= 0.9 / abs(lowest)
    factor = linalg.cholesky((couplings + sparse.eye_array(n_genes)).toarray(), overwrite_a=True)
    X = linalg.solve_triangular(factor, random.normal(size=(n_genes, n_samples))).T
    return X, (couplings != 0).toarray()


def _draw_edges(family: str, size: int, random: np.random.Generator) -> Indices:
    if family == "scale-free":
        ends = [0, 1]
        for gene in range(2, size):
            ends += [gene, ends[random.integers(len(ends))]]
        return np.reshape(ends, (-1, 2))
    chance, block = (3 / (size - 1), size) if family == "random" else (0.2, CLUSTER_SIZE)
    edges = [
        (gene, other)
        for gene in range(size)
        for first in [gene - gene % block]
        for other in first + np.flatnonzero(random.random(gene - first) < chance)
    ]
    return np.array(edges, dtype=np.int64).reshape(-1, 2)
