"""All that fitting a classifier learns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit, softmax

from vicinal.arrays import Indices, Matrix, Scores
from vicinal.forest.attributes import Attributes
from vicinal.forest.gaps.chained import GapFiller
from vicinal.forest.gaps.paper import Filling
from vicinal.forest.scoring import Rule
from vicinal.forest.trees import Forest
from vicinal.stats.calibration import Calibration


@dataclass(frozen=True)
class Model:
    attributes: Attributes
    classes: NDArray[Any]
    kept: Indices
    """The place in the user's table of each training row: rows of zero weight are dropped."""
    forest: Forest
    rule: Rule
    held_out: Scores
    calibration: Calibration
    prevalence: float | None
    """The share of positives that the probabilities assume; ``None`` with many classes."""
    threshold: float
    filling: Filling | None = None
    held_out_votes: Scores | None = None

    @cached_property
    def gap_filler(self) -> GapFiller:
        rows = self.forest.rows
        observed = rows.x if self.filling is None else self.filling.observed
        return GapFiller(observed, rows.categorical, self.forest.seed)

    def prepared(self, x: Matrix, n_jobs: int | None) -> Matrix:
        """Encoded rows as the trees expect them: filled, if the training rows were."""
        return x if self.filling is None else self.filling.fill(self.forest, x, n_jobs)

    def score(self, x: Matrix, n_jobs: int | None) -> Scores:
        """One score for each row with two classes; otherwise a column for each class."""
        return self.shaped(self.rule.score(self.prepared(x, n_jobs), n_jobs))

    def shaped(self, scores: Scores) -> Scores:
        return scores[:, 0] if len(self.classes) == 2 else scores

    def probabilities(self, scores: Scores) -> Scores:
        log_odds = self.calibration.log_odds(scores)
        if len(self.classes) == 2:
            return np.column_stack([expit(-log_odds), expit(log_odds)])
        return softmax(log_expit(log_odds), axis=1) if len(scores) else log_odds

    def decisions(self, scores: Scores) -> Indices:
        """The number of the class called for each row."""
        if len(self.classes) == 2:
            return (scores > self.threshold).astype(np.intp)
        return self.probabilities(scores).argmax(axis=1)
