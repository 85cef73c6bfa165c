from collections.abc import Sequence
from typing import final

import numpy as np
from numpy.typing import NDArray

from .runtime import Control

type _Indices = NDArray[np.uint32]
type _Floats = NDArray[np.float32]
type _Csr = tuple[NDArray[np.int64], _Indices, _Floats, int]

@final
class AttributeTable:
    def __new__(cls, n_proteins: int) -> AttributeTable: ...
    def add_listed(self, entries: _Csr, roles: NDArray[np.uint8]) -> None: ...
    def add_paths(self, steps: Sequence[_Csr], combine: str, scales: _Floats) -> None: ...
    def add_property(self, values: _Floats, reduction: str) -> None: ...
    def add_correlation(
        self, values: _Floats, min_overlap: int, knots: tuple[_Indices, _Floats] | None
    ) -> None: ...
    def fill(self, control: Control, first: _Indices, second: _Indices, out: _Floats) -> None: ...

def correlations(
    control: Control, rows: _Floats, columns: _Floats, min_overlap: int, out: _Floats
) -> None: ...
def paired_correlations(
    control: Control,
    rows: _Floats,
    columns: _Floats,
    min_overlap: int,
    first: _Indices,
    second: _Indices,
) -> _Floats: ...
def correlations_at_ranks(
    control: Control, values: _Floats, min_overlap: int, ranks: _Indices
) -> _Floats: ...
def best_partners(
    first: _Indices, second: _Indices, scores: NDArray[np.float64], n_proteins: int, k: int
) -> NDArray[np.bool_]: ...
