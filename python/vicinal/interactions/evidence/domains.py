"""Protein domains, and the pairs of domains that are known to bind."""

from collections import defaultdict
from itertools import product
from typing import ClassVar

import numpy as np
from scipy import sparse

from vicinal.annotations.gene_sets import incidence
from vicinal.errors import InputError
from vicinal.interactions.attributes import Kernel, Paths
from vicinal.interactions.evidence.base import Evidence
from vicinal.interactions.graphs import present, weighted
from vicinal.interactions.inputs.report import Reading
from vicinal.interactions.inputs.sets import SetInput
from vicinal.interactions.inputs.tables import TableInput, labels_in


class Domains(Evidence, SetInput):
    """Rows of a protein and one of its domains.

    Attributes
    ----------
    pairs
        Rows of two domains that bind each other.
    """

    kind: ClassVar[str] = "domains"
    pairs: TableInput

    def measure(self, reading: Reading) -> list[Kernel]:
        sets, is_covered = self.read_sets(reading)
        members = sets.members.astype(np.float64)
        binding, scales = self._binding(sets.terms), present(is_covered)
        # A pair of common domains would link thousands of protein pairs, and few of them bind.
        rarity = weighted(members, 1 / np.maximum(sets.sizes, 1))
        return [
            Paths(
                "binding_pairs",
                [members, binding, sparse.csr_array(members.T)],
                scales,
                through=sets.term_names,
            ),
            Paths("rarest_pair", [rarity, binding, sparse.csr_array(rarity.T)], scales, "max"),
        ]

    def _binding(self, domains: list[str]) -> sparse.csr_array:
        places = defaultdict(list)
        for place, domain in enumerate(domains):
            places[_family(domain)].append(place)
        cells: list[tuple[int, int]] = []
        for origin in self.pairs.origins():
            for table in self.pairs.batches(origin, None):
                ends = (labels_in(own, self.pairs.missing) for own in self.pairs.cells(table, 2))
                for first, second in zip(*ends, strict=True):
                    a, b = places[_family(first or "")], places[_family(second or "")]
                    cells += [*product(a, b), *product(b, a)]
        if domains and not cells:
            cause = f"no row pairs two of the proteins' domains, which look like {domains[0]!r}"
            raise InputError(cause, self.pairs.origins()[0])
        return incidence(cells, (len(domains), len(domains))).astype(np.float64)


def _family(domain: str) -> str:
    """``PF00069.25`` is a version of ``PF00069``."""
    domain = domain.upper()
    return domain.partition(".")[0] if domain.startswith("PF") else domain
