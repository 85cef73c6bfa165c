"""The cross-fitted model: a forest for each fold, which has seen no pair that it scores."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vicinal.errors import InputError
from vicinal.interactions.attributes import PairAttributes
from vicinal.interactions.folds import PairFolds
from vicinal.interactions.forests import FoldForest, FoldScorer, fit_forest
from vicinal.interactions.negatives import WeightedPairs, draw_examples
from vicinal.interactions.pairs import Keys
from vicinal.interactions.preparation import PreparedStudy
from vicinal.interactions.shards import Workers, block_size, side_by_side, split
from vicinal.runtime import progress_to, report_progress, require_memory, thread_count
from vicinal.stats.calibration import Calibration
from vicinal.stats.curves import Curve, precision_recall

MIN_POSITIVES = 20
Floats = NDArray[np.float64]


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
        return _score(self.scorer, attributes, keys, n_jobs)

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


def train(study: PreparedStudy, *, seed: int = 0, workers: Workers | None = None) -> CrossFitModel:
    """Choose negatives, grow a forest for each fold, and calibrate on held-out scores.

    To train on only some of the positives, pass ``study.keeping(wanted)``.

    Parameters
    ----------
    workers
        Where the work runs; by default on every core of this machine.
    """
    check_trainable(study)
    workers, settings = workers or Workers(), study.training
    fold_seed, draw_seed, forest_seed = np.random.SeedSequence(seed).generate_state(3).tolist()
    folds = PairFolds.make(settings.folds, fold_seed, study.positives, study.groups)
    training, held_out = draw_examples(study, folds, draw_seed, workers)
    copies = 1 + 2 * min(folds.count, thread_count(workers.n_jobs))
    n_bytes = 4 * copies * len(training.keys) * len(study.attributes.names)
    require_memory(n_bytes, "training", "lower n_negatives, or use fewer threads")
    rows, row_folds = study.attributes.rows(training.keys, workers.n_jobs), folds.of(training.keys)

    def fit_without(fold: int) -> FoldForest:
        used, own_seed = row_folds != fold, forest_seed + (fold << 32)
        labels, weights = training.labels[used], training.weights[used]
        return fit_forest(rows[used], labels, weights, settings, own_seed, workers.n_jobs)

    forests: list[FoldForest] = []
    report_progress("Growing forests", 0, folds.count)
    for forest in side_by_side(fit_without, range(folds.count), workers.n_jobs):
        forests.append(forest)
        report_progress("Growing forests", len(forests), folds.count)
    scores = _score(FoldScorer(folds, forests), study.attributes, held_out.keys, workers.n_jobs)
    calibration = Calibration.fit(held_out.labels, scores, study.prevalence, held_out.weights)
    return CrossFitModel(folds, forests, training, held_out, scores, calibration, study.prevalence)


def check_trainable(study: PreparedStudy) -> None:
    """Refuse a study with too few known interactions, or too few pairs without a label."""
    n_positives, place = len(study.positives), ", ".join(study.reports[0].files) or None
    if min(n_positives, study.space.size - n_positives) < MIN_POSITIVES:
        lost = "".join(f"; {n:,} {reason}" for reason, n in study.reports[0].set_aside.items())
        raise InputError(
            f"training needs at least {MIN_POSITIVES} known interactions and as many other pairs; "
            f"the search space has {n_positives:,} and {study.space.size - n_positives:,}{lost}",
            place,
        )
    if study.groups is not None and (count := len(np.unique(study.groups))) < study.training.folds:
        raise InputError(
            f"the complexes overlap into {count} groups, too few to hold one out in each of "
            f"{study.training.folds} folds; leave out the largest with max_size, or lower folds",
            place,
        )


def _score(
    scorer: FoldScorer, attributes: PairAttributes, keys: Keys, n_jobs: int | None
) -> Floats:
    order, scores = np.argsort(keys, kind="stable"), np.empty(len(keys))
    with progress_to(None):
        for block in split(len(keys), block_size(len(attributes.names))):
            places = order[block.start : block.stop]
            scores[places] = scorer(keys[places], attributes.rows(keys[places], n_jobs), n_jobs)
    return scores
