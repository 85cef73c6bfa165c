"""The top of a ranking as a network, weighted by how likely two proteins are to share a complex."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from vicinal.arrays import Floats, Mask
from vicinal.interactions.graphs import heaviest, upper_triangle
from vicinal.interactions.pairs import BetweenSets, Keys, SearchSpace, pair_ends, pair_keys

REACH = 3
"""Pairs count down to this many times the depth, where their strength has fallen to a tenth."""
_LEAST_STRENGTH = 1 / (1 + REACH**2)
_SURE, _DEPTH_PER_SURE = 0.8, 3
"""Pairs this probable stay strong however many they are, as in a clean study of large complexes."""
_ONE_BAIT = 0.7
_VOUCHING = 0.5
_MOST_PARTNERS = 150
_CLOSE_RANK = 8


@dataclass(frozen=True)
class RankedPairs:
    """The best pairs of a search space, best first. It holds every pair down to its last.

    Attributes
    ----------
    vouched
        The pairs that are known in their own right, and not as part of a complex.
    """

    keys: Keys
    scores: Floats
    probabilities: Floats
    vouched: Mask
    space: SearchSpace
    n_proteins: int

    def links(self, depth: float) -> sparse.csr_array:
        """Proteins by proteins, with weights from 0 to 1.

        The pair at rank ``depth`` has half the strength of the best. A pair keeps its strength as
        far as its proteins are each other's best partners, and have the same other partners.
        """
        rising = -self.scores
        ranks = (np.searchsorted(rising, rising) + np.searchsorted(rising, rising, "right")) / 2
        is_sure = self.probabilities >= _SURE
        depths = np.where(is_sure, max(depth, _DEPTH_PER_SURE * int(is_sure.sum())), depth)
        strengths = 1 / (1 + (ranks / depths) ** 2)
        kept = strengths >= _LEAST_STRENGTH
        strengths += _VOUCHING * self.vouched * (1 - strengths)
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

    def has_tested_pair(self, groups: sparse.csr_array) -> Mask:
        """False for a group of preys without any bait: it is only what a bait's group left over."""
        if not isinstance(self.space, BetweenSets):
            return np.ones(groups.shape[0], dtype=bool)
        return (groups @ self.space.first) & (groups @ self.space.second)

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
        present = (links > 0).astype(np.float64)
        if len(keys):  # one bait may bring down several complexes, and so says less than two
            strengths *= 1 - (1 - _ONE_BAIT) / (present @ present)[alike.row, alike.col]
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
