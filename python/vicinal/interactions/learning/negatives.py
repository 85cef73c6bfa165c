"""Unlabelled pairs to stand for the negatives: random ones, or ones mined from the whole space.

Random pairs are nearly all easy, and say little about the top of the ranking, where precision is
decided. Mining keeps each pair with a chance that rises with a cheap model's score, and gives it
the inverse of that chance as its weight, so that the sample still represents the whole space.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from vicinal.arrays import Floats, Indices
from vicinal.interactions.learning.folds import PairFolds
from vicinal.interactions.learning.forests import FoldForest
from vicinal.interactions.learning.model import FoldScorer, WeightedPairs
from vicinal.interactions.learning.recipes import fit_small
from vicinal.interactions.pairs import (
    EveryFew,
    Keys,
    degrees_of,
    locate,
    pair_draws,
    pair_ends,
    paired_again,
)
from vicinal.interactions.study.data import PreparedStudy
from vicinal.interactions.workers import Workers, map_blocks
from vicinal.runtime import side_by_side

UNIFORM_HELD_OUT = 300_000
MIN_MINER_POSITIVES = 5
PILOT_PAIRS = 200_000
_UNIFORM_SHARE = 0.25
"""The part of the training negatives that is drawn without regard to the score."""
_HELD_OUT_BOOST = 4
_LONGEST_STEP, _SMALLEST_POOL = 10, 1_500_000
_MATCHED_HELD_OUT = 5000
_MATCHED_DRAWS = 20_000
"""The matched pairs that each fold's miner gets to choose from."""
_STRANGER_DEGREE = 0.06
"""What a protein without a known partner in a fold counts there, so that it can be drawn."""


@dataclass(frozen=True)
class _Thinning:
    """From a miner's score to the chance of being trained on, with an entry for each fold."""

    floors: Floats
    shifts: Floats

    @classmethod
    def fit(cls, rates: list[float], samples: list[Floats]) -> Self:
        """To keep ``rates`` of pairs that score like ``samples`` (-inf without a miner)."""
        floors, shifts = np.array(rates), np.zeros(len(rates))
        for fold, (rate, scores) in enumerate(zip(rates, samples, strict=True)):
            if rate < 1 and len(scores) and np.isfinite(scores).all():
                floors[fold] = _UNIFORM_SHARE * rate
                shifts[fold] = _shift_for(scores, (1 - _UNIFORM_SHARE) * rate)
        return cls(floors, shifts)

    def chances(self, folds: Indices, scores: Floats) -> Floats:
        shifted = scores + self.shifts[folds]
        return self.floors[folds] + np.exp(np.minimum(shifted, 0))


@dataclass(frozen=True)
class _Sampler:
    """Draws from one shard. A pair's fate depends only on its own fold's labels and on a hash."""

    pool: EveryFew
    miners: FoldScorer
    seed: int
    thinning: _Thinning

    def __call__(self, shard: range, n_jobs: int | None) -> tuple[Keys, Floats]:
        """The pairs to hold out, with their miners' scores."""

        def draw(keys: Keys) -> tuple[Keys, Floats]:
            scores = self.scores(keys, n_jobs)
            chances = self.thinning.chances(self.miners.folds.of(keys), scores)
            is_drawn = pair_draws(keys, self.seed) < self.held_out_chance(chances)
            return keys[is_drawn], scores[is_drawn]

        parts = map_blocks(draw, self.pool, shard, len(self.miners.attributes.names), n_jobs)
        keys, scores = map(np.concatenate, zip(*parts, strict=True))
        return keys, scores

    def scores(self, keys: Keys, n_jobs: int | None) -> Floats:
        if not any(self.miners.forests):
            return np.full(len(keys), -np.inf)
        return self.miners.score_pairs(keys, n_jobs)

    def held_out_chance(self, chance: Floats) -> Floats:
        return np.maximum(_HELD_OUT_BOOST * chance, UNIFORM_HELD_OUT / self.pool.whole.size)


class _Matched:
    """Pairs of the proteins that a fold's positives have, which are as well studied as those."""

    def __init__(self, study: PreparedStudy, sampler: _Sampler, wanted: int, n_jobs: int | None):
        folds, n_proteins = sampler.miners.folds, len(study.proteins)
        positive_folds, self._n_draws = folds.of(study.positives), _MATCHED_DRAWS * folds.count
        self._shares, drawn = np.empty((folds.count, n_proteins)), []
        for fold in range(folds.count):
            degrees = degrees_of(study.positives[positive_folds == fold], n_proteins)
            self._shares[fold] = (degrees + _STRANGER_DEGREE) / np.sum(degrees + _STRANGER_DEGREE)
            keys = np.unique(paired_again(self._shares[fold], self._n_draws, sampler.seed + fold))
            drawn.append(keys[study.space.contains(keys) & (folds.of(keys) == fold)])
        self.keys = np.sort(np.concatenate(drawn))
        self.scores, own_folds = sampler.scores(self.keys, n_jobs), folds.of(self.keys)
        samples = [self.scores[own_folds == fold] for fold in range(folds.count)]
        rates = [wanted / folds.count / max(len(keys), 1) for keys in drawn]
        self.thinning = _Thinning.fit(rates, samples)

    def share_drawn(self, keys: Keys, folds: Indices) -> Floats:
        """The chance that each pair had of being among ``self.keys``."""
        a, b = (self._shares[folds, end] for end in pair_ends(keys))
        return -np.expm1(-2 * self._n_draws * a * b)


def draw_examples(
    study: PreparedStudy, folds: PairFolds, seed: int, workers: Workers
) -> tuple[WeightedPairs, WeightedPairs]:
    """The rows to train on, and a larger set that includes them to calibrate on.

    Both hold every known positive and negative, with weight 1. The combined score mines only a
    part of a large space, and takes half of its negatives from matched pairs.
    """
    settings, size, n_jobs = study.training, study.space.size, workers.n_jobs
    wanted, step, n_matched = settings.n_negatives or min(max(size // 500, 15_000), 150_000), 1, 0
    if settings.scoring == "combined":
        wanted = settings.n_negatives or min(max(12 * len(study.positives), 10_000), 60_000)
        step = int(np.clip(size // max(_SMALLEST_POOL, 10 * wanted), 1, _LONGEST_STEP))
        n_matched = wanted // 2 if settings.negatives == "mined" else 0
    sampler = _make_sampler(
        study, folds, seed, EveryFew(study.space, step), wanted - n_matched, n_jobs
    )
    shards = workers.shards_of(sampler.pool)
    drawn = dict(workers.run(sampler, shards, "Choosing negatives"))
    pooled, scores = (np.concatenate(part) for part in zip(*map(drawn.get, shards), strict=True))
    matched = _Matched(study, sampler, n_matched or _MATCHED_HELD_OUT, n_jobs)
    keys, first = np.unique(np.r_[pooled, matched.keys], return_index=True)
    scores = np.r_[scores, matched.scores][first]
    known = np.union1d(study.positives, study.negatives)
    is_unlabelled = ~study.is_known(keys) & (locate(keys, study.negatives) < 0)
    keys, scores = keys[is_unlabelled], scores[is_unlabelled]
    own_folds = folds.of(keys)

    def sample(boosted: Callable[[Floats], Floats], with_matched: bool) -> WeightedPairs:
        chances = np.minimum(boosted(sampler.thinning.chances(own_folds, scores)), 1)
        is_drawn = (locate(keys, pooled) >= 0) & (pair_draws(keys, seed) < chances)
        chances *= sampler.pool.size / size
        if with_matched:
            second = np.minimum(boosted(matched.thinning.chances(own_folds, scores)), 1)
            is_matched = locate(keys, matched.keys) >= 0
            is_drawn |= is_matched & (pair_draws(keys, seed + 1) < second)
            chances += (1 - chances) * second * matched.share_drawn(keys, own_folds)
        chosen = np.r_[keys[is_drawn], known]
        order, weights = np.argsort(chosen), np.r_[1 / chances[is_drawn], np.ones(len(known))]
        labels = locate(chosen[order], study.positives) >= 0
        return WeightedPairs(chosen[order], labels.astype(np.int8), weights[order])

    return sample(lambda chances: chances, n_matched > 0), sample(sampler.held_out_chance, True)


def _make_sampler(
    study: PreparedStudy,
    folds: PairFolds,
    seed: int,
    pool: EveryFew,
    wanted: int,
    n_jobs: int | None,
) -> _Sampler:
    rate, samples = wanted / pool.size, [np.empty(0)] * folds.count
    miners: list[FoldForest | None] = [None] * folds.count
    if study.training.negatives == "mined" and rate < 1:
        pilot = study.space.sample(PILOT_PAIRS, seed)
        keys = np.union1d(study.positives, pilot)
        rows, own_folds = study.attributes.rows(keys, n_jobs), folds.of(keys)
        labels, is_pilot = (locate(keys, own) >= 0 for own in (study.positives, pilot))

        def fit_within(fold: int) -> tuple[FoldForest | None, Floats]:
            # A miner sees one fold and draws from it alone, so no other fold's rows depend on it.
            positives, random = (
                np.flatnonzero(own & (own_folds == fold)) for own in (labels, is_pilot)
            )
            if len(positives) < MIN_MINER_POSITIVES:
                return None, np.empty(0)
            used = np.union1d(positives, random[::4])
            miner = fit_small(rows[used], labels[used], None, seed + (fold << 32), n_jobs)
            return miner, miner.score(rows[random], n_jobs)

        for fold, fitted in enumerate(side_by_side(fit_within, range(folds.count), n_jobs)):
            miners[fold], samples[fold] = fitted
    thinning = _Thinning.fit([rate] * folds.count, samples)
    return _Sampler(pool, FoldScorer(study.attributes, folds, miners), seed, thinning)


def _shift_for(scores: Floats, rate: float) -> float:
    """The shift at which ``min(1, exp(scores + shift))`` has the mean ``rate``."""
    from scipy.optimize import brentq

    def excess(shift: float) -> float:
        return float(np.exp(np.minimum(scores + shift, 0)).mean() - rate)

    # Rounded, so that the last bits of exp on another machine cannot change the sample.
    return round(brentq(excess, np.log(rate) - scores.max() - 1, -scores.min()), 3)
