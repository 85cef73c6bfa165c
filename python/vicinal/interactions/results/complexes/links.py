"""The top of a ranking as a network, weighted by how likely two proteins are to share a complex."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from vicinal.arrays import Floats
from vicinal.interactions.graphs import heaviest, upper_triangle
from vicinal.interactions.pairs import BetweenSets, Keys, SearchSpace, pair_ends, pair_keys

REACH = 3
"""Pairs count down to this many times the depth, where their strength has fallen to a tenth."""
_LEAST_STRENGTH = 1 / (1 + REACH**2)
_LIKELY = 0.2
_MOST_PARTNERS = 150
_CLOSE_RANK = 8


@dataclass(frozen=True)
class RankedPairs:
    """The best pairs of a search space, best first. It holds every pair down to its last."""

    keys: Keys
    scores: Floats
    probabilities: Floats
    space: SearchSpace
    n_proteins: int

    def links(self, depth: float) -> sparse.csr_array:
        """Proteins by proteins, with weights from 0 to 1.

        The pair at rank ``depth`` has half the strength of the best. A pair keeps its strength as
        far as its proteins are each other's best partners, and have the same other partners.
        """
        rising = -self.scores
        ranks = (np.searchsorted(rising, rising) + np.searchsorted(rising, rising, "right")) / 2
        sure = np.where(self.probabilities >= _LIKELY, self.probabilities, 0)
        strengths = np.maximum(1 / (1 + (ranks / depth) ** 2), sure)
        kept = strengths >= _LEAST_STRENGTH
        links = _without_hubs(self._both_ways(self.keys[kept], strengths[kept]))
        if isinstance(self.space, BetweenSets) and (self.space.first != self.space.second).any():
            links = _without_hubs(links + self._untested(links))
        if not links.nnz:
            return links
        own_ranks = _ranks_in_rows(links)
        closeness = (own_ranks * own_ranks.T).tocsr()
        closeness.data = 1 / np.sqrt(1 + closeness.data / _CLOSE_RANK**2)
        close = links * closeness
        partners = _unit_rows(close + sparse.diags_array(close.max(axis=1).toarray()))
        return sparse.csr_array((close + links * (partners @ partners.T)) / 2)

    def _both_ways(self, keys: Keys, values: Floats) -> sparse.csr_array:
        half = upper_triangle(keys, values, self.n_proteins)
        return sparse.csr_array(half + half.T)

    def _untested(self, links: sparse.csr_array) -> sparse.csr_array:
        """No score speaks of two preys, so they are linked as far as they have the same baits."""
        best = links.max(axis=1).toarray()
        partners = _unit_rows(links * links)
        alike = sparse.triu(partners @ partners.T, 1).tocoo()
        keys = pair_keys(alike.row, alike.col)
        strengths = np.sqrt(alike.data) * np.minimum(*(best[end] for end in pair_ends(keys)))
        kept = (strengths >= _LEAST_STRENGTH) & ~self.space.contains(keys)
        return self._both_ways(keys[kept], strengths[kept])


def _without_hubs(links: sparse.csr_array) -> sparse.csr_array:
    """Only the links that are among the strongest of both their proteins. It bounds the work."""
    kept = heaviest(sparse.csr_array(links), _MOST_PARTNERS)
    return sparse.csr_array(kept.minimum(kept.T))


def _ranks_in_rows(links: sparse.csr_array) -> sparse.csr_array:
    """Each entry's rank in its row, from 1 for the largest. Ties share the best."""
    rows = np.repeat(np.arange(links.shape[0]), np.diff(links.indptr))
    places = 2 * rows + 1 - links.data
    ranks = 1.0 + np.searchsorted(np.sort(places), places) - links.indptr[rows]
    return sparse.csr_array((ranks, links.indices, links.indptr), links.shape)


def _unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    lengths = np.sqrt((matrix * matrix).sum(axis=1))
    return sparse.csr_array(sparse.diags_array(1 / np.where(lengths > 0, lengths, 1)) @ matrix)
