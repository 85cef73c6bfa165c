from collections.abc import Sequence
from typing import final

from vicinal.arrays import Bytes, Codes, Floats, Indices, Singles
from vicinal.forest.similarity import Measure

from .forest import Forest
from .runtime import Control

@final
class LeafIndex:
    def __new__(
        cls,
        control: Control,
        forest: Forest,
        x: Singles,
        classes: Codes,
        weights: Floats | None = None,
        barred: Bytes | None = None,
    ) -> LeafIndex: ...
    @property
    def n_rows(self) -> int: ...
    def class_sums(
        self,
        control: Control,
        x: Singles,
        ks: Sequence[int],
        barred: Bytes | None = None,
        own: Codes | None = None,
    ) -> Floats: ...
    def dense(
        self, control: Control, x: Singles, *, barred: Bytes | None = None, measure: Measure = None
    ) -> Floats: ...
    def sparse(
        self,
        control: Control,
        x: Singles,
        at_least: float,
        highest: int,
        *,
        own: Codes | None = None,
        barred: Bytes | None = None,
        measure: Measure = None,
    ) -> tuple[Floats, Indices, Indices]: ...

@final
class Donors:
    def __new__(
        cls, control: Control, forest: Forest, filled: Singles, observed: Singles
    ) -> Donors: ...
    def settle(
        self,
        control: Control,
        start: Singles,
        observed: Singles,
        max_rounds: int,
        barred: Bytes | None = None,
    ) -> Singles: ...
