"""The cross-fitted model: a forest for each fold, which has seen no pair that it scores."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from vicinal._core.forest import Forest
from vicinal.arrays import Floats, Mask, Matrix, Scores, Singles
from vicinal.interactions.attributes import PairAttributes
from vicinal.interactions.learning.folds import PairFolds
from vicinal.interactions.learning.forests import CombinedForests, FoldForest
from vicinal.interactions.learning.network import KnownNetwork
from vicinal.interactions.learning.trust import (
    LEAST_PROBABILITY,
    Verdict,
    matched_weights,
    reaches,
    running_precision,
)
from vicinal.interactions.pairs import Keys, is_among
from vicinal.interactions.workers import block_size, split
from vicinal.io.records import NOT_STORED
from vicinal.runtime import side_by_side
from vicinal.stats.calibration import Calibration
from vicinal.stats.curves import Curve, precision_recall

type _Method = Literal["score", "margin"]
_SCAN_WIDTH = 16
"""A scan holds about as much for each pair as a row of so many attributes."""


@dataclass(frozen=True)
class FoldScorer:
    """Sends each pair to the forest of its fold.

    Attributes
    ----------
    network
        The known interactions, where the forests read attributes from them.
    nearby
        For the combined score, the pairs that skip the gate, being close in that network.
    """

    attributes: PairAttributes = field(metadata=NOT_STORED)  # the study's file has them
    folds: PairFolds
    forests: Sequence[FoldForest | CombinedForests | None]
    _: KW_ONLY
    network: KnownNetwork | None = None
    nearby: Keys | None = None

    @property
    def columns(self) -> list[tuple[str, str]]:
        """The source and the attribute of each column of `rows`."""
        added = self.network.columns if self.network else []
        return [*self.attributes.columns, *added]

    @property
    def names(self) -> list[str]:
        """``source.attribute`` for each column."""
        return [f"{source}.{name}" for source, name in self.columns]

    def rows(self, keys: Keys, n_jobs: int | None = -1) -> Matrix:
        """Each pair's attributes, as the forest of its fold sees them. The evidence comes first."""
        rows = self.attributes.rows(keys, n_jobs)
        return np.hstack([rows, self.network.rows(keys, n_jobs)]) if self.network else rows

    def score_pairs(self, keys: Keys, n_jobs: int | None = -1) -> Scores:
        """The score of each pair, in any order and of any number."""
        if (keys[1:] < keys[:-1]).any():
            distinct, places = np.unique(keys, return_inverse=True)
            return self.score_pairs(distinct, n_jobs)[places]

        def in_blocks(work: Callable[[Keys], Floats], keys: Keys, width: int) -> Floats:
            blocks = [keys[own.start : own.stop] for own in split(len(keys), block_size(width))]
            if len(blocks) == 1:  # starting threads would triple the time for one pair
                return work(keys)
            return np.concatenate([np.empty(0), *side_by_side(work, blocks, n_jobs)])

        def in_full(keys: Keys) -> Floats:
            return self._by_fold("score", keys, self.rows(keys, n_jobs), n_jobs)

        reads_network = self.network and self.nearby is None
        if reads_network or any(own and not _first_pass(own) for own in self.forests):
            return in_blocks(in_full, keys, len(self.columns))
        scores = in_blocks(lambda own: self._scan(own, n_jobs), keys, _SCAN_WIDTH)
        if self.nearby is not None:
            passes = self._passes(keys, scores)
            scores[passes] = in_blocks(in_full, keys[passes], len(self.columns))
        return scores

    def _scan(self, keys: Keys, n_jobs: int | None) -> Floats:
        """Each pair's score or, under the combined score, its margin. No row is written out."""
        combined = {
            fold: own for fold, own in enumerate(self.forests) if isinstance(own, CombinedForests)
        }
        folds = self.folds.of(keys)
        kept = sorted({column for own in combined.values() for column in own.plain_columns})
        forests = [_first_pass(own) for own in self.forests]
        scores, values = self.attributes.leaf_means(keys, folds, forests, kept, n_jobs)
        for fold, own in combined.items():
            places, columns = (
                np.flatnonzero(folds == fold),
                np.searchsorted(kept, own.plain_columns),
            )
            scores[places] = own.margin_from(scores[places], values[places[:, None], columns])
        return scores

    def score_rows(self, keys: Keys, rows: Matrix, n_jobs: int | None = -1) -> Floats:
        """The score of each pair, given its row of attributes; -inf if its fold has no forest."""
        if self.nearby is None:
            return self._by_fold("score", keys, rows, n_jobs)
        scores = self._by_fold("margin", keys, rows, n_jobs)
        passes = self._passes(keys, scores)
        scores[passes] = self._by_fold("score", keys[passes], rows[passes], n_jobs)
        return scores

    def on_all_attributes(self) -> FoldScorer:
        """Only the forests that read whole rows, which are quick enough to be probed many times."""
        forests = [own.context if isinstance(own, CombinedForests) else own for own in self.forests]
        return FoldScorer(self.attributes, self.folds, forests, network=self.network)

    def is_shortlisted(self, keys: Keys, n_jobs: int | None = -1) -> Mask:
        """Whether each pair gets the combined score in full, and not just its gate's."""
        return self._passes(keys, self._scan(keys, n_jobs))

    def _passes(self, keys: Keys, margins: Floats) -> Mask:
        return (margins > 0) | (self.nearby is not None and is_among(keys, self.nearby))

    def _by_fold(self, method: _Method, keys: Keys, rows: Matrix, n_jobs: int | None) -> Floats:
        folds, scores = self.folds.of(keys), np.full(len(keys), -np.inf)
        for fold, forest in enumerate(self.forests):
            if forest and len(places := np.flatnonzero(folds == fold)):
                scores[places] = getattr(forest, method)(rows.take(places, axis=0), n_jobs)
        return scores


def _first_pass(forest: FoldForest | CombinedForests | None) -> tuple[Forest, Singles] | None:
    """The trees that see every pair and the values of their leaves, if it scores by such."""
    first = forest.gate if isinstance(forest, CombinedForests) else forest
    if isinstance(first, FoldForest) and first.leaf_values is not None:
        return first.trees, first.leaf_values
    return None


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
    calibration
        The log-odds of a known interaction against an unlabelled pair, at the prevalence.
    chances
        The log-odds that a new pair interacts. Runs of format version 1 have only ``calibration``.
    verdict
        Unless it is ``signal``, no pair is called.
    """

    forests: Sequence[FoldForest | CombinedForests]
    training: WeightedPairs
    held_out: WeightedPairs
    held_out_scores: Floats
    calibration: Calibration
    prevalence: float
    chances: Calibration | None = None
    verdict: Verdict = "signal"

    @property
    def scorer(self) -> FoldScorer:
        """What scoring needs of it, which is far less to send to another machine."""
        return FoldScorer(
            self.attributes, self.folds, self.forests, network=self.network, nearby=self.nearby
        )

    def score(self, attributes: PairAttributes, keys: Keys, n_jobs: int | None = -1) -> Floats:
        """`score_pairs` on the given attributes, which have the columns of its own."""
        return replace(self, attributes=attributes).score_pairs(keys, n_jobs)

    def probability(self, scores: Floats) -> Floats:
        """The chance that a new pair with this score interacts. It rises with the score."""
        return (self.chances or self.calibration).probability(scores)

    def curve(self) -> Curve:
        """Estimated precision and recall, from the held-out scores."""
        rows = self.held_out
        return precision_recall(rows.labels, self.held_out_scores, self.prevalence, rows.weights)

    def matched_weights(self) -> Floats:
        """Weights under which the held-out negatives are as well studied as the positives."""
        held = self.held_out
        return matched_weights(held.keys, held.labels > 0, held.weights, self.folds.of(held.keys))

    def estimated_cutoff(self, precision: float) -> float:
        """About the score at which a ranking of the whole space would be cut."""
        scores, counts = self._new_pairs()
        probabilities = self.probability(scores)
        called = reaches(precision, probabilities, running_precision(probabilities, counts))
        return float(scores[called & (self.verdict == "signal")].min(initial=np.inf))

    def floor(self, precision: float, n_pairs: int) -> float:
        """A score safely below the cutoff for ``precision`` and the first ``n_pairs`` pairs."""
        scores, counts = self._new_pairs()
        # The sample only estimates this count, so go on for half as far again, and 100 rows more.
        last = np.searchsorted(np.cumsum(counts), 1.5 * n_pairs) + 100
        floor = float(scores[last]) if last < len(scores) else -np.inf
        if self.verdict != "signal":
            return floor
        return min(
            floor, (self.chances or self.calibration).score_at(0.99 * LEAST_PROBABILITY * precision)
        )

    def _new_pairs(self) -> tuple[Floats, Floats]:
        """The held-out scores of unlabelled pairs, highest first, and the pairs they stand for."""
        rows = np.flatnonzero(self.held_out.labels == 0)
        rows = rows[np.argsort(-self.held_out_scores[rows], kind="stable")]
        return self.held_out_scores[rows], self.held_out.weights[rows]
