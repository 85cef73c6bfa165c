from collections.abc import Sequence
from typing import final

import numpy as np
from numpy.typing import NDArray

from .forest import Forest
from .runtime import Control

@final
class LeafIndex:
    def __new__(
        cls,
        control: Control,
        forest: Forest,
        x: NDArray[np.float32],
        classes: NDArray[np.uint32],
        weights: NDArray[np.float64] | None = None,
        barred: NDArray[np.uint8] | None = None,
    ) -> LeafIndex: ...
    @property
    def n_rows(self) -> int: ...
    def class_sums(
        self,
        control: Control,
        x: NDArray[np.float32],
        ks: Sequence[int],
        barred: NDArray[np.uint8] | None = None,
        own: NDArray[np.uint32] | None = None,
    ) -> NDArray[np.float64]: ...
    def dense(
        self,
        control: Control,
        x: NDArray[np.float32],
        *,
        barred: NDArray[np.uint8] | None = None,
        kind: str = "plain",
        draws: NDArray[np.uint8] | None = None,
        weights: NDArray[np.float64] | None = None,
    ) -> NDArray[np.float64]: ...
    def sparse(
        self,
        control: Control,
        x: NDArray[np.float32],
        at_least: float,
        highest: int,
        *,
        own: NDArray[np.uint32] | None = None,
        barred: NDArray[np.uint8] | None = None,
        kind: str = "plain",
        draws: NDArray[np.uint8] | None = None,
        weights: NDArray[np.float64] | None = None,
    ) -> tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.int64]]: ...

@final
class Donors:
    def __new__(
        cls,
        control: Control,
        forest: Forest,
        filled: NDArray[np.float32],
        observed: NDArray[np.float32],
    ) -> Donors: ...
    def settle(
        self,
        control: Control,
        start: NDArray[np.float32],
        observed: NDArray[np.float32],
        max_rounds: int,
        barred: NDArray[np.uint8] | None = None,
    ) -> NDArray[np.float32]: ...
