"""From a prepared study to its cross-fitted model."""

import numpy as np

from vicinal.errors import InputError
from vicinal.interactions.learning.folds import PairFolds
from vicinal.interactions.learning.model import CrossFitModel, FoldForest, FoldScorer
from vicinal.interactions.learning.negatives import draw_examples
from vicinal.interactions.learning.recipes import fit_forest
from vicinal.interactions.study.data import PreparedStudy
from vicinal.interactions.workers import Workers, side_by_side
from vicinal.runtime import report_progress, require_memory, thread_count
from vicinal.stats.calibration import Calibration

MIN_POSITIVES = 20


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
    scorer = FoldScorer(study.attributes, folds, forests)
    scores = scorer.score_pairs(held_out.keys, workers.n_jobs)
    calibration = Calibration.fit(held_out.labels, scores, study.prevalence, held_out.weights)
    return CrossFitModel(
        study.attributes, folds, forests, training, held_out, scores, calibration, study.prevalence
    )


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
