"""A run's complexes beside a reference."""

import polars as pl
from scipy import sparse

from vicinal.arrays import Mask
from vicinal.interactions.graphs import adjacency
from vicinal.interactions.study.data import PreparedStudy
from vicinal.stats.matching import agreement, as_reference, has_match, shared_members

ALL, UNTRAINED, HELD_OUT = "all", "not trained on", "held out"


def against_reference(
    found: sparse.csr_array, reference: sparse.csr_array, study: PreparedStudy
) -> pl.DataFrame:
    """A row for all complexes, and one for those in which the study knew no pair, if any."""
    reference = as_reference(reference)
    rows = [{"complexes": ALL, **vars(agreement(found, reference))}]
    if (untrained := reference[~_has_known_pair(reference, study)]).shape[0]:
        is_trained = _has_known_pair(found, study) | has_match(found, reference)
        own = found[~is_trained | has_match(found, untrained)]
        rows.append({"complexes": UNTRAINED, **vars(agreement(own, untrained))})
    return pl.DataFrame(rows)


def against_held_out(found: sparse.csr_array, known: sparse.csr_array) -> pl.DataFrame:
    """Against the study's own complexes, whose pairs were scored by forests that never saw them."""
    return pl.DataFrame([{"complexes": HELD_OUT, **vars(agreement(found, as_reference(known)))}])


def _has_known_pair(complexes: sparse.csr_array, study: PreparedStudy) -> Mask:
    if study.known_complexes is not None:
        return (shared_members(complexes, study.known_complexes.members) > 1).sum(axis=1) > 0
    known = adjacency(study.positives, len(study.proteins))
    return ((complexes @ known) * complexes).sum(axis=1) > 0
