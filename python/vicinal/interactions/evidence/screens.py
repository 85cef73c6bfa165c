"""Experiments that test pairs: two-hybrid, affinity purification, synthetic lethality."""

from typing import ClassVar, Literal

import numpy as np
from scipy import sparse

from vicinal.annotations.gene_sets import incidence
from vicinal.arrays import Bytes
from vicinal.interactions.attributes import BAIT, PREY, Kernel, Listed, Paths
from vicinal.interactions.evidence.base import Evidence
from vicinal.interactions.graphs import (
    adjacency,
    neighbourhood,
    present,
    upper_triangle,
    weighted,
)
from vicinal.interactions.inputs.pairs import PairInput, PairRows
from vicinal.interactions.inputs.report import Reading
from vicinal.interactions.inputs.tables import TableInput


class Screen(Evidence, PairInput):
    """Rows of bait and prey. A pair is found, tested but not found (0), or untested (missing).

    Attributes
    ----------
    model
        ``spoke`` links a bait to each prey. ``matrix`` also links the preys of one bait.
    baits, preys
        The proteins that were tried in each role, besides those that the rows show in it. Without
        either list, a pair counts as tested when both proteins appear anywhere in the screen.
    """

    kind: ClassVar[str] = "screen"
    model: Literal["spoke", "matrix"] = "spoke"
    baits: TableInput | None = None
    preys: TableInput | None = None

    @property
    def stated_physical(self) -> bool | None:
        is_open = self.physical is None and self.relation
        return self.relation == "physical" if is_open else self.physical

    def measure(self, reading: Reading) -> list[Kernel]:
        files, n = self.read_pairs(reading), len(reading.proteins)
        keys = np.concatenate([np.unique(rows.keys) for rows in files])
        reading.set_aside["repeats"] += sum(len(rows.first) for rows in files) - len(keys)
        roles = self._roles(files, reading)
        kernels: list[Kernel] = [Listed("found", upper_triangle(keys, 1, n), roles)]
        if self.model == "matrix":
            members = sparse.vstack([_purifications(rows, n) for rows in files], format="csr")
            sizes = np.maximum(members.sum(axis=1) - 1, 1)
            steps = [weighted(members.T, 1 / sizes), members]
            kernels.append(Paths("purified_together", steps, present(roles > 0)))
        return kernels + neighbourhood(adjacency(np.unique(keys), n), roles > 0)

    def _roles(self, files: list[PairRows], reading: Reading) -> Bytes:
        roles = np.zeros(len(reading.proteins), dtype=np.uint8)
        for rows in files:
            roles[rows.first] |= BAIT
            roles[rows.second] |= PREY
        for role, listed in ((BAIT, self.baits), (PREY, self.preys)):
            if listed:
                roles[listed.read_members(reading)] |= role
        if not (self.baits or self.preys):
            roles[roles > 0] = BAIT | PREY
        return roles


def _purifications(rows: PairRows, n_proteins: int) -> sparse.csr_array:
    """A row for each bait: itself and its preys."""
    cells = np.c_[np.r_[rows.first, rows.first], np.r_[rows.second, rows.first]]
    return incidence(cells, (n_proteins, n_proteins)).astype(np.float64)
