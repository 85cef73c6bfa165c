"""Repeated cross-validation, with everything learned inside the fold."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy.special import expit

from vicinal.arrays import Floats, Indices, Mask
from vicinal.errors import InputError, Span, check_choice, checking
from vicinal.evaluation import importance
from vicinal.evaluation.controls import Baseline, controls, degrees
from vicinal.evaluation.figures import Judge, reliability, thinned
from vicinal.evaluation.problems import Problem, Trained
from vicinal.evaluation.results import ALL_PAIRS, MATCHED, OURS, SUBSETS, Evaluation
from vicinal.evaluation.similarity import similarity_sample
from vicinal.runtime import progress_to, report_progress
from vicinal.stats.curves import precision_recall, weights_at_prevalence
from vicinal.stats.folds import grouped_folds, stratified_folds
from vicinal.stats.support import Support

RANDOM_SPLIT = "all, groups split across folds"


@dataclass
class _Repeat:
    """Held-out results of one dealing of the folds."""

    folds: Indices
    """Each row's fold; -1 for a row that is only ever trained on."""
    scores: dict[str, Floats] = field(default_factory=dict)
    matched: list[Floats] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.is_held = self.folds >= 0
        self.is_called = np.zeros(len(self.folds), dtype=bool)
        self.n_proteins_seen = np.full(len(self.folds), -1)

    def run(
        self, problem: Problem, rivals: Mapping[str, Baseline], seed: int
    ) -> Iterator[tuple[Trained, Indices]]:
        """Fill in the results, yielding each fold's model and rows on the way."""
        self.scores = {name: np.zeros(len(self.folds)) for name in (OURS, *rivals)}
        for fold in range(self.folds.max() + 1):
            held = self.folds == fold
            rows = np.flatnonzero(held)
            with progress_to(None):
                model = problem.train(~held, seed + fold)
                self.scores[OURS][held] = model.log_odds(rows, model.rows(rows))
                if model.matched and rivals:
                    self.matched.append(model.matched(rows[problem.labels[rows]]))
            self.is_called[held] = self.scores[OURS][held] > model.cutoff
            for name, rival in rivals.items():
                self.scores[name][held] = rival(problem, ~held, held, seed + fold)
            if problem.ends is not None:
                self.n_proteins_seen[held] = (degrees(problem, ~held)[held] > 0).sum(axis=1)
            yield model, rows


def cross_validate(
    problem: Problem,
    *,
    folds: int = 5,
    repeats: int = 1,
    precision: float = 0.5,
    baselines: bool = False,
    test_rows: ArrayLike | None = None,
    seed: int = 0,
) -> Evaluation:
    """Evaluate on held-out rows. Groups, if the problem has any, are held out whole.

    Parameters
    ----------
    problem
        A `TableProblem` or a `StudyProblem`.
    folds, repeats
        The folds of each repeat, and how many times they are dealt.
    precision
        The precision at which recall is reported.
    baselines
        Whether to add scikit-learn's classifiers to the two controls.
    test_rows
        A mask: hold out just these rows, instead of each fold in turn.
    seed
        Of the folds and the forests.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from vicinal import SimilarityForestClassifier
    >>> from vicinal.evaluation import TableProblem
    >>> X, y = load_wine(return_X_y=True)
    >>> found = cross_validate(TableProblem(X, y == 1, SimilarityForestClassifier(20)), folds=2)
    """
    _check(problem, folds, repeats, precision)
    rivals = controls(problem)
    if baselines:
        from vicinal.evaluation.baselines import BASELINES  # slow to import

        rivals |= BASELINES
    seeds = np.random.default_rng(seed).integers(2**31, size=repeats).tolist()
    if test_rows is None:
        main = [_Repeat(_deal(problem, folds, own, by_group=True)) for own in seeds]
    else:
        with checking("test_rows"):
            is_tested = np.asarray(test_rows, dtype=bool).reshape(problem.labels.shape)
        if len(np.unique(2 * is_tested + problem.labels)) < 4:
            raise InputError("test_rows and the other rows must each hold both classes")
        main = [_Repeat(is_tested - np.intp(1)) for _ in seeds]
    loose = []
    if problem.groups is not None and test_rows is None:
        loose = [_Repeat(_deal(problem, folds, seeds[0], by_group=False))]

    tables, sample = [], None
    n_steps, done = sum(int(repeat.folds.max()) + 1 for repeat in main + loose), 0
    report_progress("Cross-validating", done, n_steps)
    for repeat, own_seed in zip(main + loose, seeds + seeds[:1], strict=False):
        is_main = not loose or repeat is not loose[0]
        for model, rows in repeat.run(problem, rivals if is_main else {}, own_seed):
            if repeat is main[0]:
                tables.append(_importances(problem, model, rows, repeat.scores[OURS], seed))
                sample = sample or similarity_sample(
                    model, problem.labels, problem.weights, seed, problem.n_jobs
                )
            report_progress("Cross-validating", done := done + 1, n_steps)
    assert sample is not None

    def pooled(of: Any) -> Any:
        return np.concatenate([of(repeat)[repeat.is_held] for repeat in main])

    labels, weights = pooled(lambda _: problem.labels), pooled(lambda _: problem.weights)
    scores = {
        name: pooled(lambda repeat, name=name: repeat.scores[name]) for name in main[0].scores
    }
    curves = {
        name: precision_recall(labels, own, problem.prevalence, weights)
        for name, own in scores.items()
    }
    at_cutoff = _precision_and_recall(
        labels, pooled(lambda repeat: repeat.is_called), problem.prevalence, weights
    )
    least_precision = shortfall = None
    if problem.has_fixed_negatives:
        tested = problem.weights * main[0].is_held
        support = Support.of(problem.labels, problem.prevalence, tested, problem.units)
        least_precision = float(support.least(*at_cutoff))
        if curves[OURS].recall_at_precision(precision):
            shortfall = support.shortfall(curves[OURS], precision)
    return Evaluation(
        problem.prevalence,
        precision,
        bool(loose),
        _figures(problem, main, loose, precision, seed),
        curves,
        at_cutoff,
        reliability(labels, scores[OURS], problem.prevalence, weights),
        importance.averaged([by_attribute for by_attribute, _ in tables]),
        importance.averaged([by_source for _, by_source in tables]),
        sample=sample,
        least_precision=least_precision,
        shortfall=shortfall,
        probabilities=np.where(
            main[0].is_held, np.mean([expit(r.scores[OURS]) for r in main], axis=0), np.nan
        ),
    )


def _check(problem: Problem, folds: int, repeats: int, precision: float) -> None:
    check_choice("folds", folds, [Span(2, whole=True)])
    check_choice("repeats", repeats, [Span(1, whole=True)])
    check_choice("precision", precision, [Span(0, 1, above=True)])
    counted = np.flatnonzero(problem.weights > 0)
    if problem.repeats is not None:
        counted = counted[np.unique(problem.repeats[counted], return_index=True)[1]]
    sizes = np.bincount(problem.labels[counted], minlength=2)
    if sizes.min() < 2 * folds:
        raise InputError(
            f"{folds} folds need {2 * folds} distinct rows of each class, and there are "
            f"{sizes[1]:,} positives and {sizes[0]:,} negatives"
        )


def _deal(problem: Problem, n_folds: int, seed: int, *, by_group: bool) -> Indices:
    folds = stratified_folds(problem.labels, n_folds, seed, problem.repeats)
    if not by_group or problem.groups is None:
        return folds
    # The positives are dealt first, so that every fold gets its share; their groups follow them.
    groups = problem.units
    groups = np.arange(len(folds)) if groups is None else groups
    fold_of = np.full(int(groups.max()) + 1, -1)
    for wanted in (problem.labels, ~problem.labels):
        rows = wanted & (fold_of[groups] < 0)
        fold_of[groups[rows]] = grouped_folds(groups[rows], n_folds, seed)
    folds = fold_of[groups]
    if len(np.unique(2 * folds + problem.labels)) < 2 * n_folds:
        raise InputError(f"there are too few groups to give each of {n_folds} folds both classes")
    return folds


def _importances(
    problem: Problem, model: Trained, rows: Indices, scores: Floats, seed: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    kept, weights = thinned(
        problem.labels[rows], scores[rows], problem.weights[rows], importance.N_NEGATIVES, seed
    )
    rows = rows[kept]
    return importance.importances(
        model,
        rows,
        problem.labels[rows],
        weights,
        prevalence=problem.prevalence,
        seed=seed,
    )


def _figures(
    problem: Problem, main: list[_Repeat], loose: list[_Repeat], precision: float, seed: int
) -> pl.DataFrame:
    judge = Judge(
        problem.labels,
        problem.weights,
        problem.units,
        problem.prevalence,
        precision,
        seed,
        problem.has_fixed_negatives,
    )
    cases = [
        (name, ALL_PAIRS, main, [repeat.is_held for repeat in main]) for name in main[0].scores
    ]
    for count, subset in SUBSETS.items():
        cases.append((OURS, subset, main, [repeat.n_proteins_seen == count for repeat in main]))
    cases.append((OURS, RANDOM_SPLIT, loose, [repeat.is_held for repeat in loose]))
    rows = []
    for name, subset, repeats, included in cases:
        if figures := judge.figures([repeat.scores[name] for repeat in repeats], included):
            rows.append({"method": name, "subset": subset, **figures})
    if figures := _against_matched(problem, main[0], precision, seed):
        rows.insert(1, {"method": OURS, "subset": MATCHED, **figures})
    return pl.DataFrame(rows)


def _against_matched(
    problem: Problem, repeat: _Repeat, precision: float, seed: int
) -> dict[str, Any]:
    positives = np.flatnonzero(problem.labels & repeat.is_held)
    scores = np.concatenate([repeat.scores[OURS][positives], *repeat.matched])
    labels, groups = np.arange(len(scores)) < len(positives), None
    if problem.groups is not None:
        groups = np.resize(problem.groups[positives], len(scores))  # only the positives' are read
    judge = Judge(labels, np.ones(len(scores)), groups, problem.prevalence, precision, seed)
    return judge.figures([scores], [np.ones(len(scores), dtype=bool)])


def _precision_and_recall(
    labels: Mask, called: Mask, prevalence: float, weights: Floats
) -> tuple[float, float]:
    weights = weights_at_prevalence(labels, prevalence, weights)
    hits = weights[labels & called].sum()
    precision = float(hits / weights[called].sum()) if called.any() else np.nan
    return precision, float(hits / weights[labels].sum())
