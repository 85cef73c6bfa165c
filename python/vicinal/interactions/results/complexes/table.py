"""Complexes as a table, each beside what was known of it."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from vicinal.arrays import Indices, Mask
from vicinal.interactions.graphs import adjacency
from vicinal.interactions.results.complexes.finding import Complexes
from vicinal.interactions.study.data import KnownComplexes, PreparedStudy
from vicinal.stats.matching import MATCH, overlaps, shared_members

STATUSES = KNOWN, EXTENDED, NEW = "known", "known with new members", "new"
_SCHEMA = {
    "complex": pl.String,
    "protein": pl.String,
    "name": pl.String,
    "confidence": pl.Float64,
    "complex_confidence": pl.Float64,
    "size": pl.Int64,
    "status": pl.String,
    "new_member": pl.Boolean,
    "known_as": pl.String,
}


def complex_table(found: Complexes, study: PreparedStudy) -> pl.DataFrame:
    """A row for each member of each complex; docs/complexes.md describes the columns."""
    proteins, known, rows = study.proteins, study.known_complexes, []
    known_pairs = adjacency(study.positives, len(proteins)) if known is None else None
    closest = _closest(found.members, known) if known else None
    cells = found.confidences
    for place, (start, stop) in enumerate(pairwise(cells.indptr)):
        members, confidences = cells.indices[start:stop], cells.data[start:stop].round(3)
        is_old, known_as = np.zeros(len(members), dtype=bool), None
        if known_pairs is not None:
            is_old = _joined_by(known_pairs, members)
        elif known and closest is not None and (own := closest[place]) >= 0:
            is_old, known_as = np.isin(members, known.members[[own]].indices), known.names[own]
        status = KNOWN if is_old.all() else EXTENDED if is_old.any() else NEW
        whole = (round(float(cells.data[start:stop].mean()), 3), len(members), status)
        for at in np.lexsort((members, -confidences)):
            member = proteins.ids[members[at]], proteins.names[members[at]], float(confidences[at])
            rows.append((f"C{place + 1}", *member, *whole, not is_old[at], known_as))
    return pl.DataFrame(rows, _SCHEMA, orient="row")


def count_by_status(table: pl.DataFrame) -> dict[str, int]:
    """The number of complexes with each status."""
    return {status: table.filter(status=status)["complex"].n_unique() for status in STATUSES}


def describe_counts(counts: Mapping[str, int]) -> str:
    """`count_by_status` in a sentence."""
    if not (total := sum(counts.values())):
        return "No complex was found."
    each = ", ".join(f"{count:,} {status}" for status, count in counts.items() if count)
    found = f"The best pairs form {total:,} complex{'es' if total > 1 else ''}"
    return f"{found}." if counts[NEW] == total else f"{found}: {each}."


def _closest(found: sparse.csr_array, known: KnownComplexes) -> Indices:
    """The known complex that overlaps each most, or -1. One that holds all of it comes first."""
    shared = shared_members(found, known.members).tocoo()
    closest = np.full(found.shape[0], -1)
    if shared.nnz:
        overlap = overlaps(found, known.members)[shared.row, shared.col]
        held = shared.data / found.sum(axis=1)[shared.row]
        order = np.lexsort((shared.col, -overlap, held < 1))
        order = order[((shared.data > 1) & ((overlap >= MATCH) | (held >= 0.5)))[order]]
        rows, firsts = np.unique(shared.row[order], return_index=True)
        closest[rows] = shared.col[order[firsts]]
    return closest


def _joined_by(known_pairs: sparse.csr_array, members: Indices) -> Mask:
    """The largest part that known pairs connect, if it is half of the members or more."""
    _, parts = connected_components(known_pairs[members][:, members], directed=False)
    is_joined = parts == np.bincount(parts).argmax()
    return is_joined & (is_joined.mean() >= 0.5)
