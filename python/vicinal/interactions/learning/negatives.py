"""Unlabelled pairs to stand for the negatives: random ones, or ones mined from the whole space.

Random pairs are nearly all easy, and say little about the top of the ranking, where precision is
decided. Mining keeps each pair with a chance that rises with a cheap model's score, and gives it
the inverse of that chance as its weight, so that the sample still represents the whole space.
"""

from dataclasses import dataclass

import numpy as np

from vicinal.arrays import Floats
from vicinal.interactions.learning.folds import PairFolds
from vicinal.interactions.learning.model import FoldForest, FoldScorer, WeightedPairs
from vicinal.interactions.learning.recipes import fit_miner
from vicinal.interactions.pairs import Keys, SearchSpace, locate, pair_draws
from vicinal.interactions.study.data import PreparedStudy
from vicinal.interactions.workers import Workers, map_blocks, side_by_side

UNIFORM_HELD_OUT = 300_000
MIN_MINER_POSITIVES = 5
_PILOT_PAIRS = 200_000
_UNIFORM_SHARE = 0.25
"""The part of the training negatives that is drawn without regard to the score."""
_HELD_OUT_BOOST = 4


@dataclass(frozen=True)
class _Sampler:
    """Draws from one shard. A pair's fate depends only on its own fold's labels and on a hash."""

    space: SearchSpace
    miners: FoldScorer
    seed: int
    floors: Floats
    """For each fold, the least chance of being trained on."""
    shifts: Floats
    """For each fold, what turns its miner's score into the log of a chance."""

    def __call__(self, shard: range, n_jobs: int | None) -> tuple[Keys, Floats]:
        def draw(keys: Keys) -> tuple[Keys, Floats]:
            folds = self.miners.folds.of(keys)
            chances = self.floors[folds]
            if any(self.miners.forests):
                scores = self.miners.score_rows(keys, self.miners.rows(keys, n_jobs), n_jobs)
                chances += np.exp(np.minimum(scores + self.shifts[folds], 0))
            is_drawn = pair_draws(keys, self.seed) < self.held_out_chance(chances)
            return keys[is_drawn], chances[is_drawn]

        parts = map_blocks(draw, self.space, shard, len(self.miners.attributes.names), n_jobs)
        keys, chances = map(np.concatenate, zip(*parts, strict=True))
        return keys, chances

    def held_out_chance(self, chance: Floats) -> Floats:
        return np.maximum(_HELD_OUT_BOOST * chance, UNIFORM_HELD_OUT / self.space.size)


def draw_examples(
    study: PreparedStudy, folds: PairFolds, seed: int, workers: Workers
) -> tuple[WeightedPairs, WeightedPairs]:
    """The rows to train on, and a larger set that includes them to calibrate on.

    Both hold every known positive and negative, with weight 1.
    """
    sampler = _make_sampler(study, folds, seed, workers.n_jobs)
    shards = workers.shards_of(study.space)
    drawn = dict(workers.run(sampler, shards, "Choosing negatives"))
    keys, chances = (np.concatenate(part) for part in zip(*map(drawn.get, shards), strict=True))
    known = np.union1d(study.positives, study.negatives)
    is_unlabelled = locate(keys, known) < 0
    keys, chances = keys[is_unlabelled], chances[is_unlabelled]

    def with_known(keys: Keys, chances: Floats) -> WeightedPairs:
        keys, weights = np.r_[keys, known], np.r_[1 / np.minimum(chances, 1), np.ones(len(known))]
        order = np.argsort(keys)
        labels = locate(keys[order], study.positives) >= 0
        return WeightedPairs(keys[order], labels.astype(np.int8), weights[order])

    is_trained_on = pair_draws(keys, seed) < chances
    training = with_known(keys[is_trained_on], chances[is_trained_on])
    return training, with_known(keys, sampler.held_out_chance(chances))


def _make_sampler(
    study: PreparedStudy, folds: PairFolds, seed: int, n_jobs: int | None
) -> _Sampler:
    wanted = study.training.n_negatives or min(max(study.space.size // 500, 15_000), 150_000)
    rate = wanted / study.space.size
    floors, shifts = np.full(folds.count, rate), np.zeros(folds.count)
    miners: list[FoldForest | None] = [None] * folds.count
    if study.training.negatives == "mined" and rate < 1:
        pilot = study.space.sample(_PILOT_PAIRS, seed)
        pilot_folds, positive_folds = folds.of(pilot), folds.of(study.positives)

        def fit_within(fold: int) -> tuple[FoldForest | None, float, float]:
            # A miner sees one fold and draws from it alone, so no other fold's rows depend on it.
            positives, random = study.positives[positive_folds == fold], pilot[pilot_folds == fold]
            if len(positives) < MIN_MINER_POSITIVES:
                return None, rate, 0
            keys = np.union1d(positives, random[::4])
            labels = locate(keys, positives) >= 0
            miner = fit_miner(
                study.attributes.rows(keys, n_jobs), labels, seed + (fold << 32), n_jobs
            )
            scores = miner.score(study.attributes.rows(random, n_jobs), n_jobs)
            return miner, _UNIFORM_SHARE * rate, _shift_for(scores, (1 - _UNIFORM_SHARE) * rate)

        for fold, fitted in enumerate(side_by_side(fit_within, range(folds.count), n_jobs)):
            miners[fold], floors[fold], shifts[fold] = fitted
    return _Sampler(study.space, FoldScorer(study.attributes, folds, miners), seed, floors, shifts)


def _shift_for(scores: Floats, rate: float) -> float:
    """The shift at which ``min(1, exp(scores + shift))`` has the mean ``rate``."""
    from scipy.optimize import brentq

    def excess(shift: float) -> float:
        return float(np.exp(np.minimum(scores + shift, 0)).mean() - rate)

    # Rounded, so that the last bits of exp on another machine cannot change the sample.
    return round(brentq(excess, np.log(rate) - scores.max() - 1, -scores.min()), 3)
