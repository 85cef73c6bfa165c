"""Complexes as known interactions: the pairs within them, and communities to hold out."""

import numpy as np
from scipy import sparse

from vicinal.arrays import Indices
from vicinal.interactions.graphs import adjacency
from vicinal.interactions.inputs.report import Reading
from vicinal.interactions.pairs import Keys, pair_ends, pair_keys
from vicinal.interactions.study.data import KnownComplexes
from vicinal.interactions.study.file import ComplexInput, check_known_count
from vicinal.runtime import require_memory

_WHOLE, _FULL = 0.7, 0.25
"""As shares of a fold's pairs: the largest complex that stays whole, and a full community."""


def read_complexes(
    source: ComplexInput, reading: Reading
) -> tuple[Keys, sparse.csr_array, sparse.csr_array, KnownComplexes]:
    """The distinct pairs; proteins by the complexes that were kept, and by the larger; and all."""
    sets, _ = source.read_sets(reading)
    fits = reading.keep(sets.sizes <= (source.max_size or np.inf), "complexes too large")
    kept = sets.keep_terms(fits)
    check_known_count(int(np.sum(kept.sizes * (kept.sizes - 1) // 2)), source)
    keys, complexes = _pairs_within(sparse.csr_array(kept.members.T))
    keys = keys[~kept.are_alternatives(complexes, *pair_ends(keys))]
    known = KnownComplexes(sparse.csr_array(sets.members.T), sets.term_names)
    return np.unique(keys), kept.members, sets.keep_terms(~fits).members, known


def cut_into_communities(
    members: sparse.csr_array, keys: Keys, n_folds: int
) -> tuple[Indices, Indices]:
    """The community of each protein, or -1, and of each of the pairs ``keys``.

    From the largest complex down, each adds its unplaced proteins to the community that has two or
    more of its members, or else founds one. A full community takes no more, so that folds made
    of whole communities are level however much the complexes overlap. A pair goes with the one
    of its proteins that was placed later.
    """
    n_proteins, complexes = members.shape[0], sparse.csr_array(members.T)
    links, per_fold = adjacency(np.unique(keys), n_proteins), len(keys) / n_folds
    communities, turns = np.full((2, n_proteins), -1)
    loads: list[int] = []
    for turn, row in enumerate(np.argsort(-np.diff(complexes.indptr), kind="stable")):
        own = _row(complexes, row)
        placed, counts = np.unique(communities[own][communities[own] >= 0], return_counts=True)
        home = int(placed[counts.argmax()]) if counts.max(initial=0) >= 2 else None
        stays_whole = home is None and len(own) * (len(own) - 1) / 2 <= _WHOLE * per_fold
        for protein in own[communities[own] < 0]:
            load = int((communities[_row(links, protein)] >= 0).sum())
            if home is None or (loads[home] + load > _FULL * per_fold and not stays_whole):
                home = len(loads)
                loads.append(0)
            communities[protein], turns[protein] = home, turn * n_proteins + protein
            loads[home] += load
    a, b = pair_ends(keys)
    return communities, communities[np.where(turns[a] > turns[b], a, b)]


def _row(matrix: sparse.csr_array, row: int) -> Indices:
    return np.sort(matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]])


def _pairs_within(members: sparse.csr_array) -> tuple[Keys, Indices]:
    """Every pair within a complex (row), and that complex."""
    complexes = np.repeat(np.arange(members.shape[0]), np.diff(members.indptr))
    n_later = members.indptr[complexes + 1] - np.arange(len(complexes)) - 1
    require_memory(80 * int(n_later.sum()), "pairing the complexes' members", "drop the largest")
    own = np.repeat(np.arange(len(complexes)), n_later)
    later = own + 1 + np.arange(len(own)) - np.repeat(np.cumsum(n_later) - n_later, n_later)
    return pair_keys(members.indices[own], members.indices[later]), complexes[own]
