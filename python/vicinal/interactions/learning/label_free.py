"""Ranking without known pairs: the experiments' own scores, against those of their decoys."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc, logit

from vicinal.arrays import Floats, Matrix, Scores
from vicinal.interactions.learning.folds import PairFolds
from vicinal.interactions.learning.model import CrossFitModel, WeightedPairs
from vicinal.interactions.learning.plain import PlainScore
from vicinal.interactions.pairs import EveryFew
from vicinal.interactions.study.data import PreparedStudy
from vicinal.interactions.workers import block_size, split
from vicinal.runtime import report_progress
from vicinal.stats.calibration import Calibration

_COMPARED_PAIRS, _MOST_ROUNDS = 4_000_000, 10
_KNOTS, _FEWEST_ABOVE_A_KNOT = 24, 10
_SIGNIFICANT_P, _LEAST_EXCESS = 1e-4, 1.4
_USUAL_EXCESS = 1.1
"""No decoy is perfect, so this many pairs for each of them are no sign of a signal."""
_KEPT_IN_FULL = 20_000
_LEAST_CHANCE = 1e-4


@dataclass(frozen=True)
class LabelFreeScore:
    """Stands in for a forest: how surprising a pair's scores would be in decoys."""

    plain: PlainScore

    def score(self, rows: Matrix, n_jobs: int | None = -1) -> Scores:
        return self.plain.score(rows)


def rank_without_labels(study: PreparedStudy, n_jobs: int | None = -1) -> CrossFitModel:
    """A model whose probability is one less the local false discovery rate."""
    report_progress("Scoring decoys", 0, 1)
    sample = EveryFew(study.space, math.ceil(study.space.size / _COMPARED_PAIRS))
    keys, attributes = sample.block(0, sample.size), study.attributes
    turns = range(min(_COMPARED_PAIRS // len(keys), _MOST_ROUNDS) or 1)
    decoys = np.column_stack(
        [np.hstack([own(keys, turn, n_jobs) for turn in turns]) for own in study.decoys.values()]
    )
    surprises, signs = list(map(_surprise, decoys.T)), [1] * len(study.decoys)
    columns = [attributes.sources.index(source) for source in study.decoys]
    plain = PlainScore(columns, signs, surprises)
    blocks = split(len(keys), block_size(len(attributes.names)))
    scores = np.concatenate(
        [plain.score(attributes.rows(keys[own.start : own.stop], n_jobs)) for own in blocks]
    )
    decoy_scores = PlainScore(list(range(len(columns))), signs, surprises).score(decoys)
    chances, has_signal = chances_against_decoys(scores, decoy_scores)

    # The best pairs, and a few of the rest, tell how many pairs lie above any score.
    step = math.ceil(len(keys) / _KEPT_IN_FULL)
    is_top = scores > np.quantile(scores, 1 - 1 / step)
    kept = is_top | (np.arange(len(keys)) % step == 0)
    weights = np.where(is_top[kept], 1, step) * study.space.size / len(keys)
    held = WeightedPairs(keys[kept], np.zeros(len(weights), np.int8), weights)
    report_progress("Scoring decoys", 1, 1)
    return CrossFitModel(
        attributes,
        PairFolds(1, 0, keys[:0], keys[:0]),
        [LabelFreeScore(plain)],  # type: ignore[list-item]
        training=WeightedPairs(held.keys[:0], held.labels[:0], weights[:0]),
        held_out=held,
        held_out_scores=scores[kept],
        calibration=chances,
        prevalence=study.prevalence,
        verdict="signal" if has_signal else "chance",
    )


def _surprise(decoys: Matrix) -> Calibration:
    """From a score to -ln of the share of decoys that reach it. It never falls below 0."""
    values = np.sort(decoys[~np.isnan(decoys)]).astype(np.float64)
    if not len(values):
        return Calibration(np.array([0.0, 1.0]), np.array([0.0, 1.0]))
    above = np.geomspace(min(_FEWEST_ABOVE_A_KNOT, len(values)), len(values), _KNOTS)
    knots = np.unique(values[-above.round().astype(int)])
    heights = np.log(len(values) / (len(values) - np.searchsorted(values, knots)))
    # Beyond the decoys it goes on at the mean slope of their upper half, which is steadier.
    middle = np.searchsorted(heights, heights[-1] / 2, side="right") - 1
    span, rise = float(knots[-1] - knots[middle]), float(heights[-1] - heights[middle])
    span, rise = (span, rise) if span else (1, 1)
    return Calibration(np.r_[knots, knots[-1] + span], np.r_[heights, heights[-1] + rise])


def chances_against_decoys(scores: Floats, decoys: Floats) -> tuple[Calibration, bool]:
    """The chance that a pair of each score is true, and whether the pairs outscore decoys at all.

    Among the pairs above a score, as many are taken to be false as a round of decoys has above it,
    with one added to their total. The local rate is the slope of that count, made monotone.
    """
    from scipy.optimize import isotonic_regression

    levels, counts = (own[::-1] for own in np.unique(scores, return_counts=True))
    n_pairs = np.cumsum(counts)
    n_decoys = len(decoys) - np.searchsorted(np.sort(decoys), levels)
    rounds = len(decoys) / len(scores)
    is_ahead = n_pairs > _LEAST_EXCESS * n_decoys / rounds
    share = _USUAL_EXCESS / (_USUAL_EXCESS + rounds)
    by_chance = bdtrc(n_pairs[is_ahead] - 1, (n_pairs + n_decoys)[is_ahead], share)
    rates = np.diff(n_decoys + 1, prepend=0) / (rounds * counts)
    fitted = isotonic_regression(rates, weights=counts)
    starts, stops = fitted.blocks[:-1], fitted.blocks[1:]
    chances = np.clip(1 - fitted.x[starts], _LEAST_CHANCE, 1 - _LEAST_CHANCE)
    # Each step is level from its lowest score to its highest, and so are the two ends beyond.
    knots = np.r_[levels[0] + 1, np.c_[levels[starts], levels[stops - 1]].ravel(), levels[-1] - 1]
    knots, first = np.unique(knots, return_index=True)
    heights = logit(np.r_[chances[0], np.repeat(chances, 2), chances[-1]][first])
    has_signal = bool((by_chance < _SIGNIFICANT_P).any())
    return Calibration(knots.astype(np.float64), heights + 1e-9 * np.arange(len(knots))), has_signal
