from collections.abc import Sequence
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from .runtime import Control

def bootstrap_draws(
    control: Control, seed: int, n_rows: int, n_trees: int
) -> NDArray[np.uint8]: ...

@final
class Forest:
    @staticmethod
    def grow(
        control: Control,
        x: NDArray[np.float32],
        targets: NDArray[np.uint32] | NDArray[np.float64],
        weights: NDArray[np.float64] | None,
        *,
        categorical: Sequence[bool],
        n_classes: int,
        n_trees: int,
        max_features: int,
        features_per_tree: int,
        criterion: str,
        max_depth: int | None,
        max_leaves: int | None,
        min_leaf_rows: int,
        seed: int,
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
    def leaf_starts(self) -> NDArray[np.int64]: ...
    @property
    def leaf_weights(self) -> NDArray[np.float32]: ...
    def learn_leaf_values(
        self,
        control: Control,
        x: NDArray[np.float32],
        classes: NDArray[np.uint32],
        weights: NDArray[np.float64] | None,
        targets: Sequence[int],
    ) -> NDArray[np.float32]: ...
    def apply(
        self, control: Control, x: NDArray[np.float32], barred: NDArray[np.uint8] | None = None
    ) -> NDArray[np.int32]: ...
    def leaf_means(
        self,
        control: Control,
        x: NDArray[np.float32],
        values: NDArray[np.float32],
        barred: NDArray[np.uint8] | None = None,
    ) -> NDArray[np.float64]: ...
