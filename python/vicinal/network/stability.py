"""How the greedy network changes with the cost of an edge, and with the samples."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from vicinal.arrays import Floats, Singles
from vicinal.network.observations import from_samples
from vicinal.network.problem import NO_EDGES, Network, Problem
from vicinal.network.samples import Samples
from vicinal.runtime import progress_to, report_progress
from vicinal.stats.correlation import standardize

DISTINCT_SHARE = 1 - 1 / np.e
"""The share of the samples that a bootstrap resample holds."""


def path(problem: Problem, edge_costs: Iterable[float]) -> list[Network]:
    """The greedy network at each cost, each search starting from the one before."""
    networks, start = [], NO_EDGES
    for cost in edge_costs:
        networks.append(replace(problem, edge_cost=float(cost)).greedy(start)[0])
        start = networks[-1].inner_edges
    return networks


def bootstrap(problem: Problem, values: Floats, n_resamples: int, seed: int) -> Singles:
    """The share of resamples whose greedy network holds each edge, among the usable genes."""
    values = values[problem.genes.usable]
    n_genes, n_samples = values.shape
    counts = np.zeros((n_genes, n_genes), dtype=np.float32)
    random = np.random.default_rng(seed)
    like = problem.observations.samples or Samples(values, values, n_samples)
    for done in range(n_resamples):
        report_progress("Resampling", done, n_resamples)
        chosen = standardize(values[:, random.integers(n_samples, size=n_samples)])
        drawn = from_samples(
            replace(like, values=chosen, plain=like.plain[problem.genes.usable]), keep_all=True
        )
        # Repeated rows are no new evidence; counted as such, they would turn noise into edges.
        resampled = replace(
            problem, observations=drawn, n_samples=DISTINCT_SHARE * problem.n_samples, tol=1e-2
        )
        with progress_to(None):
            counts[*resampled.search()[0].inner_edges.T] += 1
    return (counts + counts.T) / np.float32(n_resamples)
