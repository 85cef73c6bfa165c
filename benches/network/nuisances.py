"""Simulated data with what real samples bring: depth, batches, replicates, time and few reads.

Each nuisance takes standard normal genes (samples in rows) and returns what would be measured.
"""

import numpy as np
from scipy.signal import lfilter


def tree(n_genes: int, n_samples: int, random, strength: float = 0.6):
    """Samples and true adjacency, where each gene follows an earlier one."""
    X, truth = random.normal(size=(n_samples, n_genes)), np.zeros((n_genes,) * 2, dtype=bool)
    for gene in range(1, n_genes):
        parent = random.integers(gene)
        X[:, gene] = np.sqrt(1 - strength**2) * X[:, gene] + strength * X[:, parent]
        truth[gene, parent] = truth[parent, gene] = True
    return X, truth


def reads(X, random, level: float = 4.0):
    """Counts of mean about exp(level), in libraries that differ tenfold."""
    depths = random.normal(0, 0.5, (len(X), 1))
    return random.poisson(np.exp(level + random.normal(size=X.shape[1]) + X / 2 + depths))


def sparse_reads(X, random):
    return reads(X, random, level=-2.5)


def per_library(X, random):
    counts = sparse_reads(X, random)
    return np.log1p(1e4 * counts / counts.sum(axis=1, keepdims=True).clip(1))


def intensities(X, random):
    """Zero where a protein is too faint, which is more often so in a weak run."""
    logs = random.normal(25, 2, X.shape[1]) + X / 2 + random.normal(0, 0.7, (len(X), 1))
    return np.where(logs < 23, 0, 2**logs)


def batches(X, random, count: int = 2, affected: float = 1.0):
    shifts = random.normal(0, 1.5, (count, X.shape[1])) * (random.random(X.shape[1]) < affected)
    return X + shifts[np.arange(len(X)) % count]


def triplicates(X, random):
    repeated = np.repeat(X[: len(X) // 3], 3, axis=0)
    return random.permutation(repeated + random.normal(0, 0.2, repeated.shape))


NUISANCES = {
    "depth": reads,
    "depth, logged": lambda X, random: np.log2(reads(X, random) + 1).round(2),
    "two batches": batches,
    "six batches": lambda X, random: batches(X, random, 6),
    "a batch in a third of the genes": lambda X, random: batches(X, random, affected=0.33),
    "triplicates": triplicates,
    "triplicates of counts": lambda X, random: reads(triplicates(X, random), random),
    "a time course": lambda X, _: lfilter([1], [1, -0.9], X, axis=0),
    "sparse counts": sparse_reads,
    "sparse counts, logged per library": per_library,
    "intensities with zeros": intensities,
}
