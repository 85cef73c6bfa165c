"""Which genes carry which terms."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from vicinal.annotations.species import foreign_reason, place_in_species
from vicinal.arrays import Indices, Mask
from vicinal.names import Matcher


@dataclass(frozen=True)
class GeneSets:
    """A table of genes against terms.

    Attributes
    ----------
    genes, terms
        Ids of the rows and of the columns.
    members
        Boolean, genes by terms.
    term_names, aspects
        For each term. An aspect is ``process``, ``function``, ``component`` or empty.
    aliases
        For each gene, all that its file calls it, the most trusted first: id, symbol, synonyms.
    rows_read, dropped
        The rows of the file, and how many were set aside for each reason.
    taxa
        For each gene, its species, if the file gives any.
    alternatives
        A term with two genes that fill the same place in it, and so are never there together.
    """

    genes: list[str]
    terms: list[str]
    members: sparse.csr_array
    term_names: list[str]
    aspects: list[str]
    aliases: list[tuple[str, ...]]
    rows_read: int = 0
    dropped: Mapping[str, int] = field(default_factory=dict)
    taxa: Sequence[str] = ()
    alternatives: frozenset[tuple[str, int, int]] = frozenset()

    @classmethod
    def from_pairs(cls, pairs: Iterable[tuple[str, str]]) -> GeneSets:
        """Build from (gene, term) pairs, which may repeat."""
        genes: dict[str, int] = {}
        terms: dict[str, int] = {}
        cells = [
            (genes.setdefault(gene, len(genes)), terms.setdefault(term, len(terms)))
            for gene, term in pairs
        ]
        return cls(
            genes=list(genes),
            terms=list(terms),
            members=incidence(cells, (len(genes), len(terms))),
            term_names=list(terms),
            aspects=[""] * len(terms),
            aliases=[(gene,) for gene in genes],
            rows_read=len(cells),
        )

    @property
    def sizes(self) -> Indices:
        """How many genes carry each term."""
        return np.bincount(self.members.indices, minlength=len(self.terms))

    @property
    def annotated(self) -> Mask:
        """Whether each gene carries any term."""
        return np.diff(self.members.indptr) > 0

    @property
    def symbols(self) -> list[str]:
        """Each gene's symbol, if its file gave one; otherwise empty."""
        return [names[1] if len(names) > 1 else "" for names in self.aliases]

    def keep_terms(self, wanted: ArrayLike) -> GeneSets:
        """The same genes, with the terms that a Boolean mask or a list of positions picks."""
        kept = np.arange(len(self.terms))[np.asarray(wanted)] if np.size(wanted) else np.arange(0)
        return replace(
            self,
            terms=[self.terms[i] for i in kept],
            members=self.members[:, kept],
            term_names=[self.term_names[i] for i in kept],
            aspects=[self.aspects[i] for i in kept],
        )

    def of_aspect(self, aspect: str) -> GeneSets:
        """Only the terms of ``process``, ``function`` or ``component``."""
        return self.keep_terms([own == aspect for own in self.aspects])

    def regroup(self, links: ArrayLike, genes: Sequence[str]) -> GeneSets:
        """Move to other rows. Each link is (position in ``genes``, position in ``self.genes``).

        A row with several links gets the union of their terms; one with none gets no terms.
        """
        members = incidence(links, (len(genes), len(self.genes))) @ self.members
        members.sort_indices()
        aliases: list[tuple[str, ...]] = [(gene,) for gene in genes]
        return replace(
            self,
            genes=list(genes),
            members=members,
            aliases=aliases,
            taxa=(),
            alternatives=frozenset(),
        )

    def within_species(self, matcher: Matcher, stated: Sequence[int] = ()) -> GeneSets:
        """Only the genes of the ``stated`` species, or of the one that fits ``matcher`` best."""
        if not any(self.taxa) or (len(set(self.taxa)) == 1 and not stated):
            return self
        by_name = np.array([matcher.find(";".join(names[1:])) for names in self.aliases])
        _, is_native = place_in_species(
            matcher, self.genes, by_name, self.taxa, stated, names=self.symbols
        )
        reason = foreign_reason(list(compress(self.taxa, ~is_native)), stated)
        return replace(
            self.noting(reason, self.members[~is_native].nnz),
            genes=list(compress(self.genes, is_native)),
            members=self.members[is_native],
            aliases=list(compress(self.aliases, is_native)),
            taxa=list(compress(self.taxa, is_native)),
        )

    def noting(self, reason: str, count: int) -> GeneSets:
        """The same sets, with ``count`` more rows set aside."""
        return replace(self, dropped=dict(Counter(self.dropped) + Counter({reason: count})))

    def are_alternatives(self, terms: Indices, first: np.ndarray, second: np.ndarray) -> Mask:
        """Whether two genes fill the same place in a term. All three are given by position."""
        places = {term: place for place, term in enumerate(self.terms)}
        listed = [(places[term], a, b) for term, a, b in self.alternatives if term in places]
        shape = (len(self.terms), len(self.genes), len(self.genes))
        codes = np.ravel_multi_index(np.array(listed, dtype=np.intp).reshape(-1, 3).T, shape)
        return np.isin(np.ravel_multi_index((terms, first, second), shape), codes)

    def align(self, genes: Sequence[str]) -> GeneSets:
        """One row for each of ``genes``, which may repeat. Terms without a gene are dropped.

        A gene that no row names by id or symbol takes the one row, if any, that has it as an alias.
        """
        distinct, rows = list(dict.fromkeys(genes)), defaultdict(list)
        places = Matcher.of(distinct).place_records(self.aliases, by_synonym=False)
        for row, place in enumerate(places):
            if place >= 0:
                rows[distinct[place]].append(row)
        by_alias = Matcher([], {})
        for rank in (slice(0, 2), slice(2, 3), slice(3, None)):  # the first synonym is systematic
            by_alias.learn((a, row) for row, own in enumerate(self.aliases) for a in own[rank] if a)
        found = (rows.get(gene) or [by_alias.find(gene)] for gene in genes)
        links = [(place, row) for place, own in enumerate(found) for row in own if row >= 0]
        aligned = self.regroup(links, genes)
        for place, row in links:
            aligned.aliases[place] = (genes[place], *self.aliases[row][1:])
        return aligned.keep_terms(aligned.sizes > 0)


def incidence(cells: ArrayLike, shape: tuple[int, int]) -> sparse.csr_array:
    """A Boolean matrix that is true at each (row, column) of ``cells``."""
    rows, columns = np.asarray(cells, dtype=np.intp).reshape(-1, 2).T
    return sparse.csr_array((np.ones(len(rows), dtype=bool), (rows, columns)), shape=shape)
