"""How far to trust a ranking: whether it beats chance, and how likely a new pair is to be true."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import logit

from vicinal.arrays import Floats, Indices, Mask
from vicinal.interactions.pairs import Keys, pair_ends
from vicinal.stats.calibration import Calibration

type Verdict = Literal["signal", "study bias", "chance"]
NO_SIGNAL = {
    "chance": "The ranking is no better than chance.",
    "study bias": "The ranking is no better than chance among equally well-studied proteins: "
    "it shows study bias, and not who interacts.",
}
LEAST_PROBABILITY = 0.2
"""As a share of the wanted precision. Less likely pairs would only pad the list."""

_RECALLS = (0.05, 0.2, 0.5, 0.8)
_SIGNIFICANT_Z, _MIN_HITS, _MIN_MATCHED = 3, 5, 20
_USUAL_EXCESS = 4
"""How many times more often matched than random pairs score high, from true hubs alone."""
_MATCHED_CREDIT = 1.5
_FLAT, _SHARPNESS = 0.001, 4


def matched_weights(keys: Keys, labels: Mask, weights: Floats, folds: Indices) -> Floats:
    """Makes each fold's negatives stand for its positives' own proteins, paired again at random."""
    ends = np.column_stack(pair_ends(keys))
    degrees = np.zeros((folds.max() + 1, ends.max() + 1))
    np.add.at(degrees, (folds[labels, None], ends[labels]), 1)
    matched = np.where(labels, 0, weights * degrees[folds[:, None], ends].prod(axis=1))
    totals = np.bincount(folds, matched)[folds]
    np.divide(matched * np.bincount(folds, labels)[folds], totals, out=matched, where=totals > 0)
    return np.where(labels, weights, matched)


@dataclass(frozen=True)
class Negatives:
    """Held-out scores of unlabelled pairs, and their weights."""

    scores: Floats
    weights: Floats

    @property
    def effective_count(self) -> float:
        return float(self.weights.sum() ** 2 / np.sum(self.weights**2)) if self.weights.any() else 0

    def share_from(self, score: float) -> float:
        return float(self.weights[self.scores >= score].sum() / self.weights.sum())

    def lose_to(self, positives: Floats, factor: float = 1) -> bool:
        """Whether, at some depth, a significantly and ``factor`` times larger share is above it."""
        error = np.sqrt(1 / len(positives) + 1 / self.effective_count) / 2
        for recall in _RECALLS:
            score = _score_at(positives, recall)
            found, false = np.mean(positives >= score), min(self.share_from(score), 1)
            gap = np.arcsin(np.sqrt(found)) - np.arcsin(np.sqrt(false))
            if gap > _SIGNIFICANT_Z * error and found > factor * false:
                return True
        return False


def verdict_on(positives: Floats, random: Negatives, matched: Negatives) -> Verdict:
    """Whether the known pairs outscore random pairs, and then pairs of equally studied proteins."""
    if not random.lose_to(positives):
        return "chance"
    # Among the most studied proteins few pairs are left unlabelled, so a small lead means nothing.
    is_bias = matched.effective_count >= _MIN_MATCHED and not matched.lose_to(positives, 2)
    return "study bias" if is_bias else "signal"


def credit_for_pairs(positives: Floats, random: Negatives, matched: Negatives) -> float:
    """The share of the log-odds to believe, given how much survives against matched pairs."""
    score = _score_at(positives, _RECALLS[1])
    found, false = np.mean(positives >= score), max(random.share_from(score), 1e-9)
    count = matched.effective_count
    hits = count * matched.share_from(score) if count else 0
    false_matched = (hits + 1) / (count + 1 / (_USUAL_EXCESS * false))
    if found <= false:
        return 0
    return _MATCHED_CREDIT * float(np.log(found / false_matched) / np.log(found / false))


def chances_of_new_pairs(
    calibration: Calibration, prevalence: float, share_true: float, positives: Floats, credit: float
) -> Calibration:
    """From a score to the chance that an unlabelled pair interacts, when ``share_true`` of them do.

    If the known pairs are a fair sample, that chance is ``share_true`` times the likelihood ratio.
    Where this passes 1 they cannot be, so the log of the ratio is shrunk until it no longer does.
    """
    ratio_at_top = calibration.log_odds(_score_at(positives, 0.1)) - logit(prevalence)
    credit = np.clip(min(credit, -np.log(share_true) / max(ratio_at_top, _FLAT)), _FLAT, 1)
    knots = np.linspace(calibration.knots[:-1], calibration.knots[1:], 8, endpoint=False, axis=1)
    knots = np.r_[knots.ravel(), calibration.knots[-1]]
    log_chances = np.log(share_true) + credit * (calibration.log_odds(knots) - logit(prevalence))
    log_chances = -np.logaddexp(0, -_SHARPNESS * log_chances) / _SHARPNESS  # bends to stay below 1
    heights = log_chances - np.log(np.maximum(-np.expm1(log_chances), 1e-300))
    return Calibration(knots, np.maximum.accumulate(heights) + 1e-9 * np.arange(len(knots)))


def running_precision(probabilities: Floats, counts: Floats) -> Floats:
    """The mean probability down to each row, where a row stands for ``counts`` new pairs."""
    totals = np.cumsum(counts)
    return np.divide(
        np.cumsum(probabilities * counts), totals, probabilities.copy(), where=totals > 0
    )


def reaches(precision: float, probabilities: Floats, running: Floats) -> Mask:
    """Which rows of a list, best first, belong to the part that has ``precision``."""
    return (running >= precision) & (probabilities >= LEAST_PROBABILITY * precision)


def _score_at(positives: Floats, recall: float) -> float:
    count = min(max(int(recall * len(positives)), _MIN_HITS), len(positives))
    return float(np.partition(positives, -count)[-count])
