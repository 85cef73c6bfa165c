from typing import final

import numpy as np
from numpy.typing import NDArray

from .runtime import Control

type _Floats = NDArray[np.float32]
type _Found = tuple[NDArray[np.uint32], _Floats]

__all__ = [
    "Energy",
    "descend_sparse",
    "distances",
    "least_in_rows",
    "look_up_quantiles",
    "nearest",
    "nearest_in_cells",
    "place",
    "row_ranks",
]

@final
class Energy:
    def __new__(
        cls,
        control: Control,
        targets: _Floats,
        weights: _Floats | None,
        *,
        relative: bool,
        seed: int,
    ) -> Energy: ...
    def evaluate(
        self, control: Control, at: _Floats, softening: float
    ) -> tuple[float, _Floats]: ...
    def descend(
        self, control: Control, start: _Floats, schedule: _Floats, *, rounds: int
    ) -> _Floats: ...
    def minimize(
        self, control: Control, start: _Floats, softening: float, *, passes: int, tolerance: float
    ) -> tuple[float, _Floats]: ...
    def sample(
        self,
        control: Control,
        start: _Floats,
        softening: float,
        temperatures: NDArray[np.float64],
        *,
        leaps: int,
        draws: int,
        spacing: int,
        seed: int,
    ) -> tuple[_Floats, _Floats, float]: ...

def distances(control: Control, rows: _Floats, columns: _Floats | None = None) -> _Floats: ...
def row_ranks(control: Control, distances: _Floats, *, skip_diagonal: bool) -> _Floats: ...
def look_up_quantiles(
    control: Control, distances: _Floats, pool: _Floats, pooling: float, table: NDArray[np.uint8]
) -> NDArray[np.uint8]: ...
def nearest(
    control: Control, points: _Floats, k: int, queries: _Floats | None = None
) -> _Found: ...
def nearest_in_cells(
    control: Control, points: _Floats, k: int, *, n_cells: int, probes: int, seed: int
) -> _Found: ...
def least_in_rows(
    control: Control, distances: _Floats, k: int, *, skip_diagonal: bool
) -> _Found: ...
def descend_sparse(
    control: Control,
    start: _Floats,
    schedule: _Floats,
    near: tuple[NDArray[np.int64], NDArray[np.uint32], _Floats, float],
    far: tuple[NDArray[np.uint32], NDArray[np.uint8], float, float],
) -> _Floats: ...
def place(
    control: Control,
    embedding: _Floats,
    anchors: NDArray[np.uint32] | None,
    targets: _Floats,
    weights: _Floats | None,
    *,
    relative: bool,
    softening: float,
    starts: int,
) -> _Floats: ...
