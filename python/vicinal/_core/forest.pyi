from collections.abc import Sequence
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from vicinal.arrays import Bytes, Codes, Floats, Indices, Singles
from vicinal.forest.trees import Growth

from .runtime import Control

def bootstrap_draws(control: Control, seed: int, n_rows: int, n_trees: int) -> Bytes: ...

@final
class Forest:
    @staticmethod
    def grow(
        control: Control,
        x: Singles,
        categorical: Sequence[bool],
        targets: tuple[Codes, int, Floats | None] | tuple[Floats, Floats | None],
        growth: Growth,
        seed: int,
        groups: Codes | None = None,
    ) -> Forest: ...
    @staticmethod
    def from_arrays(arrays: dict[str, NDArray[Any]]) -> Forest: ...
    def to_arrays(self) -> dict[str, NDArray[Any]]: ...
    @property
    def n_trees(self) -> int: ...
    @property
    def n_features(self) -> int: ...
    @property
    def n_classes(self) -> int: ...
    @property
    def leaf_starts(self) -> Indices: ...
    @property
    def n_kinds(self) -> int:
        """Leaves of one kind have the same weights. With two classes, each leaf is its own."""
    @property
    def leaf_weights(self) -> Singles:
        """A row for each kind of leaf. `leaf_means` takes values by kind, or by leaf."""
    def learn_leaf_values(
        self,
        control: Control,
        x: Singles,
        classes: Codes,
        weights: Floats | None,
        targets: Sequence[int],
    ) -> Singles: ...
    def apply(self, control: Control, x: Singles) -> NDArray[np.int32]: ...
    def leaf_means(
        self, control: Control, x: Singles, values: Singles, barred: Bytes | None = None
    ) -> Floats: ...
