"""The cross-fitted model: a forest for each fold, which has seen no pair that it scores."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from vicinal._core import forest as core
from vicinal.arrays import Codes, Floats, Matrix, Scores, Singles
from vicinal.forest.scoring import LeafRule, NeighborRule, Rule
from vicinal.forest.training import TrainingRows
from vicinal.forest.trees import IndexedRows
from vicinal.interactions.attributes import PairAttributes
from vicinal.interactions.learning.folds import PairFolds
from vicinal.interactions.pairs import Keys
from vicinal.interactions.workers import block_size, split
from vicinal.io.records import NOT_STORED
from vicinal.runtime import control, progress_to
from vicinal.stats.calibration import Calibration
from vicinal.stats.curves import Curve, precision_recall


@dataclass(frozen=True)
class FoldForest:
    """Trees and their scoring rule, as plain arrays that can be stored or sent.

    Attributes
    ----------
    leaf_values
        The score is their mean over the trees. Eq. 3 has ``k`` and the neighbours instead.
    """

    tree_arrays: dict[str, NDArray[Any]]
    leaf_values: Singles | None = None
    k: int = 0
    neighbor_rows: Matrix | None = None
    neighbor_labels: Codes | None = None
    neighbor_weights: Floats | None = None

    @classmethod
    def of(cls, rule: LeafRule) -> Self:
        return cls(rule.trees.to_arrays(), rule.values)

    @cached_property
    def trees(self) -> core.Forest:
        """The trees, as `vicinal.forest.importance` takes them."""
        return core.Forest.from_arrays(self.tree_arrays)

    def apply(self, rows: Matrix, n_jobs: int | None = -1) -> NDArray[np.int32]:
        """Each row's leaf in each tree. Eq. 2 is the share that two rows have in common."""
        return self.trees.apply(control(n_jobs), rows)

    @cached_property
    def rule(self) -> Rule:
        if self.leaf_values is not None:
            return LeafRule(self.trees, self.leaf_values)
        if self.neighbor_rows is None or self.neighbor_labels is None:
            raise ValueError("Eq. 3 needs the training rows")
        rows = training_rows(self.neighbor_rows, self.neighbor_labels, self.neighbor_weights)
        return NeighborRule(IndexedRows(self.trees, rows), self.k)

    def score(self, rows: Matrix, n_jobs: int | None = -1) -> Scores:
        """The score of each row of attributes."""
        return self.rule.score(rows, n_jobs)[:, 0]

    def __reduce__(self) -> tuple[Any, ...]:
        return FoldForest, tuple(getattr(self, field.name) for field in fields(self))


@dataclass(frozen=True)
class FoldScorer:
    """Sends each pair to the forest of its fold."""

    attributes: PairAttributes = field(metadata=NOT_STORED)  # the study's file has them
    folds: PairFolds
    forests: Sequence[FoldForest | None]

    def rows(self, keys: Keys, n_jobs: int | None = -1) -> Matrix:
        """Each pair's attributes, as the forest of its fold sees them.

        Whatever scores, explains or evaluates a pair gets them here.
        """
        return self.attributes.rows(keys, n_jobs)

    def score_pairs(self, keys: Keys, n_jobs: int | None = -1) -> Scores:
        """The score of each pair, in any order and of any number."""
        order, scores = np.argsort(keys, kind="stable"), np.empty(len(keys))
        with progress_to(None):
            for block in split(len(keys), block_size(len(self.attributes.names))):
                own = keys[places := order[block.start : block.stop]]
                scores[places] = self.score_rows(own, self.rows(own, n_jobs), n_jobs)
        return scores

    def score_rows(self, keys: Keys, rows: Matrix, n_jobs: int | None = -1) -> Floats:
        """The score of each pair, given its row of attributes; -inf if its fold has no forest."""
        folds, scores = self.folds.of(keys), np.full(len(keys), -np.inf)
        for fold, forest in enumerate(self.forests):
            if forest and len(places := np.flatnonzero(folds == fold)):
                scores[places] = forest.score(rows.take(places, axis=0), n_jobs)
        return scores


def training_rows(x: Matrix, labels: NDArray[Any], weights: Floats | None = None) -> TrainingRows:
    """Rows of attributes as the forest takes them: all numbers, in two classes."""
    return TrainingRows(x, [False] * x.shape[1], labels.astype(np.uint32), 2, weights)


@dataclass(frozen=True)
class WeightedPairs:
    """Sorted pairs, each standing for ``weights`` pairs of its class."""

    keys: Keys
    labels: NDArray[np.int8]
    weights: Floats


@dataclass(frozen=True)
class CrossFitModel(FoldScorer):
    """What `train` makes.

    Attributes
    ----------
    forests
        ``forests[f]`` scores the pairs of fold ``f``, and was grown on the rows of the others.
    training
        The rows of all folds. A negative's weight is the number of pairs that it stands for.
    held_out, held_out_scores
        Every positive, and negatives that represent the whole search space once weighted, each
        scored by the forest that left it out. The calibration was fitted to these.
    """

    forests: list[FoldForest]
    training: WeightedPairs
    held_out: WeightedPairs
    held_out_scores: Floats
    calibration: Calibration
    prevalence: float

    @property
    def scorer(self) -> FoldScorer:
        """What scoring needs of it, which is far less to send to another machine."""
        return FoldScorer(self.attributes, self.folds, self.forests)

    def score(self, attributes: PairAttributes, keys: Keys, n_jobs: int | None = -1) -> Floats:
        """`score_pairs` on the given attributes, which have the columns of its own."""
        return replace(self, attributes=attributes).score_pairs(keys, n_jobs)

    def probability(self, scores: Floats) -> Floats:
        """The chance that a pair interacts, at the study's prevalence. It rises with the score."""
        return self.calibration.probability(scores)

    def curve(self) -> Curve:
        """Estimated precision and recall, from the held-out scores."""
        rows = self.held_out
        return precision_recall(rows.labels, self.held_out_scores, self.prevalence, rows.weights)

    def floor(self, precision: float, n_pairs: int) -> float:
        """A score safely below the cutoff for ``precision`` and the first ``n_pairs`` pairs."""
        scores, curve = self.held_out_scores, self.curve()
        order = np.argsort(-scores, kind="stable")
        listed = np.cumsum(self.held_out.weights[order])
        lowest = curve.thresholds[curve.precision >= 0.9 * precision].min(initial=np.inf)
        needed = max(n_pairs, self.held_out.weights[scores >= lowest].sum())
        # The sample only estimates these counts, so go on for half as far again, and 100 rows more.
        last = np.searchsorted(listed, 1.5 * needed) + 100
        return float(scores[order[last]]) if last < len(order) else -np.inf
