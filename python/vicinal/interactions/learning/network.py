"""Attributes of a pair that come from the known interactions around it.

These carry labels, so a pair's values are taken from a network that lacks the pair's whole part of
a fold. Leaving out the pair alone would show through the degrees.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from vicinal.arrays import Mask, Matrix
from vicinal.interactions.attributes import Kernel, PairAttributes, Paths, extremes
from vicinal.interactions.graphs import (
    adjacency,
    balanced,
    heaviest,
    neighbourhood,
    weighted,
)
from vicinal.interactions.learning.folds import PairFolds
from vicinal.interactions.pairs import Keys, degrees_of, pair_keys
from vicinal.runtime import side_by_side

SOURCE = "known_network"
NAMES = [
    "shared_partners",
    "paths_of_three",
    "smaller_degree",
    "larger_degree",
    "partners_listed_together",
    "relatives_interact",
    "smaller_listed_with_partner",
    "larger_listed_with_partner",
    "smaller_related_to_partner",
    "larger_related_to_partner",
]
_N_ONE_SIDED = 4
LARGEST_FAMILY = 30
"""Proteins are relatives if they share a set, such as a domain, of at most this many."""
_MOST_LINKS = 32
"""Paths go through no more of a protein's links than this, which bounds their number."""


@dataclass(frozen=True)
class KnownNetwork:
    """The known interactions, and two networks from the evidence that extend them.

    Attributes
    ----------
    listed
        The pairs that any source lists.
    relatives
        The pairs that share small sets, each counting one over its size.
    """

    known: Keys
    folds: PairFolds
    listed: sparse.csr_array
    relatives: sparse.csr_array

    @property
    def columns(self) -> list[tuple[str, str]]:
        return [(SOURCE, name) for name in NAMES]

    @classmethod
    def of(cls, known: Keys, folds: PairFolds, attributes: PairAttributes) -> Self:
        listed = relatives = sparse.csr_array((attributes.n_proteins,) * 2)
        for kernels in attributes.kernels.values():
            for kernel in kernels:
                if (pairs := kernel.listed_pairs()) is not None:
                    listed = listed + (pairs + pairs.T).astype(np.float64)
                if (sets := kernel.sets()) is not None:
                    members = sets[0][:, sets[0].sum(axis=0) <= LARGEST_FAMILY].astype(np.float64)
                    shares = weighted(members, 1 / np.maximum(members.sum(axis=0), 1))
                    relatives = relatives + shares @ members.T
        relatives = sparse.triu(relatives, 1, format="csr")
        return cls(known, folds, _bounded(balanced(listed)), _bounded(relatives + relatives.T))

    def rows(self, keys: Keys, n_jobs: int | None, *, without_fold: int | None = None) -> Matrix:
        """A row for each pair. For training, the network also lacks the fold to be scored."""
        parts, rows = self.folds.part_of(keys), np.empty((len(keys), len(NAMES)), np.float32)
        for part in np.flatnonzero(np.bincount(parts)).tolist():
            own = np.flatnonzero(parts == part)
            rows[own] = self._attributes(part, without_fold).rows(keys[own], n_jobs)
        one, other = rows[:, -_N_ONE_SIDED::2], rows[:, 1 - _N_ONE_SIDED :: 2]
        one[:], other[:] = np.minimum(one, other), np.maximum(one, other)
        return rows

    def nearby(self, n_jobs: int | None) -> Keys:
        """Each protein's closest others, in two or three steps of which the first is known."""
        from_evidence = self.listed + balanced(self.relatives)

        def within(part: int) -> Keys:
            links = balanced(self._links(self._is_visible(part, None)))
            two = heaviest(links @ (links + from_evidence), _MOST_LINKS)
            three = heaviest(heaviest(two, _MOST_LINKS // 2) @ links, _MOST_LINKS)
            a, b = (two + three).nonzero()
            keys = pair_keys(a, b)[a != b]
            return keys[self.folds.part_of(keys) == part]

        parts = range(self.folds.count * self.folds.parts_per_fold)
        return np.unique(np.concatenate(list(side_by_side(within, parts, n_jobs))))

    @staticmethod
    def supports(rows: Matrix) -> Mask:
        """Which of a model's rows have a path of known pairs, or interacting relatives."""
        telling = ["shared_partners", "paths_of_three", "relatives_interact"]
        return (rows[:, [NAMES.index(name) - len(NAMES) for name in telling]] > 0).any(axis=1)

    def _is_visible(self, part: int, without_fold: int | None) -> Mask:
        return (self._parts != part) & (self._parts // self.folds.parts_per_fold != without_fold)

    def _links(self, is_visible: Mask) -> sparse.csr_array:
        return _bounded(adjacency(self.known[is_visible], self.listed.shape[0]))

    def _attributes(self, part: int, without_fold: int | None) -> PairAttributes:
        if without_fold is None and part in self._for_scoring:
            return self._for_scoring[part]
        is_visible, n_proteins = self._is_visible(part, without_fold), self.listed.shape[0]
        links, ones = self._links(is_visible), np.ones(n_proteins)
        damped, listed, relatives = balanced(links), self.listed, self.relatives
        steps = [
            [damped, listed, damped],
            [relatives, links, relatives],
            *([links, listed], [listed, links]),
            *([links, relatives], [relatives, links]),
        ]
        kernels: list[Kernel] = [
            *neighbourhood(links, ones > 0)[:2],
            *extremes("degree", degrees_of(self.known[is_visible], n_proteins)),
            *(Paths(name, own, ones) for name, own in zip(NAMES[4:], steps, strict=True)),
        ]
        attributes = PairAttributes(n_proteins, {SOURCE: kernels})
        if without_fold is None:
            self._for_scoring[part] = attributes
        return attributes

    @cached_property
    def _parts(self) -> Keys:
        return self.folds.part_of(self.known)

    @cached_property
    def _for_scoring(self) -> dict[int, PairAttributes]:
        return {}

    def __reduce__(self) -> tuple[Any, ...]:
        return KnownNetwork, (self.known, self.folds, self.listed, self.relatives)


def _bounded(links: sparse.csr_array) -> sparse.csr_array:
    """The links that are among the heaviest of both their proteins."""
    kept = heaviest(sparse.csr_array(links), _MOST_LINKS)
    kept = kept if kept.nnz == links.nnz else sparse.csr_array(kept.minimum(kept.T))
    return kept.sorted_indices()
