"""A grown forest, with the rows that it and its index were made from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from vicinal._core import forest as core
from vicinal._core.similarity import LeafIndex
from vicinal.arrays import Bytes, Floats, Mask, Matrix, Singles, singles
from vicinal.errors import InputError
from vicinal.forest.training import TrainingRows
from vicinal.runtime import control, free_memory, require_memory, thread_count
from vicinal.stats.folds import stratified_share

LEAF = 2**32 - 1
_LINEAR_SPREADS = 10
_INDEX_BYTES_PER_ROW_AND_TREE = 16
_BYTES_PER_LEAF, _BYTES_PER_LEAF_AND_CLASS = 200, 32
"""At the peak of fitting a rule and saving it, copies included."""


@dataclass(frozen=True)
class Growth:
    """How to grow the trees. The core reads these attributes by name."""

    n_trees: int
    max_features: int
    features_per_tree: int
    criterion: str = "gini"
    max_depth: int | None = None
    max_leaves: int | None = None
    min_leaf_rows: int = 1

    @classmethod
    def usual(cls, n_trees: int, width: int, **more: Any) -> Self:
        """Every tree has all attributes, and each node draws the root of their number."""
        return cls(n_trees, math.isqrt(width), width, **more)

    def grow(
        self, rows: TrainingRows, seed: int, n_jobs: int | None, stage: str | None = None
    ) -> core.Forest:
        work, targets = control(n_jobs, stage), _targets(rows)
        return core.Forest.grow(work, rows.x, rows.categorical, targets, self, seed, rows.groups)

    def grow_regression(
        self, x: Matrix, categorical: Sequence[bool], targets: Floats, seed: int, n_jobs: int | None
    ) -> tuple[core.Forest, Singles]:
        """Trees that predict a number, and a column with each leaf's mean of it."""
        low, span = targets.min(), np.ptp(targets)
        shares = (targets - low) / (span or 1)
        trees = core.Forest.grow(control(n_jobs), x, categorical, (shares, None), self, seed)
        return trees, singles(low + span * leaf_shares(trees)[:, 1:])


@dataclass
class IndexedRows:
    """Rows that can be a query's neighbours in some trees, less the trees ``barred`` to each."""

    trees: core.Forest
    rows: TrainingRows
    barred: Bytes | None = None
    _index: LeafIndex | None = field(default=None, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_index": None}

    def index(self, n_jobs: int | None) -> LeafIndex:
        """The paper's index, built when first needed."""
        if self._index is None:
            trees, rows = self.trees, self.rows
            require_memory(
                len(rows) * trees.n_trees * _INDEX_BYTES_PER_ROW_AND_TREE,
                f"an index of {len(rows):,} rows in {trees.n_trees:,} trees",
                "use fewer rows or trees",
            )
            work = control(n_jobs, "Indexing leaves")
            self._index = LeafIndex(work, trees, rows.x, rows.classes, rows.weights, self.barred)
        return self._index


@dataclass
class Forest:
    """The trees and their training rows, of which some grew them and some are indexed."""

    trees: core.Forest
    rows: TrainingRows
    grown_on: Mask
    indexed: Mask
    seed: int

    @classmethod
    def grow(
        cls,
        rows: TrainingRows,
        growth: Growth,
        *,
        reference_fraction: float | None = None,
        seed: int = 0,
        n_jobs: int | None = -1,
    ) -> Self:
        """Index ``reference_fraction`` of each class and grow on the rest; or use all for both."""
        grown_on = indexed = np.ones(len(rows), dtype=bool)
        if reference_fraction is not None and reference_fraction < 1:
            indexed = stratified_share(rows.classes, reference_fraction, seed, rows.groups)
            grown_on = ~indexed
            if not indexed.any():
                raise InputError(f"reference_fraction leaves none of {len(rows)} rows to index")
        growing = rows.take(grown_on)
        _require_room(growing, growth, seed, n_jobs)
        trees = growth.grow(growing, seed, n_jobs, "Growing trees")
        return cls(trees, rows, grown_on, indexed, seed)

    def draws(self, n_jobs: int | None) -> Bytes:
        """How often each tree drew each training row: zero where the row is out of its bag."""
        n_trees, groups = self.trees.n_trees, self.rows.groups_of(self.grown_on)
        n_drawn = int(self.grown_on.sum() if groups is None else groups.max() + 1)
        drawn = core.bootstrap_draws(control(n_jobs), self.seed, n_drawn, n_trees)
        drawn = drawn if groups is None else drawn[groups]
        if self.grown_on.all():
            return drawn
        draws = np.zeros((len(self.rows), n_trees), dtype=np.uint8)
        draws[self.grown_on] = drawn
        return draws

    @cached_property
    def neighbors(self) -> IndexedRows:
        return IndexedRows(self.trees, self.rows.take(self.indexed))

    def reference_queries(self, n_jobs: int | None) -> dict[str, Any]:
        """The reference rows as queries that meet neither themselves nor a tree grown on them."""
        return {
            "x": self.neighbors.rows.x,
            "barred": self.draws(n_jobs) if self.grown_on.all() else None,
            "own": np.arange(self.indexed.sum(), dtype=np.uint32),
        }


def _targets(rows: TrainingRows) -> Any:
    if rows.numbers is None:
        return rows.classes, rows.n_classes, rows.weights
    # The core rounds to a share of the range, which a few huge numbers would take for themselves.
    centred = rows.numbers - np.median(rows.numbers)
    usual = np.quantile(np.abs(centred[centred != 0]), 0.9) if centred.any() else 1
    drawn_in = np.arcsinh(centred / (_LINEAR_SPREADS * usual))
    return (drawn_in - drawn_in.min()) / (np.ptp(drawn_in) or 1), rows.weights


def _require_room(rows: TrainingRows, growth: Growth, seed: int, n_jobs: int | None) -> None:
    """Refuse a forest that cannot fit. Where a leaf for every row would not, two trees tell."""
    what = f"a forest of {growth.n_trees:,} trees on {len(rows):,} rows"
    per_row = 2 * growth.n_trees + 40 * rows.n_classes * (1 + thread_count(n_jobs))
    fixed = 3 * rows.x.nbytes + len(rows) * per_row
    require_memory(fixed, what, "use fewer rows or trees")
    per_leaf = growth.n_trees * (_BYTES_PER_LEAF + _BYTES_PER_LEAF_AND_CLASS * rows.n_classes)
    if fixed + per_leaf * len(rows) > free_memory():
        n_leaves = int(replace(growth, n_trees=2).grow(rows, seed, n_jobs).leaf_starts[-1]) // 2
        require_memory(fixed + per_leaf * n_leaves, what, "use fewer rows or trees")


def leaf_shares(trees: core.Forest) -> Singles:
    """Each class's share of the in-bag weight, for each kind of leaf."""
    weights = trees.leaf_weights
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), np.finfo(np.float32).tiny)


def join(forests: list[core.Forest]) -> core.Forest:
    """One forest of all their trees."""
    parts = [forest.to_arrays() for forest in forests]
    for part in parts:
        part["leaf_weights"] = part["leaf_weights"][part.pop("leaf_kinds", slice(None))]
    arrays = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return core.Forest.from_arrays(arrays | {"categorical": parts[0]["categorical"]})
