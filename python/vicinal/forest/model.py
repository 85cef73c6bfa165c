"""All that fitting learns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit, softmax

from vicinal.arrays import Indices, Matrix, Scores
from vicinal.errors import InputError
from vicinal.forest.attributes import Attributes
from vicinal.forest.gaps.chained import GapFiller
from vicinal.forest.gaps.paper import Filling
from vicinal.forest.scoring import LeafRule, Rule
from vicinal.forest.trees import Forest
from vicinal.stats.calibration import Calibration
from vicinal.stats.curves import Curve, precision_recall
from vicinal.stats.support import Support


@dataclass(frozen=True, kw_only=True)
class Model:
    """A forest, and how to bring a user's rows to it."""

    attributes: Attributes
    kept: Indices
    """The place in the user's table of each training row: rows of zero weight are dropped."""
    forest: Forest
    filling: Filling | None = None
    row_ids: bytes = b""
    """From ``vicinal train``: JSON, with each column of ids in the user's table as a list."""

    @cached_property
    def gap_filler(self) -> GapFiller:
        rows = self.forest.rows
        observed = rows.x if self.filling is None else self.filling.observed
        return GapFiller(observed, rows.categorical, self.forest.seed)

    def prepared(self, x: Matrix, n_jobs: int | None) -> Matrix:
        """Encoded rows as the trees expect them: filled, if the training rows were."""
        return x if self.filling is None else self.filling.fill(self.forest, x, n_jobs)

    def as_observed(self) -> Forest:
        """The forest, for work among its training rows."""
        if self.filling is not None:
            raise InputError(
                "the training rows were filled by a forest that knew their labels, so their "
                "similarity would mislead; fit with missing='learn' for it"
            )
        return self.forest


@dataclass(frozen=True, kw_only=True)
class NumberModel(Model):
    rule: LeafRule
    centre: float
    scale: float
    """The leaves hold single precision, so their values are measured from a centre, in a scale."""
    held_out: Scores

    def score(self, x: Matrix, n_jobs: int | None) -> Scores:
        """The number predicted for each row."""
        return self.centre + self.scale * self.rule.score(x, n_jobs)[:, 0]

    def held_out_errors(self) -> dict[str, float]:
        """R², and the root of the mean squared error; NaN where they cannot be measured."""
        is_scored = ~np.isnan(self.held_out)
        rows = self.forest.rows.take(is_scored)
        if rows.numbers is None or not len(rows):
            return {"r2": np.nan, "rmse": np.nan}
        mean = np.average(rows.numbers, weights=rows.weights)
        error, variance = (
            float(np.average((rows.numbers - guess) ** 2, weights=rows.weights))
            for guess in (self.held_out[is_scored], mean)
        )
        return {"r2": 1 - error / variance if variance else np.nan, "rmse": error**0.5}


@dataclass(frozen=True, kw_only=True)
class ClassModel(Model):
    classes: NDArray[Any]
    rule: Rule
    held_out: Scores
    calibration: Calibration
    prevalence: float | None
    """The share of positives that the probabilities assume; ``None`` with many classes."""
    threshold: float
    held_out_votes: Scores | None = None

    def held_out_curve(self) -> Curve:
        labels, scores, weights = self.forest.rows.against_rest(self.held_out)
        return precision_recall(labels, scores, self.prevalence, weights)

    def support(self) -> Support:
        """Of the held-out curve, with two classes."""
        rows = self.forest.rows.take(~np.isnan(self.held_out[:, 0]))
        return Support.of(rows.classes == 1, self.prevalence or 0.5, rows.weights, rows.groups)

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
