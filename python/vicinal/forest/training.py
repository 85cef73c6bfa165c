"""The rows that a forest learns from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from vicinal.arrays import Codes, Floats, Indices, Mask, Matrix
from vicinal.stats.folds import stratified_folds
from vicinal.stats.leaks import renumbered


@dataclass(frozen=True)
class TrainingRows:
    x: Matrix
    categorical: Sequence[bool]
    classes: Codes
    n_classes: int
    weights: Floats | None = None
    """Positive; ``None`` weighs all rows alike."""
    groups: Codes | None = None
    """Numbered from 0. The rows of a group are drawn, and held out, together."""
    numbers: Floats | None = None
    """What a regression predicts; its rows are all of one class."""

    def __len__(self) -> int:
        return len(self.x)

    def take(self, chosen: Mask) -> Self:
        if chosen.all():
            return self
        return replace(
            self,
            x=self.x[chosen],
            classes=self.classes[chosen],
            weights=None if self.weights is None else self.weights[chosen],
            groups=self.groups_of(chosen),
            numbers=None if self.numbers is None else self.numbers[chosen],
        )

    def groups_of(self, chosen: Mask) -> Codes | None:
        return None if self.groups is None else renumbered(self.groups[chosen])

    def folds(self, n_folds: int, seed: int) -> Indices:
        """Each row's fold. With fewer groups than folds, the last folds are empty."""
        return stratified_folds(self.classes, n_folds, seed, self.groups)

    @property
    def class_shares(self) -> Floats:
        totals = np.bincount(self.classes, self.weights, minlength=self.n_classes)
        return totals / totals.sum()

    @property
    def targets(self) -> list[int]:
        """The classes that get a score: the second of two, otherwise all."""
        return [1] if self.n_classes == 2 else list(range(self.n_classes))

    def against_rest(self, scores: Floats) -> tuple[Mask, Floats, Floats | None]:
        """Labels, scores and weights of every (row, target) as one two-class problem.

        ``scores`` has a row for each row and a column for each target, and may have further axes.
        Rows that have no score are left out.
        """
        scored = ~np.isnan(scores.reshape(len(self), -1)).any(axis=1)
        labels = self.classes[scored, None] == np.array(self.targets)
        weights = None if self.weights is None else np.repeat(self.weights[scored], labels.shape[1])
        return labels.ravel(), scores[scored].reshape(labels.size, *scores.shape[2:]), weights
