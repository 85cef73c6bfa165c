"""The paper's handling of missing values (section 3.1), and a form of it that is blind to labels.

Rows filled from their own class carry their label in their attributes. Whatever is reported of
such a model therefore comes from `fitting`'s cross-validation, never from those rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from vicinal._core.similarity import Donors
from vicinal.arrays import Codes, Matrix
from vicinal.forest.training import TrainingRows
from vicinal.forest.trees import Forest, leaf_shares
from vicinal.runtime import control, require_memory

MISSING = ("learn", "paper", "proximity")
MAX_ROUNDS = 5
_SETTLED = 0.01
"""The mean change of a round, in standard deviations or as a share of levels, that ends it."""


@dataclass
class Filling:
    """Fills the gaps of queries for a forest that was grown on filled rows.

    Attributes
    ----------
    observed
        The training rows with their gaps.
    starts
        A row of first guesses for each replica of a query: one for each class, or just one.
    """

    observed: Matrix
    starts: Matrix
    _donors: Donors | None = field(default=None, repr=False)

    @classmethod
    def grow(
        cls,
        rows: TrainingRows,
        grow: Callable[[TrainingRows], Forest],
        *,
        by_class: bool,
        n_jobs: int | None,
    ) -> tuple[Forest, Self]:
        """Fill the training rows, regrowing the forest each round, until the values settle."""
        groups = rows.classes if by_class else np.zeros(len(rows), dtype=np.uint32)
        n_groups, gaps = rows.n_classes if by_class else 1, np.isnan(rows.x)
        filled = np.where(gaps, _typical(rows, groups, n_groups, by_mean=False)[groups], rows.x)
        forest = grow(replace(rows, x=filled))
        for _ in range(MAX_ROUNDS if gaps.any() else 0):
            # In the trees that drew it, a row's leaf was shaped by its label.
            barred = None if by_class else forest.draws(n_jobs)
            donors = _donors(forest, rows.x, n_jobs)
            before, filled = filled, donors.settle(control(n_jobs), filled, rows.x, 1, barred)
            forest = grow(replace(rows, x=filled))
            if _change(before, filled, rows) < _SETTLED:
                break
        return forest, cls(rows.x, _typical(rows, groups, n_groups, by_mean=by_class))

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_donors": None}

    def fill(self, forest: Forest, x: Matrix, n_jobs: int | None) -> Matrix:
        """Settle each replica, and keep the one whose own class gets the most votes."""
        gaps = np.isnan(x)
        if not gaps.any():
            return x
        if self._donors is None:
            self._donors = _donors(forest, self.observed, n_jobs)
        work, shares = control(n_jobs), leaf_shares(forest.trees)
        best, most = x.copy(), np.full(len(x), -1.0)
        for own, start in enumerate(self.starts):
            replica = self._donors.settle(work, np.where(gaps, start, x), x, MAX_ROUNDS)
            if len(self.starts) == 1:
                return replica
            votes = forest.trees.leaf_means(work, replica, shares[:, [own]].copy())[:, 0]
            best[votes > most] = replica[votes > most]
            most = np.maximum(votes, most)
        return best


def _donors(forest: Forest, observed: Matrix, n_jobs: int | None) -> Donors:
    n_bytes = 16 * int(forest.trees.leaf_starts[-1]) * observed.shape[1]
    require_memory(n_bytes, "filling gaps from leaves", "use fewer trees, or missing='learn'")
    return Donors(control(n_jobs), forest.trees, forest.rows.x, observed)


def _typical(rows: TrainingRows, groups: Codes, n_groups: int, *, by_mean: bool) -> Matrix:
    """Each group's centre of each number and mode of each category; failing that, everyone's."""
    typical = np.zeros((n_groups, rows.x.shape[1]), dtype=np.float32)
    for at, is_categorical in enumerate(rows.categorical):
        present = ~np.isnan(rows.x[:, at])
        values, owners = rows.x[present, at].astype(np.float64), groups[present]
        for group in range(n_groups if len(values) else 0):
            own = values[owners == group] if group in owners else values
            if is_categorical:
                typical[group, at] = np.bincount(own.astype(int)).argmax()
            else:
                typical[group, at] = own.mean() if by_mean else np.median(own)
    return typical


def _change(before: Matrix, after: Matrix, rows: TrainingRows) -> float:
    spreads = after.std(axis=0, dtype=np.float64)
    steps = np.abs(after - before.astype(np.float64)) / np.where(spreads > 0, spreads, 1)
    return float(np.where(rows.categorical, steps > 0, steps)[np.isnan(rows.x)].mean())
