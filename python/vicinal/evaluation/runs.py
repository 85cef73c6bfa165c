"""What a finished run's own held-out scores say of it."""

from dataclasses import replace

import numpy as np
import polars as pl

from vicinal.arrays import Floats
from vicinal.evaluation import importance
from vicinal.evaluation.controls import DEGREE
from vicinal.evaluation.figures import Judge, reliability, thinned
from vicinal.evaluation.problems import cross_fitted
from vicinal.evaluation.results import ALL_PAIRS, MATCHED, OURS, SUBSETS, Evaluation
from vicinal.evaluation.similarity import similarity_sample
from vicinal.interactions.pairs import pair_ends
from vicinal.interactions.results.run import Run
from vicinal.stats.curves import precision_recall

_MAX_POSITIVES = 5000


def assess_run(run: Run, precision: float, seed: int = 0) -> Evaluation:
    """The cross-fitted scores are held out from the forests, though not from the calibration."""
    study, model, held = run.study, run.model, run.model.held_out
    labels, trained = held.labels > 0, cross_fitted(model, held.keys, run.cutoff, run.n_jobs)
    degrees = _degrees(run)
    scores = {OURS: model.held_out_scores, DEGREE: np.log1p(degrees).sum(axis=1)}
    groups = None
    if study.groups is not None:
        groups = np.zeros(len(labels), dtype=np.int64)
        groups[labels] = study.groups
    judge = Judge(labels, held.weights, groups, study.prevalence, precision, seed)
    everyone = np.ones(len(labels), dtype=bool)
    cases = [
        (OURS, ALL_PAIRS, judge, everyone),
        (OURS, MATCHED, replace(judge, weights=model.matched_weights()), everyone),
        (DEGREE, ALL_PAIRS, judge, everyone),
        *((OURS, name, judge, (degrees > 0).sum(axis=1) == n) for n, name in SUBSETS.items()),
    ]
    figures = [
        {"method": method, "subset": subset, **found}
        for method, subset, own, rows in cases
        if (found := own.figures([scores[method]], [rows & (own.weights > 0)]))
    ]
    curves = {
        name: precision_recall(labels, own, study.prevalence, held.weights)
        for name, own in scores.items()
    }

    weights = held.weights.copy()
    weights[np.random.default_rng(seed).permutation(np.flatnonzero(labels))[_MAX_POSITIVES:]] = 0
    rows, weights = thinned(labels, scores[OURS], weights, 4 * importance.N_NEGATIVES, seed)
    by_attribute, by_source = importance.importances(
        trained,
        rows,
        labels[rows],
        weights,
        prevalence=study.prevalence,
        by_attribute=False,
        seed=seed,
    )
    return Evaluation(
        study.prevalence,
        precision,
        groups is not None,
        pl.DataFrame(figures),
        curves,
        curves[OURS].at_cutoff(np.nextafter(run.cutoff, -np.inf)),
        reliability(
            labels, model.calibration.log_odds(scores[OURS]), study.prevalence, held.weights
        ),
        importance.averaged([by_attribute]),
        importance.averaged([by_source]),
        sample=similarity_sample(trained, labels, held.weights, seed, run.n_jobs),
        probabilities=model.probability(scores[OURS]),
    )


def _degrees(run: Run) -> Floats:
    """The known partners that each protein of a held-out pair has in the other folds."""
    held, folds = run.model.held_out, run.model.folds
    ends, fold_of = np.column_stack(pair_ends(held.keys)), folds.of(held.keys)
    counts = np.zeros((folds.count, len(run.study.proteins)))
    np.add.at(counts, (fold_of[held.labels > 0, None], ends[held.labels > 0]), 1)
    return (counts.sum(axis=0) - counts)[fold_of[:, None], ends]
