"""What annotations say of a network: the terms that linked genes have in common."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from vicinal.annotations import GeneSets
from vicinal.arrays import Indices
from vicinal.expression import Expression
from vicinal.io.atomic import StrPath
from vicinal.workflows.annotating import annotate, widest_telling_term

_LEADING_TERMS = 8
_CHANCE_PAIRS = 50_000


@dataclass(frozen=True)
class Terms:
    """The genes of a matrix against their terms, the smallest term first."""

    sets: GeneSets

    @classmethod
    def read(cls, path: StrPath, ontology: StrPath | None, data: Expression) -> Self:
        sets = annotate(data, path, ontology)
        order = np.argsort(sets.sizes, kind="stable")
        narrow = order[sets.sizes[order] <= widest_telling_term(len(data.genes))]
        return cls(sets.keep_terms(narrow if len(narrow) else order))

    def shared(self, pairs: Indices) -> pl.Series:
        """The name of the smallest term that each pair has in common."""
        common = self._common(pairs)
        rows = np.flatnonzero(np.diff(common.indptr))
        return self._named(len(pairs), rows, common.indices[common.indptr[rows]])

    def shares(self, pairs: Indices) -> dict[str, float]:
        """How many pairs are of annotated genes, and how often they and others share a term."""
        annotated = self.sets.annotated
        pairs = pairs[annotated[pairs].all(axis=1)]
        drawn = np.random.default_rng(0).choice(np.flatnonzero(annotated), (_CHANCE_PAIRS, 2))
        share, chance = (
            np.count_nonzero(np.diff(self._common(own).indptr)) / max(len(own), 1)
            for own in (pairs, drawn[drawn[:, 0] != drawn[:, 1]])
        )
        return {"edges": len(pairs), "share": share, "chance": chance}

    def gene_columns(self, pairs: Indices) -> dict[str, pl.Series]:
        """Each gene's symbol, and its term among the few that account for most edges."""
        common, is_left = self._common(pairs).astype(np.int64), np.ones(len(pairs), dtype=np.int64)
        terms = np.full(len(self.sets.genes), -1)
        for _ in range(_LEADING_TERMS):
            counts = is_left @ common
            if not counts.any():
                break
            best = int(np.argmax(counts / np.sqrt(self.sets.sizes)))
            members = self.sets.members[:, [best]].nonzero()[0]
            terms[members[terms[members] < 0]] = best
            is_left = (terms[pairs] < 0).all(axis=1).astype(np.int64)
        rows = np.flatnonzero(terms >= 0)
        columns = {"term": self._named(len(terms), rows, terms[rows])}
        if any(symbols := self.sets.symbols):
            columns = {"symbol": pl.Series(symbols).replace("", None)} | columns
        return columns

    def _common(self, pairs: Indices) -> sparse.csr_array:
        common = self.sets.members[pairs[:, 0]].multiply(self.sets.members[pairs[:, 1]]).tocsr()
        common.sort_indices()
        return common

    def _named(self, size: int, rows: Indices, terms: Indices) -> pl.Series:
        names = pl.Series(self.sets.term_names, dtype=pl.String).gather(terms)
        return pl.Series([None] * size, dtype=pl.String).scatter(rows, names)
