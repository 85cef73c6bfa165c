"""What links two proteins, by name: shared terms, partners in common, and known pairs nearby."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy import sparse

from vicinal.interactions.attributes import Kernel
from vicinal.interactions.graphs import adjacency, neighbourhood
from vicinal.interactions.learning.network import LARGEST_FAMILY, SOURCE
from vicinal.interactions.pairs import pair_keys
from vicinal.interactions.study.data import PreparedStudy

_MOST_NAMED = 10
type _Links = dict[int, tuple[int, str]]
"""For other proteins: the size of the set that links a protein to them, and that link in words."""


def reasons_for(study: PreparedStudy, a: int, b: int) -> pl.DataFrame:
    """``source``, ``reason`` and ``found``, with the most specific of each reason first."""
    names, n_proteins = study.proteins.names, len(study.proteins)
    known = adjacency(study.positives[study.positives != pair_keys(a, b)], n_proteins)
    common = neighbourhood(known, np.ones(n_proteins, dtype=bool))[0]
    found = [(SOURCE, common.name, common.reasons(a, b, names))]
    for source, kernels in study.attributes.kernels.items():
        found += [(source, kernel.name, kernel.reasons(a, b, names)) for kernel in kernels]
        nearby = sorted(own for kernel in kernels for own in _nearby(kernel, known, a, b, names))
        found.append((source, "known_pair_nearby", list(dict.fromkeys(text for _, text in nearby))))
    rows = [(source, reason, text) for source, reason, own in found for text in own[:_MOST_NAMED]]
    return pl.DataFrame(rows, dict.fromkeys(["source", "reason", "found"], pl.String), orient="row")


def _nearby(
    kernel: Kernel, known: sparse.csr_array, a: int, b: int, names: list[str]
) -> Iterator[tuple[int, str]]:
    """The known pairs that arise when the kernel's links replace one protein, or both."""
    from_a, from_b = (_links(kernel, own, names) | {own: (0, "")} for own in (a, b))
    firsts, seconds = list(from_a.keys() - {b}), list(from_b.keys() - {a})
    for row, column in zip(*known[firsts][:, seconds].nonzero(), strict=True):
        first, second = firsts[row], seconds[column]
        links = [from_a[first], from_b[second]]
        how = " and ".join(words for _, words in links if words)
        yield (
            sum(size for size, _ in links),
            f"{names[first]} interacts with {names[second]}, and {how}",
        )


def _links(kernel: Kernel, protein: int, names: list[str]) -> _Links:
    links: _Links = {}
    if (listed := kernel.listed_pairs()) is not None:
        others = (listed + listed.T)[[protein]].indices
        for other in others.tolist():
            links[other] = len(others), f"{names[protein]} is listed with {names[other]}"
    if (sets := kernel.sets()) is not None:
        members, titles = sparse.csr_array(sets[0].T), sets[1]
        families = [(members[[own]].indices, titles[own]) for own in sets[0][[protein]].indices]
        for family, title in sorted(families, key=lambda own: -len(own[0])):
            for other in family.tolist() if len(family) <= LARGEST_FAMILY else ():
                links[other] = len(family), f"{names[protein]} shares {title} with {names[other]}"
    return links
