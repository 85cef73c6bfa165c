from typing import final

from vicinal.arrays import Bytes, Codes, Floats, Indices, Singles

from .runtime import Control

type _Found = tuple[Codes, Singles]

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
        temperatures: Floats,
        *,
        leaps: int,
        draws: int,
        spacing: int,
        seed: int,
    ) -> tuple[Singles, Singles, float]: ...

def distances(control: Control, rows: Singles, columns: Singles | None = None) -> Singles: ...
def paired_distances(
    control: Control, rows: Singles, columns: Singles, first: Codes, second: Codes
) -> Singles: ...
def row_ranks(control: Control, distances: Singles, *, skip_diagonal: bool) -> Singles: ...
def look_up_quantiles(
    control: Control, distances: Singles, pool: Singles, pooling: float, table: Bytes
) -> Bytes: ...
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
    near: tuple[Indices, Codes, Singles, float],
    far: tuple[Codes, Bytes, float, float],
) -> Singles: ...
def place(
    control: Control,
    embedding: Singles,
    anchors: Codes | None,
    targets: Singles,
    weights: Singles | None,
    *,
    relative: bool,
    softening: float,
    starts: int,
) -> Singles: ...
