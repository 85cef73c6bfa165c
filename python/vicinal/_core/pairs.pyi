from collections.abc import Sequence
from typing import final

import numpy as np
from numpy.typing import NDArray

from vicinal.arrays import Singles

from .runtime import Control

type _Places = NDArray[np.uint32]
type _Csr = tuple[NDArray[np.int64], _Places, Singles, int]

@final
class AttributeTable:
    def __new__(cls, n_proteins: int) -> AttributeTable: ...
    def add_listed(self, entries: _Csr, roles: NDArray[np.uint8]) -> None: ...
    def add_paths(self, steps: Sequence[_Csr], combine: str, scales: Singles) -> None: ...
    def add_property(self, values: Singles, reduction: str) -> None: ...
    def add_correlation(
        self, values: Singles, min_overlap: int, knots: tuple[_Places, Singles] | None
    ) -> None: ...
    def fill(self, control: Control, first: _Places, second: _Places, out: Singles) -> None: ...

def correlations(
    control: Control, rows: Singles, columns: Singles, min_overlap: int, out: Singles
) -> None: ...
def paired_correlations(
    control: Control,
    rows: Singles,
    columns: Singles,
    min_overlap: int,
    first: _Places,
    second: _Places,
) -> Singles: ...
def correlations_at_ranks(
    control: Control, values: Singles, min_overlap: int, ranks: _Places
) -> Singles: ...
def best_partners(
    first: _Places, second: _Places, scores: NDArray[np.float64], n_proteins: int, k: int
) -> NDArray[np.bool_]: ...
