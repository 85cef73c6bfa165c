"""The cross-fitted model: a forest for each fold, which has seen no pair that it scores."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vicinal.arrays import Floats
from vicinal.interactions.attributes import PairAttributes
from vicinal.interactions.folds import PairFolds
from vicinal.interactions.forests import FoldForest, FoldScorer
from vicinal.interactions.pairs import Keys
from vicinal.interactions.shards import block_size, split
from vicinal.runtime import progress_to
from vicinal.stats.calibration import Calibration
from vicinal.stats.curves import Curve, precision_recall


@dataclass(frozen=True)
class WeightedPairs:
    """Sorted pairs, each standing for ``weights`` pairs of its class."""

    keys: Keys
    labels: NDArray[np.int8]
    weights: Floats


@dataclass(frozen=True)
class CrossFitModel:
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

    folds: PairFolds
    forests: list[FoldForest]
    training: WeightedPairs
    held_out: WeightedPairs
    held_out_scores: Floats
    calibration: Calibration
    prevalence: float

    @property
    def scorer(self) -> FoldScorer:
        """Scores ready rows of attributes."""
        return FoldScorer(self.folds, self.forests)

    def score(self, attributes: PairAttributes, keys: Keys, n_jobs: int | None = -1) -> Floats:
        """The score of each pair, in any order and of any number."""
        return score_pairs(self.scorer, attributes, keys, n_jobs)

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


def score_pairs(
    scorer: FoldScorer, attributes: PairAttributes, keys: Keys, n_jobs: int | None
) -> Floats:
    """The score of each pair, a block at a time."""
    order, scores = np.argsort(keys, kind="stable"), np.empty(len(keys))
    with progress_to(None):
        for block in split(len(keys), block_size(len(attributes.names))):
            places = order[block.start : block.stop]
            scores[places] = scorer(keys[places], attributes.rows(keys[places], n_jobs), n_jobs)
    return scores
