"""Overlapping groups of proteins, from weighted links. Groups are the rows of a Boolean matrix."""

import heapq
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from vicinal.annotations.gene_sets import incidence
from vicinal.arrays import Floats
from vicinal.stats.matching import MIN_SIZE, without_repeats

_SHARED_MEMBER = 0.7
"""A protein also joins a core to which its links are this share of those within the core."""
_SAME_GROUP = 0.5
type Merge = tuple[float, int, int]
"""The mean link between two cores, and a protein of each."""


def average_linkage(links: sparse.csr_array, least: float) -> list[Merge]:
    """Join the two cores with the strongest mean link, again and again, down to ``least``."""
    others, weights = links.indices.tolist(), links.data.tolist()
    totals = [
        dict(zip(others[start:stop], weights[start:stop], strict=True))
        for start, stop in pairwise(links.indptr.tolist())
    ]
    strong = sparse.triu(links * (links >= least), 1).tocoo()
    queue = list(
        zip((-strong.data).tolist(), strong.row.tolist(), strong.col.tolist(), strict=True)
    )
    heapq.heapify(queue)
    sizes, merges = [1] * len(totals), []
    while queue:
        negated, a, b = heapq.heappop(queue)
        if not (sizes[a] and sizes[b]) or totals[a][b] / (sizes[a] * sizes[b]) != -negated:
            continue  # one of the two has changed since
        merges.append((-negated, a, b))
        own, absorbed = totals[a], totals[b]
        sizes[a], sizes[b] = sizes[a] + sizes[b], 0
        del own[b], absorbed[a]
        for other, total in absorbed.items():
            del totals[other][b]
            own[other] = totals[other][a] = own.get(other, 0) + total
        for other, total in own.items():
            if (mean := total / (sizes[a] * sizes[other])) >= least:
                heapq.heappush(queue, (-mean, min(a, other), max(a, other)))
    return merges


def groups_of(links: sparse.csr_array, merges: list[Merge], least: float) -> sparse.csr_array:
    """The cores of the merges down to ``least``, each with its shared members; best first."""
    n_proteins = links.shape[0]
    joined = incidence([(a, b) for mean, a, b in merges if mean >= least], links.shape)
    n_cores, labels = connected_components(joined, directed=False)
    cores = incidence(np.c_[labels, np.arange(n_proteins)], (n_cores, n_proteins))
    cores = cores[cores.sum(axis=1) >= MIN_SIZE]
    bars = _SHARED_MEMBER * cohesion(links, cores) * cores.sum(axis=1)
    pulls = (cores @ links).tocoo()
    shared = np.c_[pulls.row, pulls.col][pulls.data >= bars[pulls.row]]
    groups = cores + incidence(shared, cores.shape)
    best_first = groups[np.argsort(-cohesion(links, groups), kind="stable")]
    return best_first[without_repeats(best_first, _SAME_GROUP)]


def attachments(links: sparse.csr_array, groups: sparse.csr_array) -> sparse.csr_array:
    """For each member of each group, its mean link to the other members."""
    per_other = sparse.diags_array(1 / (groups.sum(axis=1) - 1))
    return sparse.csr_array(per_other @ ((groups @ links) * groups))


def cohesion(links: sparse.csr_array, groups: sparse.csr_array) -> Floats:
    """The mean link within each group."""
    return attachments(links, groups).sum(axis=1) / groups.sum(axis=1)
