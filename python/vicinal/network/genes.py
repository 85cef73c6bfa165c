"""Pairs of genes as users give them, and as the core counts them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from vicinal.arrays import Indices
from vicinal.errors import InputError, checking


@dataclass(frozen=True)
class Genes:
    """All genes of the input, and those among them that take part in the network."""

    names: Sequence[Any]
    usable: Indices

    def pairs(self, edges: Any, what: str) -> Indices:
        """Columns of the input, from pairs of names or of positions, or an adjacency matrix."""
        if sparse.issparse(edges):
            edges = edges.toarray()
        with checking(what):
            table = np.asarray(edges) if hasattr(edges, "shape") else np.array(list(edges), object)
        # With two genes, a symmetric table of numbers means the same either way.
        if table.shape != (len(self.names),) * 2 or isinstance(table.flat[0], str):
            return self.listed(table, what)
        pairs = np.argwhere(table != 0)
        return pairs[pairs[:, 0] != pairs[:, 1]]

    def listed(self, edges: Any, what: str) -> Indices:
        """Columns of the input, from pairs of names or of positions."""
        table = np.asarray(edges, dtype=object)
        if table.size and (table.ndim != 2 or table.shape[1] != 2):
            raise InputError(
                f"{what} must be pairs of genes or an adjacency matrix of {len(self.names)} rows "
                f"and columns, not of shape {table.shape}"
            )
        with checking(what):
            positions = [self._position(gene, what) for gene in table.ravel().tolist()]
        pairs = np.array(positions, dtype=np.int64).reshape(-1, 2)
        if len(loops := pairs[pairs[:, 0] == pairs[:, 1], 0]):
            raise InputError(f"{what} join {self.names[loops[0]]!r} to itself")
        return pairs

    def inner(self, pairs: Indices) -> Indices:
        """Places among the usable genes, and -1 for a gene that was set aside."""
        places = np.full(len(self.names), -1)
        places[self.usable] = np.arange(len(self.usable))
        return np.ascontiguousarray(places[pairs])

    def required(self, edges: Any, what: str) -> Indices:
        """The `inner` places of edges that must all be possible."""
        pairs = self.pairs(edges, what)
        inner = self.inner(pairs)
        if len(aside := pairs[inner < 0]):
            raise InputError(
                f"{what} include {self.names[aside[0]]!r}, which is constant, has too few values "
                "or duplicates another gene"
            )
        return inner

    @cached_property
    def _positions(self) -> dict[Any, int]:
        return {name: position for position, name in enumerate(self.names)}

    def _position(self, gene: Any, what: str) -> int:
        if isinstance(gene, int | np.integer) and 0 <= gene < len(self.names):
            return int(gene)
        if gene not in self._positions:
            raise InputError(f"{what} name {gene!r}, which is not among the genes")
        return self._positions[gene]
