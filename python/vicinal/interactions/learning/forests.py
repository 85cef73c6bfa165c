"""The forests of one fold, as plain arrays that can be stored or sent."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from vicinal._core import forest as core
from vicinal.arrays import Codes, Floats, Matrix, Scores, Singles, singles
from vicinal.forest.scoring import LeafRule, NeighborRule, Rule
from vicinal.forest.training import TrainingRows
from vicinal.forest.trees import IndexedRows
from vicinal.interactions.learning.plain import PlainScore
from vicinal.runtime import control

EVIDENCE_SHARE = 0.4
_PRIOR_VOTE = 0.1


@dataclass(frozen=True)
class FoldForest:
    """Trees and their scoring rule.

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

    def own_columns(self, rows: Matrix) -> Matrix:
        """Without the last columns, if it was grown without them."""
        return singles(rows[:, : self.trees.n_features])

    def __reduce__(self) -> tuple[Any, ...]:
        return FoldForest, tuple(getattr(self, field.name) for field in fields(self))


@dataclass(frozen=True)
class CombinedForests:
    """The combined score of one fold. A row holds the evidence, then the known network, if any.

    Attributes
    ----------
    gate, threshold
        A first pass over the evidence. Pairs above the threshold are worth the full score.
    evidence
        Eq. 3 on the evidence, with study bias weighted out.
    context
        Learned neighbour weights on the whole row.
    second_pass
        The same on the gate's score and the known network alone.
    plain, plain_share
        A score that takes this share of both the gate's and the full one.
    offset
        Taken off the full score, so that 0 is a pair at the threshold in every fold.
    """

    gate: FoldForest
    evidence: FoldForest
    context: FoldForest
    second_pass: FoldForest | None
    plain: PlainScore
    plain_share: float
    threshold: float = 0.0
    offset: float = 0.0

    @property
    def trees(self) -> core.Forest:
        """The trees that read every attribute."""
        return self.context.trees

    def apply(self, rows: Matrix, n_jobs: int | None = -1) -> NDArray[np.int32]:
        """Each row's leaf in each of the trees that Eq. 3 uses."""
        return self.evidence.apply(self.gate.own_columns(rows), n_jobs)

    def margin(self, rows: Matrix, n_jobs: int | None = -1) -> Scores:
        """How far each row lies above the threshold. That is the score of a pair that fails."""
        scores = self.gate.score(self.gate.own_columns(rows), n_jobs)
        return self.margin_from(scores, rows[:, self.plain_columns])

    def margin_from(self, gate_scores: Scores, plain_values: Matrix) -> Scores:
        """The same, from the gate's scores and the values in `plain_columns`."""
        return self._with_plain(gate_scores, plain_values) - self.threshold

    @property
    def plain_columns(self) -> list[int]:
        return self.plain.columns if self.plain_share else []

    def halves(self, rows: Matrix, n_jobs: int | None = -1) -> tuple[Scores, Scores]:
        """What the evidence and the context add to each row's score. Both are log-odds, scaled."""
        rule = self.evidence.rule
        if not isinstance(rule, NeighborRule):
            raise ValueError("Eq. 3 needs the training rows")
        against, votes = (rule.votes(self.gate.own_columns(rows), n_jobs) + _PRIOR_VOTE).T
        context = self.context.score(rows, n_jobs)
        if self.second_pass:
            second = self.second_pass.score(second_pass_rows(self.gate, rows, n_jobs), n_jobs)
            context = (context + second) / 2
        return (
            self._with_plain(EVIDENCE_SHARE * np.log(votes / against), rows[:, self.plain_columns]),
            (1 - self.plain_share) * (1 - EVIDENCE_SHARE) * context,
        )

    def _with_plain(self, scores: Scores, values: Matrix) -> Scores:
        share = self.plain_share
        return (1 - share) * scores + share * self.plain.of_columns(values) if share else scores

    def score(self, rows: Matrix, n_jobs: int | None = -1) -> Scores:
        """The full score, whether or not a row passes the gate."""
        evidence, context = self.halves(rows, n_jobs)
        return evidence + context - self.offset


def second_pass_rows(gate: FoldForest, rows: Matrix, n_jobs: int | None) -> Matrix:
    """The rows with the gate's score in place of the evidence."""
    first = gate.score(gate.own_columns(rows), n_jobs)
    return singles(np.c_[first, rows[:, gate.trees.n_features :]])


def training_rows(x: Matrix, labels: NDArray[Any], weights: Floats | None = None) -> TrainingRows:
    """Rows of attributes as the forest takes them: all numbers, in two classes."""
    return TrainingRows(x, [False] * x.shape[1], labels.astype(np.uint32), 2, weights)
