"""Filling gaps from an unsupervised forest, in which no label has any part.

Each attribute has its own trees, grown to predict it from the others. A gap takes the mean, or
the commonest level, of the rows that share its leaves in them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal._core import forest as core
from vicinal.arrays import Floats, Indices, Mask, Matrix
from vicinal.forest.training import TrainingRows
from vicinal.forest.trees import Growth, leaf_shares
from vicinal.runtime import control, report_progress

N_TREES = 60
_ROUNDS = 2
_MAX_DONORS = 20_000
_MAX_PREDICTORS = 40
_MAX_LEVELS = 100
_MIN_LEAF_ROWS = 2
_PREDICTOR_SHARE = 0.4
_KEPT_LEAVES = 5_000_000


@dataclass(frozen=True)
class _Predictor:
    """The trees of one attribute, and what their leaves stand for."""

    trees: core.Forest
    values: Matrix
    levels: Indices | None

    def predict(self, x: Matrix, n_jobs: int | None) -> NDArray[Any]:
        means = self.trees.leaf_means(control(n_jobs), x, self.values)
        return means[:, 0] if self.levels is None else self.levels[means.argmax(axis=1)]


@dataclass
class GapFiller:
    """Holds the training rows, and grows an attribute's trees when it first meets a gap there.

    The first round's trees read the other attributes with their gaps, the second's with the first
    round's estimates.
    """

    x: Matrix
    categorical: Sequence[bool]
    seed: int
    n_trees: int = N_TREES
    _inputs: list[Matrix] = field(default_factory=list, repr=False)
    _related: dict[int, Indices] = field(default_factory=dict, repr=False)
    _predictors: dict[tuple[int, int], _Predictor] = field(default_factory=dict, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_inputs": [], "_related": {}, "_predictors": {}}

    def fill(self, x: Matrix, n_jobs: int | None) -> Matrix:
        """A copy of ``x`` without gaps, except in attributes that training never saw a value of."""
        gaps, filled = np.isnan(x), x.copy()
        if gaps.any():
            for round_ in range(_ROUNDS):
                filled = self._round(round_, filled, gaps, n_jobs)
        return filled

    def _round(self, round_: int, x: Matrix, gaps: Mask, n_jobs: int | None) -> Matrix:
        filled, columns = x.copy(), np.flatnonzero(gaps.any(axis=0) & ~np.isnan(self.x).all(axis=0))
        for done, at in enumerate(columns.tolist()):
            predictor = self._predictors.get((round_, at)) or self._grow(round_, at, n_jobs)
            queries = _others(x[gaps[:, at]], self._related_to(at))
            filled[gaps[:, at], at] = predictor.predict(queries, n_jobs)
            report_progress(f"Filling gaps, round {round_ + 1}", done + 1, len(columns))
        return filled

    def _training_input(self, round_: int, n_jobs: int | None) -> Matrix:
        if round_ and len(self._inputs) < round_:
            before = self._training_input(round_ - 1, n_jobs)
            self._inputs = [
                *self._inputs[: round_ - 1],
                self._round(round_ - 1, before, np.isnan(self.x), n_jobs),
            ]
        return self._inputs[round_ - 1] if round_ else self.x

    def _grow(self, round_: int, at: int, n_jobs: int | None) -> _Predictor:
        random = np.random.default_rng([self.seed, round_, at])
        donors = np.flatnonzero(~np.isnan(self.x[:, at]))
        if len(donors) > _MAX_DONORS:
            donors = np.sort(random.choice(donors, _MAX_DONORS, replace=False))
        values, levels = self.x[donors, at].astype(np.float64), None
        if self.categorical[at]:
            counts = np.bincount(values.astype(int))
            commonest = np.argsort(-counts, kind="stable")[:_MAX_LEVELS]
            levels = np.sort(commonest[counts[commonest] > 0])
            donors = donors[np.isin(values, levels)]

        related, seed = self._related_to(at), int(random.integers(2**63))
        x = _others(self._training_input(round_, n_jobs)[donors], related)
        categorical = [self.categorical[other] for other in related] or [False]
        growth = Growth(self.n_trees, max(1, round(_PREDICTOR_SHARE * len(related))), x.shape[1])
        if levels is None:
            growth = replace(growth, min_leaf_rows=_MIN_LEAF_ROWS)
            trees, means = growth.grow_regression(x, categorical, values, seed, n_jobs)
        else:
            classes = np.searchsorted(levels, self.x[donors, at]).astype(np.uint32)
            trees = growth.grow(TrainingRows(x, categorical, classes, len(levels)), seed, n_jobs)
            means = leaf_shares(trees)
        predictor = _Predictor(trees, means, levels)
        # Past the budget, trees are grown again when needed; the seed makes them the same.
        if sum(kept.values.size for kept in self._predictors.values()) < _KEPT_LEAVES:
            self._predictors[round_, at] = predictor
        return predictor

    def _related_to(self, at: int) -> Indices:
        """The other attributes; of very many, the categories and the best-correlated numbers."""
        if at not in self._related:
            others = np.delete(np.arange(self.x.shape[1]), at)
            if len(others) > _MAX_PREDICTORS:
                strength = _association(self.x[:: 1 + len(self.x) // 2000], at, self.categorical)
                others = np.sort(
                    others[np.argsort(-strength[others], kind="stable")[:_MAX_PREDICTORS]]
                )
            self._related[at] = others
        return self._related[at]


def _others(x: Matrix, columns: Indices) -> Matrix:
    """A lone attribute has no others, and gets a constant: its trees are then a single leaf."""
    return x.take(columns, axis=1) if len(columns) else np.zeros((len(x), 1), dtype=np.float32)


def _association(x: Matrix, at: int, categorical: Sequence[bool]) -> Floats:
    """Each attribute's absolute correlation with one; a category counts by its commonest level."""
    values, present = x.astype(np.float64), ~np.isnan(x)
    for other in np.flatnonzero(categorical):
        commonest = np.bincount(x[present[:, other], other].astype(int), minlength=1).argmax()
        values[:, other] = x[:, other] == commonest
    means = np.where(present, values, 0).sum(axis=0) / np.maximum(present.sum(axis=0), 1)
    centred = np.where(present, values - means, 0)
    norms = np.sqrt(np.einsum("ij,ij->j", centred, centred))
    return np.abs(np.einsum("ij,i->j", centred, centred[:, at])) / np.where(norms > 0, norms, 1)
