"""Clusters of rows whose distance is one minus a similarity, such as a forest's.

Such distances reach a ceiling, so that the parts of one class seem as far apart as two classes.
What tells them apart is how much similarity joins them.
"""

import numpy as np

from vicinal.arrays import Floats, Singles
from vicinal.map.algebra import row_blocks
from vicinal.map.clusters import Seeds

_NEAR_CEILING, _SHARE_AT_CEILING = 0.99, 0.1
_ROWS_PER_SEED, _MOST_SEEDS = 5, 200
_RESOLUTION = 0.4
"""Groups are joined if they share this much of the similarity that chance would give them."""
_ROUNDS = 5


def has_ceiling(distances: Singles) -> bool:
    """Whether many pairs are about as far apart as any."""
    ceiling = np.fmax.reduce(distances, axis=None, initial=0)
    return bool(ceiling > 0 and np.mean(distances > _NEAR_CEILING * ceiling) > _SHARE_AT_CEILING)


def find_communities(distances: Singles, rows: np.ndarray, seeds: Seeds) -> Floats:
    """The share of each row's similarity that goes to each cluster.

    ``distances`` are from every row to ``rows``, which ``seeds`` has ordered.
    """
    similarity = np.nan_to_num(np.fmax.reduce(distances, axis=None) - distances)
    similarity[rows, np.arange(len(rows))] = 0
    among = similarity[rows].astype(np.float64)
    members = seeds.partitions(int(np.clip(len(rows) // _ROWS_PER_SEED, 1, _MOST_SEEDS)))[-1]
    for _ in range(_ROUNDS):
        members = _joined(members[members.any(axis=1)], among)
        pulls = members @ among
        expected = np.outer(pulls.sum(axis=1), among.sum(axis=0)) / max(among.sum(), 1e-30)
        best = np.argmax(pulls - _RESOLUTION * expected, axis=0)
        members = (np.unique(best)[:, None] == best).astype(np.float64)
    # A row that resembles no other has only the sizes of the clusters to go by.
    found = np.tile(1e-9 * members.sum(axis=1), (len(similarity), 1))
    for block in row_blocks(*similarity.shape):
        found[block] += similarity[block] @ members.T
    return found / found.sum(axis=1, keepdims=True)


def _joined(members: Floats, similarity: Floats) -> Floats:
    """Join the two groups that share most beyond chance, for as long as modularity rises."""
    shared = members @ similarity @ members.T
    while len(members) > 1:
        totals = shared.sum(axis=1) + 1e-30
        ratios = np.triu((shared + 1e-30) * totals.sum() / np.outer(totals, totals), 1)
        first, second = np.unravel_index(ratios.argmax(), ratios.shape)
        if ratios[first, second] < _RESOLUTION:
            break
        for table in (members, shared, shared.T):
            table[first] += table[second]
        members = np.delete(members, second, axis=0)
        shared = np.delete(np.delete(shared, second, axis=0), second, axis=1)
    return members
