"""The ranking: every pair of the search space is scored, and only the best are kept."""

from dataclasses import dataclass

import numpy as np

from vicinal._core import pairs as core
from vicinal.arrays import Floats, Indices, Mask
from vicinal.interactions.learning.model import CrossFitModel, FoldScorer
from vicinal.interactions.learning.trust import reaches, running_precision
from vicinal.interactions.pairs import Keys, SearchSpace, pair_ends
from vicinal.interactions.study.data import PreparedStudy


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
        keys = self.space.block(shard.start, shard.stop)
        scored = ScoredPairs(keys, self.scorer.score_pairs(keys, n_jobs))
        return ShardResult(
            scored[scored.scores >= self.floor],
            scored.among_best(self.scorer.attributes.n_proteins, self.n_partners),
            scored.scores if self.keeps_all else None,
        )


@dataclass(frozen=True)
class Ranking:
    """The top of the search space, best first. Pairs of equal score share their figures.

    Attributes
    ----------
    precision
        The mean probability of the new pairs down to here.
    known_share
        The share of the list down to here that is known to interact.
    """

    keys: Keys
    scores: Floats
    known: Mask
    precision: Floats
    known_share: Floats

    @classmethod
    def of(cls, top: ScoredPairs, study: PreparedStudy, model: CrossFitModel) -> Ranking:
        """Rank ``top``, which must hold every pair that scores as high as any of its own."""
        order = np.argsort(-top.scores, kind="stable")
        keys, scores = top.keys[order], top.scores[order]
        known, listed = study.is_known(keys), np.searchsorted(-scores, -scores, side="right")
        precision = running_precision(model.probability(scores), 1.0 - known)
        return cls(
            keys, scores, known, precision[listed - 1], np.cumsum(known)[listed - 1] / listed
        )

    def called(self, model: CrossFitModel, precision: float) -> Ranking:
        """The part whose new pairs have ``precision``; none of it, if the model found no signal."""
        passes = reaches(precision, model.probability(self.scores), self.precision)
        return self.head(int(passes.sum()) if model.verdict == "signal" else 0)

    @property
    def cutoff(self) -> float:
        """The lowest score; infinite if there is none."""
        return float(self.scores.min(initial=np.inf))

    def head(self, count: int) -> Ranking:
        """The first ``count`` pairs."""
        return Ranking(**{name: values[:count] for name, values in vars(self).items()})
