"""From a prepared study to its cross-fitted model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from vicinal.arrays import Floats, Matrix
from vicinal.errors import InputError
from vicinal.interactions.learning import network, trust
from vicinal.interactions.learning.combined import Combiner
from vicinal.interactions.learning.folds import PairFolds
from vicinal.interactions.learning.forests import FoldForest
from vicinal.interactions.learning.model import CrossFitModel, FoldScorer, WeightedPairs
from vicinal.interactions.learning.negatives import draw_examples
from vicinal.interactions.learning.recipes import fit_forest, tempered
from vicinal.interactions.pairs import degrees_of, pair_ends
from vicinal.interactions.study.data import PreparedStudy
from vicinal.interactions.workers import Workers
from vicinal.runtime import report_progress, require_memory, side_by_side, thread_count
from vicinal.stats.calibration import Calibration

MIN_POSITIVES = 20


def train(study: PreparedStudy, *, seed: int = 0, workers: Workers | None = None) -> CrossFitModel:
    """Choose negatives, grow a forest for each fold, and calibrate on held-out scores.

    To train on only some of the positives, pass ``study.keeping(wanted)``.

    Parameters
    ----------
    study
        What `prepare` made.
    seed
        The same seed gives the same model.
    workers
        Where the work runs; by default on every core of this machine.

    Examples
    --------
    >>> from vicinal.interactions import Study, prepare
    >>> model = train(prepare(Study.from_file("demo/study.toml")))
    >>> model.verdict
    'signal'
    """
    check_trainable(study)
    workers, settings = workers or Workers(), study.training
    fold_seed, draw_seed, forest_seed = np.random.SeedSequence(seed).generate_state(3).tolist()
    folds, n_jobs = PairFolds.make(study, fold_seed), workers.n_jobs
    training, held_out = draw_examples(study, folds, draw_seed, workers)
    copies = 1 + 2 * min(folds.count, thread_count(n_jobs))
    n_bytes = 4 * copies * len(training.keys) * len(study.attributes.names)
    require_memory(n_bytes, "training", "lower n_negatives, or use fewer threads")
    rows, weights = study.attributes.rows(training.keys, n_jobs), training.weights.copy()
    weights[training.labels > 0] = _positive_weights(study)

    def for_each_fold[R](fit: Callable[[int, WeightedPairs, Matrix, int], R]) -> list[R]:
        def fit_without(fold: int) -> R:
            used = folds.trains(training.keys, fold)
            if len(np.unique(training.labels[used])) < 2:  # the fold's proteins are in every pair
                used = folds.of(training.keys) != fold
            own = WeightedPairs(training.keys[used], training.labels[used], weights[used])
            return fit(fold, own, rows[used], forest_seed + (fold << 32))

        fits: list[R] = []
        report_progress("Growing forests", 0, folds.count)
        for fitted in side_by_side(fit_without, range(folds.count), n_jobs):
            fits.append(fitted)
            report_progress("Growing forests", len(fits), folds.count)
        return fits

    def fit_one_rule(_: int, own: WeightedPairs, x: Matrix, seed: int) -> FoldForest:
        return fit_forest(x, own.labels, tempered(own.labels, own.weights), settings, seed, n_jobs)

    if settings.scoring == "combined":
        combiner = Combiner(study, folds, n_jobs)
        scorer = combiner.scorer(for_each_fold(combiner.fit))
    else:
        scorer = FoldScorer(study.attributes, folds, for_each_fold(fit_one_rule))
    scores = scorer.score_pairs(held_out.keys, n_jobs)
    calibration = Calibration.fit(held_out.labels, scores, study.prevalence, held_out.weights)
    model = CrossFitModel(
        **vars(scorer),
        training=training,
        held_out=held_out,
        held_out_scores=scores,
        calibration=calibration,
        prevalence=study.prevalence,
    )
    return _with_trust(model, study)


def _with_trust(model: CrossFitModel, study: PreparedStudy) -> CrossFitModel:
    scores, held = model.held_out_scores, model.held_out
    is_positive = held.labels > 0
    positives = scores[is_positive]
    random, matched = (
        trust.Negatives(scores[~is_positive], weights[~is_positive])
        for weights in (held.weights, model.matched_weights())
    )
    verdict = trust.verdict_on(positives, random, matched)
    credit = trust.credit_for_pairs(positives, random, matched) if verdict == "signal" else 0
    share_true = max(study.n_undiscovered, 0.5) / max(study.space.size - study.n_known, 1)
    chances = trust.chances_of_new_pairs(
        model.calibration, study.prevalence, share_true, positives, credit
    )
    return replace(model, chances=chances, verdict=verdict)


def _positive_weights(study: PreparedStudy) -> Floats:
    """A pair counts for less in a large complex, lest that one complex decide the fit."""
    if study.known_complexes is None:
        return np.ones(len(study.positives))
    degrees = degrees_of(study.positives, len(study.proteins))
    a, b = pair_ends(study.positives)
    return 1 / np.sqrt(np.minimum(degrees[a], degrees[b]))


def check_trainable(study: PreparedStudy) -> None:
    """Refuse a study with too few known interactions, or too few pairs without a label."""
    if study.is_label_free:
        raise InputError("this needs known interactions: give the study [known] or [complexes]")
    n_positives, place = len(study.positives), ", ".join(study.reports[0].files) or None
    if min(n_positives, study.space.size - n_positives) < MIN_POSITIVES:
        lost = "".join(f"; {n:,} {reason}" for reason, n in study.reports[0].set_aside.items())
        raise InputError(
            f"training needs at least {MIN_POSITIVES} known interactions and as many other pairs; "
            f"the search space has {n_positives:,} and {study.space.size - n_positives:,}{lost}",
            place,
        )
    if network.SOURCE in study.attributes.kernels:
        raise InputError(f"the name {network.SOURCE!r} is taken; call that source something else")
    if study.groups is not None and (count := len(np.unique(study.groups))) < study.training.folds:
        raise InputError(
            f"the complexes make {count} communities, too few to hold one out in each of "
            f"{study.training.folds} folds; lower folds",
            place,
        )
