"""Complexes as known interactions: the pairs within them, and which of them overlap."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from vicinal.annotations.gene_sets import incidence
from vicinal.arrays import Indices
from vicinal.interactions.inputs.report import Reading
from vicinal.interactions.pairs import Keys, pair_ends, pair_keys
from vicinal.interactions.study.file import ComplexInput, check_known_count
from vicinal.runtime import require_memory


def read_complexes(source: ComplexInput, reading: Reading) -> tuple[Keys, Indices]:
    """The distinct pairs, and for each the `overlap_groups` number of its complexes."""
    sets, _ = source.read_sets(reading)
    sets = sets.keep_terms(
        reading.keep(sets.sizes <= (source.max_size or np.inf), "complexes too large")
    )
    members = sparse.csr_array(sets.members.T, dtype=np.int64)
    check_known_count(int(np.sum(sets.sizes * (sets.sizes - 1) // 2)), source)
    keys, complexes = _pairs_within(members)
    together = ~sets.are_alternatives(complexes, *pair_ends(keys))
    keys, complexes = keys[together], complexes[together]
    positives, first = np.unique(keys, return_index=True)
    return positives, overlap_groups(members)[complexes[first]].astype(np.int64)


def overlap_groups(members: sparse.sparray) -> NDArray[np.int32]:
    """A number for each complex (row), the same for those that share a pair of proteins."""
    from scipy.sparse.csgraph import connected_components

    keys, complexes = _pairs_within(sparse.csr_array(members))
    _, first, places = np.unique(keys, return_index=True, return_inverse=True)
    shared = incidence(np.c_[complexes, complexes[first][places]], (members.shape[0],) * 2)
    return connected_components(shared, directed=False)[1]


def _pairs_within(members: sparse.csr_array) -> tuple[Keys, Indices]:
    """Every pair within a complex (row), and that complex."""
    complexes = np.repeat(np.arange(members.shape[0]), np.diff(members.indptr))
    n_later = members.indptr[complexes + 1] - np.arange(len(complexes)) - 1
    require_memory(80 * int(n_later.sum()), "pairing the complexes' members", "drop the largest")
    own = np.repeat(np.arange(len(complexes)), n_later)
    later = own + 1 + np.arange(len(own)) - np.repeat(np.cumsum(n_later) - n_later, n_later)
    return pair_keys(members.indices[own], members.indices[later]), complexes[own]
