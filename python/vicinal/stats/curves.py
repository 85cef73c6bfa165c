"""Precision and recall at a stated prevalence."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from vicinal.arrays import Floats, Indices
from vicinal.errors import InputError


def parse_prevalence(value: str | float) -> float:
    """The share of positives, from ``0.01``, ``"1/100"``, ``"1%"`` or the odds ``"1:99"``."""
    try:
        text = str(value).strip()
        if parts := re.fullmatch(r"(.+)([:/])(.+)", text):
            first, second = float(parts[1]), float(parts[3])
            share = first / (first + second if parts[2] == ":" else second)
        else:
            share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError, ZeroDivisionError:
        share = np.nan
    if not 0 < share < 1:
        raise InputError(
            f"prevalence must be a share between 0 and 1, or odds such as '1:600', not {value!r}"
        )
    return share


def format_prevalence(share: float) -> str:
    """A share as odds: ``1:600``."""
    odds = max(share, 1 - share) / min(share, 1 - share)
    text = f"{odds:.0f}" if odds >= 100 else f"{odds:.3g}"
    return f"1:{text}" if share <= 0.5 else f"{text}:1"


def weights_at_prevalence(
    labels: ArrayLike, prevalence: float | None, weights: ArrayLike | None = None
) -> Floats:
    """Row weights under which the positives make up ``prevalence``; ``None`` changes nothing."""
    positive = np.asarray(labels, dtype=bool)
    result = np.ones(len(positive)) if weights is None else np.array(weights, dtype=np.float64)
    if prevalence is not None and result[positive].any() and result[~positive].any():
        odds = result[positive].sum() / result[~positive].sum()
        result[~positive] *= odds * (1 - prevalence) / prevalence
    return result


@dataclass(frozen=True)
class Curve:
    """Precision and recall of calling every score at or above each threshold, highest first."""

    thresholds: Floats
    precision: Floats
    recall: Floats

    @property
    def average_precision(self) -> float:
        """The area under the step curve; chance is the prevalence."""
        return float((self.precision * np.diff(self.recall, prepend=0.0)).sum())

    def recall_at_precision(self, precision: float) -> float:
        """The highest recall at that precision or better; 0 if it is never reached."""
        return float(self.recall[self.precision >= precision].max(initial=0.0))

    def cutoff_for_precision(self, precision: float) -> float | None:
        """The cutoff with the most recall at that precision; ``None`` if it is never reached."""
        recall = np.where(self.precision >= precision, self.recall, 0.0)
        return self._cutoff_below(int(recall.argmax())) if recall.any() else None

    def cutoff_for_recall(self, recall: float) -> float:
        """The highest cutoff that reaches that recall."""
        return self._cutoff_below(int(np.argmax(self.recall >= recall)))

    def cutoff_for_best_f1(self) -> float:
        total = np.maximum(self.precision + self.recall, np.finfo(float).tiny)
        return self._cutoff_below(int(np.argmax(self.precision * self.recall / total)))

    def at_cutoff(self, cutoff: float) -> tuple[float, float]:
        """Precision and recall of calling the scores above ``cutoff``; NaN and 0 if none is."""
        last = np.count_nonzero(self.thresholds > cutoff) - 1
        return (float(self.precision[last]), float(self.recall[last])) if last >= 0 else (np.nan, 0)

    def _cutoff_below(self, point: int) -> float:
        """A t for which ``score > t`` calls exactly the scores down to ``point``."""
        lowest = self.thresholds[point]
        just_below = np.nextafter(lowest, -np.inf)
        return float(min(self.thresholds[point : point + 2].mean(), just_below))


class SortedScores:
    """Scored rows, sorted once, from which curves can be drawn under any weights."""

    def __init__(self, labels: ArrayLike, scores: ArrayLike) -> None:
        self.labels = np.asarray(labels, dtype=bool)
        self._thresholds, self._ranks = np.unique(-np.asarray(scores, float), return_inverse=True)

    def curve(self, prevalence: float | None = None, weights: ArrayLike | None = None) -> Curve:
        """Tied scores are one point. Recall is NaN without positives."""
        weights = weights_at_prevalence(self.labels, prevalence, weights)
        called = np.bincount(self._ranks, weights)
        hits = np.bincount(self._ranks, weights * self.labels)[called > 0].cumsum()
        with np.errstate(invalid="ignore"):
            recall = hits / hits[-1:]
        return Curve(-self._thresholds[called > 0], hits / called[called > 0].cumsum(), recall)


def precision_recall(
    labels: ArrayLike,
    scores: ArrayLike,
    prevalence: float | None = None,
    weights: ArrayLike | None = None,
) -> Curve:
    """The curve of Eq. 4, with the negatives weighted so that positives have ``prevalence``."""
    return SortedScores(labels, scores).curve(prevalence, weights)


def bootstrap(
    statistic: Callable[[Floats], ArrayLike],
    labels: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    n_resamples: int = 200,
    seed: int = 0,
) -> Floats:
    """``statistic`` of each resample, which it is given as the number of times each row is drawn.

    Positives and negatives are resampled apart. Positives that share a value of ``groups`` are
    drawn together.
    """
    positive = np.asarray(labels, dtype=bool)
    n_positive, n_negative = int(positive.sum()), int((~positive).sum())
    units = np.arange(n_positive)
    if groups is not None:
        units = np.unique(np.asarray(groups)[positive], return_inverse=True)[1]
    random = np.random.default_rng(seed)

    def drawn(n: int) -> Indices:
        return np.bincount(random.integers(max(n, 1), size=n), minlength=n)

    results, counts = [], np.zeros(len(positive))
    for _ in range(n_resamples):
        counts[positive] = drawn(int(units.max(initial=-1)) + 1)[units]
        counts[~positive] = drawn(n_negative)
        results.append(statistic(counts))
    return np.array(results, dtype=np.float64)


def interval(resampled: ArrayLike, level: float = 0.95) -> tuple[float, float]:
    """The central percentile interval of a bootstrap."""
    low, high = np.quantile(np.asarray(resampled, float), [(1 - level) / 2, (1 + level) / 2])
    return float(low), float(high)
