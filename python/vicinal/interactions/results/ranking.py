"""The ranking: every pair of the search space is scored, and only the best are kept."""

from dataclasses import dataclass

import numpy as np

from vicinal._core import pairs as core
from vicinal.arrays import Floats, Indices, Mask
from vicinal.interactions.learning.model import FoldScorer
from vicinal.interactions.pairs import Keys, SearchSpace, locate, pair_ends
from vicinal.interactions.workers import map_blocks
from vicinal.stats.curves import precision_recall


@dataclass(frozen=True)
class ScoredPairs:
    """Pairs in ascending order of key, with their scores."""

    keys: Keys
    scores: Floats

    def __getitem__(self, wanted: Mask | Indices) -> ScoredPairs:
        return ScoredPairs(self.keys[wanted], self.scores[wanted])

    @classmethod
    def merge(cls, parts: list[ScoredPairs]) -> ScoredPairs:
        """The pairs of disjoint parts, in whatever order those come."""
        keys = np.concatenate([part.keys for part in parts])
        scores = np.concatenate([part.scores for part in parts])
        return cls(keys, scores)[np.argsort(keys, kind="stable")]

    def among_best(self, n_proteins: int, count: int) -> ScoredPairs:
        """The pairs that are among the ``count`` best of either of their proteins."""
        return self[core.best_partners(*pair_ends(self.keys), self.scores, n_proteins, count)]


@dataclass(frozen=True)
class ShardResult:
    """The pairs at or above the floor; the candidates for best partner; if asked, every score."""

    top: ScoredPairs
    partners: ScoredPairs
    scores: Floats | None = None


@dataclass(frozen=True)
class ShardScorer:
    """Scores one shard. It holds all that it needs, so it can be sent to another machine."""

    space: SearchSpace
    scorer: FoldScorer
    floor: float
    n_partners: int
    keeps_all: bool

    def __call__(self, shard: range, n_jobs: int | None) -> ShardResult:
        scorer, attributes = self.scorer, self.scorer.attributes

        def score(keys: Keys) -> tuple[Keys, Floats]:
            return keys, scorer.score_rows(keys, scorer.rows(keys, n_jobs), n_jobs)

        parts = map_blocks(score, self.space, shard, len(attributes.names), n_jobs)
        scored = ScoredPairs(*map(np.concatenate, zip(*parts, strict=True)))
        return ShardResult(
            scored[scored.scores >= self.floor],
            scored.among_best(attributes.n_proteins, self.n_partners),
            scored.scores if self.keeps_all else None,
        )


@dataclass(frozen=True)
class Ranking:
    """The top of the search space, best first. Pairs of equal score share their figures.

    Attributes
    ----------
    precision
        The estimated precision of the list down to here, or of a longer one if that is higher.
    known_share
        The share of the list down to here that is known to interact.
    """

    keys: Keys
    scores: Floats
    known: Mask
    precision: Floats
    known_share: Floats

    @classmethod
    def of(cls, top: ScoredPairs, positives: Keys, n_pairs: int, prevalence: float) -> Ranking:
        """Rank ``top``, which must hold every pair that scores as high as any of its own."""
        order = np.argsort(-top.scores, kind="stable")
        keys, scores = top.keys[order], top.scores[order]
        known = locate(keys, positives) >= 0
        listed = np.searchsorted(-scores, -scores, side="right")
        found = np.cumsum(known)[listed - 1]
        # Two last rows stand for all the known and the unlabelled pairs that rank lower.
        n_unlisted = len(positives) - known.sum()
        weights = np.r_[np.ones(len(keys)), n_unlisted, n_pairs - len(keys) - n_unlisted]
        curve = precision_recall(
            np.r_[known, 1, 0], np.r_[scores, -np.inf, -np.inf], prevalence, weights
        )
        points = np.searchsorted(-curve.thresholds, -scores)
        best_below = np.maximum.accumulate(curve.precision[points][::-1])[::-1]
        return cls(keys, scores, known, best_below, found / listed)

    def head(self, count: int) -> Ranking:
        """The first ``count`` pairs."""
        return Ranking(**{name: values[:count] for name, values in vars(self).items()})
