from typing import final

import numpy as np
from numpy.typing import NDArray

from vicinal.arrays import Singles

from .runtime import Control

type _Found = tuple[NDArray[np.uint32], Singles]

__all__ = [
    "Energy",
    "descend_sparse",
    "distances",
    "least_in_rows",
    "look_up_quantiles",
    "nearest",
    "nearest_in_cells",
    "paired_distances",
    "place",
    "row_ranks",
]

@final
class Energy:
    def __new__(
        cls,
        control: Control,
        targets: Singles,
        weights: Singles | None,
        *,
        relative: bool,
        seed: int,
    ) -> Energy: ...
    def evaluate(
        self, control: Control, at: Singles, softening: float
    ) -> tuple[float, Singles]: ...
    def descend(
        self, control: Control, start: Singles, schedule: Singles, *, rounds: int
    ) -> Singles: ...
    def minimize(
        self, control: Control, start: Singles, softening: float, *, passes: int, tolerance: float
    ) -> tuple[float, Singles]: ...
    def sample(
        self,
        control: Control,
        start: Singles,
        softening: float,
        temperatures: NDArray[np.float64],
        *,
        leaps: int,
        draws: int,
        spacing: int,
        seed: int,
    ) -> tuple[Singles, Singles, float]: ...

def distances(control: Control, rows: Singles, columns: Singles | None = None) -> Singles: ...
def paired_distances(
    control: Control,
    rows: Singles,
    columns: Singles,
    first: NDArray[np.uint32],
    second: NDArray[np.uint32],
) -> Singles: ...
def row_ranks(control: Control, distances: Singles, *, skip_diagonal: bool) -> Singles: ...
def look_up_quantiles(
    control: Control, distances: Singles, pool: Singles, pooling: float, table: NDArray[np.uint8]
) -> NDArray[np.uint8]: ...
def nearest(
    control: Control, points: Singles, k: int, queries: Singles | None = None
) -> _Found: ...
def nearest_in_cells(
    control: Control, points: Singles, k: int, *, n_cells: int, probes: int, seed: int
) -> _Found: ...
def least_in_rows(
    control: Control, distances: Singles, k: int, *, skip_diagonal: bool
) -> _Found: ...
def descend_sparse(
    control: Control,
    start: Singles,
    schedule: Singles,
    near: tuple[NDArray[np.int64], NDArray[np.uint32], Singles, float],
    far: tuple[NDArray[np.uint32], NDArray[np.uint8], float, float],
) -> Singles: ...
def place(
    control: Control,
    embedding: Singles,
    anchors: NDArray[np.uint32] | None,
    targets: Singles,
    weights: Singles | None,
    *,
    relative: bool,
    softening: float,
    starts: int,
) -> Singles: ...
