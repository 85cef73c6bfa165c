"""The grown forests of a run. Only Eq. 3 imports `vicinal.forest`, which is slow to load."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from vicinal._core import forest as core
from vicinal.arrays import Floats, Matrix
from vicinal.interactions.folds import PairFolds
from vicinal.interactions.pairs import Keys
from vicinal.runtime import control

if TYPE_CHECKING:
    from vicinal.forest.training import TrainingRows
    from vicinal.forest.trees import Forest


@dataclass(frozen=True)
class FoldForest:
    """Trees and their scoring rule, as plain arrays that can be stored or sent.

    Attributes
    ----------
    leaf_values
        The score is their mean over the trees. Eq. 3 has ``k`` and the neighbours instead.
    """

    tree_arrays: dict[str, NDArray[Any]]
    leaf_values: Matrix | None = None
    k: int = 0
    neighbor_rows: Matrix | None = None
    neighbor_labels: NDArray[np.uint32] | None = None
    neighbor_weights: Floats | None = None

    @cached_property
    def trees(self) -> core.Forest:
        """The trees, as `vicinal.forest.importance` takes them."""
        return core.Forest.from_arrays(self.tree_arrays)

    def apply(self, rows: Matrix, n_jobs: int | None = -1) -> NDArray[np.int32]:
        """Each row's leaf in each tree. Eq. 2 is the share that two rows have in common."""
        return self.trees.apply(control(n_jobs), rows)

    def score(self, rows: Matrix, n_jobs: int | None = -1) -> Floats:
        """The score of each row of attributes."""
        if self.leaf_values is None:
            from vicinal.forest.scoring import NeighborRule

            return NeighborRule(self.k).score(self._with_neighbors, rows, n_jobs)[:, 0]
        return self.trees.leaf_means(control(n_jobs), rows, self.leaf_values)[:, 0]

    @cached_property
    def _with_neighbors(self) -> Forest:
        from vicinal.forest.trees import Forest

        if self.neighbor_rows is None or self.neighbor_labels is None:
            raise ValueError("Eq. 3 needs the training rows")
        everyone = np.ones(len(self.neighbor_labels), dtype=bool)
        rows = training_rows(self.neighbor_rows, self.neighbor_labels, self.neighbor_weights)
        return Forest(self.trees, rows, everyone, everyone, 0)

    def __reduce__(self) -> tuple[Any, ...]:
        return FoldForest, tuple(getattr(self, field.name) for field in fields(self))


@dataclass(frozen=True)
class FoldScorer:
    """Sends each pair to the forest of its fold."""

    folds: PairFolds
    forests: Sequence[FoldForest | None]

    def __call__(self, keys: Keys, rows: Matrix, n_jobs: int | None = -1) -> Floats:
        """The score of each pair, given its row of attributes; -inf if its fold has no forest."""
        folds, scores = self.folds.of(keys), np.full(len(keys), -np.inf)
        for fold, forest in enumerate(self.forests):
            if forest and len(places := np.flatnonzero(folds == fold)):
                scores[places] = forest.score(rows.take(places, axis=0), n_jobs)
        return scores


def training_rows(x: Matrix, labels: NDArray[Any], weights: Floats | None = None) -> TrainingRows:
    """Rows of attributes as the forest takes them: all numbers, in two classes."""
    from vicinal.forest.training import TrainingRows

    return TrainingRows(x, [False] * x.shape[1], labels.astype(np.uint32), 2, weights)
