"""Cross-validation of a table or a study, from files to a report."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from vicinal.errors import InputError, about, check_choice
from vicinal.evaluation import Evaluation, StudyProblem, TableProblem, cross_validate
from vicinal.evaluation.complexes import against_held_out, against_reference
from vicinal.evaluation.gold_standard import attribute_coverage, positive_outliers
from vicinal.evaluation.problems import Problem
from vicinal.forest.learners import Classification
from vicinal.interactions.learning.crossfit import check_trainable, train
from vicinal.interactions.proteins import Proteins
from vicinal.interactions.results.complexes.finding import find_complexes, pairs_needed
from vicinal.interactions.results.confirmation import Confirmation, confirmation_of, read_confirming
from vicinal.interactions.results.ranking import Ranking, ScoredPairs, ShardScorer
from vicinal.interactions.results.run import Run
from vicinal.interactions.study.data import PreparedStudy
from vicinal.interactions.study.file import Study
from vicinal.interactions.study.loading import prepare
from vicinal.interactions.workers import Workers
from vicinal.io.atomic import StrPath
from vicinal.io.output import plain, write_table
from vicinal.io.text import format_suffix
from vicinal.report.interactions import write_report
from vicinal.stats.curves import format_prevalence, parse_prevalence
from vicinal.stats.support import stated_calls
from vicinal.workflows.folders import OutputFolder, claim_folder
from vicinal.workflows.labelled import Labelled, TableSummary
from vicinal.workflows.predict.reference import (
    COMPLEX_FIGURES,
    ComplexSummary,
    read_reference,
    reference_for,
)
from vicinal.workflows.predict.report import REPORT
from vicinal.workflows.predict.tables import source_table
from vicinal.workflows.summary import Summary, aligned

_N_LISTED, _N_DOUBTFUL = 2000, 200


@dataclass(frozen=True)
class EvaluateSummary(Summary):
    """``evaluation`` holds every figure, and is what `vicinal.report.evaluation` draws."""

    evaluation: Evaluation = field(repr=False)
    read: list[str]
    n_folds: int
    n_repeats: int
    out: Path | None
    confirmation: Confirmation | None = None
    complexes: ComplexSummary | None = None

    def as_dict(self) -> dict[str, Any]:
        found = self.evaluation
        return plain(
            {
                "prevalence": found.prevalence,
                "precision": found.precision,
                **{name: (found.figure() or {})[name] for name in ("average_precision", "recall")},
                "at_cutoff": dict(zip(("precision", "recall"), found.at_cutoff, strict=True))
                | {"least_precision": found.least_precision},
                "shortfall": found.shortfall,
                "figures": found.figures.to_dicts(),
                "importance": found.sources.to_dicts(),
                "groups_held_out": found.is_grouped,
                "n_folds": self.n_folds,
                "n_repeats": self.n_repeats,
                "confirmation": self.confirmation and vars(self.confirmation),
                "complexes": self.complexes and self.complexes.complexes,
                "out": self.out,
            }
        )

    def lines(self) -> list[str]:
        found = self.evaluation

        def with_interval(row: dict[str, Any], name: str) -> str:
            return f"{row[name]:.3f} ({row[f'{name}_low']:.3f} to {row[f'{name}_high']:.3f})"

        header = [
            "method",
            "pairs",
            "average precision",
            f"recall at precision {found.precision:g}",
        ]
        rows = [
            [
                row["method"],
                row["subset"],
                *(with_interval(row, name) for name in ("average_precision", "recall")),
            ]
            for row in found.figures.to_dicts()
        ]
        precision, recall = found.at_cutoff
        called = f"precision {precision:.2f} and recall {recall:.2f}"
        if found.least_precision is not None or not recall:
            called = stated_calls(found.least_precision or 0, recall)
        return [
            *self.read,
            f"{self.n_repeats} x {self.n_folds}-fold cross-validation"
            f"{', whole groups held out' if found.is_grouped else ''}, with 95% intervals. The "
            f"figures assume a prevalence of {format_prevalence(found.prevalence)}.",
            "",
            *aligned([header, *rows], left=(0, 1)),
            "",
            *([f"{found.shortfall}."] if found.shortfall else []),
            f"At the cutoff that training chose: {called}.",
            *(self.confirmation.lines() if self.confirmation else []),
            *(["", *self.complexes.lines(), ""] if self.complexes else []),
            f"The report is {self.out / REPORT}." if self.out else "Add --out DIR for a report.",
        ]


@dataclass(frozen=True)
class _Subject:
    problem: Problem
    proteins: Callable[[], Proteins]
    title: str
    names: pl.DataFrame
    """What to call each row: ``name_a`` and ``name_b`` if it is a pair."""
    sources: pl.DataFrame
    read: list[str]
    settings: dict[str, Any]
    confirmation: Confirmation | None = None
    complexes: pl.DataFrame | None = None


def evaluate(
    table_or_study: StrPath | Study,
    out: StrPath | None = None,
    *,
    estimator: Classification | None = None,
    prevalence: float | str | None = None,
    scoring: str | None = None,
    folds: int = 5,
    repeats: int = 1,
    precision: float = 0.5,
    baselines: bool = False,
    complexes: StrPath | None = None,
    confirm: StrPath | None = None,
    seed: int = 0,
    n_jobs: int | None = -1,
    **reading: Any,
) -> EvaluateSummary:
    """Cross-validate a labelled table or a study, and write a report into the folder ``out``.

    Parameters
    ----------
    table_or_study
        A file of labelled rows with two classes, a study file, or a `Study`.
    out
        The folder for the report and its tables; without it, nothing is written.
    estimator
        For a table, the `SimilarityForestClassifier` to evaluate.
    prevalence, scoring
        Replace the study's or the estimator's own.
    folds, repeats
        The folds of each repeat, and how many times they are dealt.
    precision
        The precision at which recall is reported.
    baselines
        Whether to compare with scikit-learn's classifiers too.
    complexes
        A GMT file, or a table of proteins and their complexes. These are then held out whole.
        For a study, the complexes that it finds are also compared with them.
    confirm
        For a study, a later or independent list of pairs to check its new pairs against.
    seed, n_jobs
        The seed of the folds and the forests, and the threads; -1 is every core.
    reading
        For a study, ``data_dir`` and ``positives``. For a table, the command's options ``label``,
        ``group``, ``ids``, ``ignore``, ``categorical``, ``missing``, ``positive`` and ``weight``.

    Examples
    --------
    >>> import tempfile
    >>> import polars as pl
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     pl.DataFrame(X).with_columns(label=y == 1).write_csv(f"{folder}/wine.csv")
    ...     found = evaluate(f"{folder}/wine.csv", folds=2).as_dict()
    >>> found["average_precision"] > 0.9
    True
    """
    source, study = table_or_study, None
    inputs = [path for path in (source, complexes, confirm) if path and not isinstance(path, Study)]
    if isinstance(source, Study) or format_suffix(source) == ".toml":
        _refuse("a study", {"estimator": estimator, **reading}, allowed=("data_dir", "positives"))
        study = Study.given(source, scoring=scoring, **reading)
        inputs += study.files()
    else:
        check_choice("estimator", estimator, [Classification, None])
        _refuse(
            "a table",
            {"confirm": confirm} | {name: reading.get(name) for name in ("data_dir", "positives")},
        )
    with claim_folder(out, "evaluate", inputs=inputs) if out else nullcontext() as folder:
        if study:
            subject = _study_subject(study, prevalence, precision, confirm, complexes, seed, n_jobs)
        else:
            changes: dict[str, Any] = {"prevalence": prevalence, "scoring": scoring}
            estimator = replace(
                estimator or Classification(),
                n_jobs=n_jobs,
                **{name: own for name, own in changes.items() if own is not None},
            )
            subject = _table_subject(inputs[0], estimator, **reading)
        if complexes:
            members = read_reference(complexes, subject.proteins())
            with about(complexes):
                subject.problem.group_by_complexes(members, folds)
        with about(inputs[0] if inputs else None):
            evaluation = cross_validate(
                subject.problem,
                folds=folds,
                repeats=repeats,
                precision=precision,
                baselines=baselines,
                seed=seed,
            )
        if folder:
            settings = {"folds": folds, "repeats": repeats, **subject.settings, "seed": seed}
            _write(folder, subject, evaluation, settings)
    compared = None if subject.complexes is None else ComplexSummary(subject.complexes.to_dicts())
    place = Path(out) if out else None
    return EvaluateSummary(
        evaluation, subject.read, folds, repeats, place, subject.confirmation, compared
    )


def _refuse(kind: str, options: dict[str, Any], allowed: Sequence[str] = ()) -> None:
    if extra := [name for name, value in options.items() if value and name not in allowed]:
        raise InputError(f"{extra[0]} does not apply to {kind}")


def _table_subject(
    path: StrPath,
    estimator: Classification,
    label: str = "label",
    **reading: Any,
) -> _Subject:
    read = Labelled.read(path, label, task="auto", **reading)
    table, names = read.table, read.table.ids
    if table.has_numbers:
        cause = "these are numbers to predict, and evaluation needs two classes; train reports R2"
        raise InputError(cause, path, column=label)
    if table.is_pairs:
        names = names.select(name_a=pl.nth(0), name_b=pl.nth(1))
    with about(path):
        problem = TableProblem(
            table.attributes,
            table.labels,
            replace(estimator, categorical_features=table.categorical),
            pairs=names.to_numpy() if table.is_pairs else None,
            groups=read.groups,
            repeats=read.repeats,
            sample_weight=table.weights,
        )
    if not table.is_pairs:
        label_of_row = pl.concat_str(pl.all(), separator=" ", ignore_nulls=True)
        names = (
            names.select(row=label_of_row)
            if names.width
            else pl.DataFrame({"row": np.arange(1, len(table.labels) + 1)})
        )
    settings = {
        "scoring": estimator.scoring,
        "missing": estimator.missing,
        "trees": estimator.n_estimators,
    }
    return _Subject(
        problem,
        lambda: Proteins.build(dict.fromkeys(problem.proteins)),
        Path(path).name,
        names,
        attribute_coverage(problem),
        TableSummary.of(path, read, problem.repeats).lines(),
        settings,
    )


def _study_subject(
    study: Study,
    prevalence: float | str | None,
    precision: float,
    confirm: StrPath | None,
    complexes: StrPath | None,
    seed: int,
    n_jobs: int | None,
) -> _Subject:
    prepared = prepare(study, n_jobs=n_jobs)
    if prepared.is_label_free:
        raise InputError(
            "this needs known interactions: give the study [known] or [complexes]. Without them, "
            "run `vicinal predict`, and then `vicinal evaluate RUN --complexes FILE`"
        )
    check_trainable(prepared)
    if prevalence is not None:
        prepared = replace(prepared, prevalence=parse_prevalence(prevalence))
    problem = StudyProblem(prepared, precision=precision, seed=seed, n_jobs=n_jobs)
    confirming = read_confirming(confirm, prepared, study.taxon) if confirm else None
    reference = reference_for(complexes, prepared) if complexes else None
    confirmation, figures, known = None, None, prepared.known_complexes
    if confirm or complexes or known:
        run, ranking = _whole_run(prepared, precision, seed, n_jobs)
        confirmation = confirmation_of(run, ranking, confirming) if confirming else None
        if reference is not None:
            figures = against_reference(find_complexes(run, ranking).members, reference, prepared)
        elif known:  # they are the test, and so may not choose the settings
            found = find_complexes(run, ranking, tune=False)
            figures = against_held_out(found.members, known.members)
    read = [
        f"Testing {len(prepared.positives):,} known interactions against "
        f"{int((~problem.labels).sum()):,} random pairs, on {len(problem.names)} attributes."
    ]
    names = prepared.proteins.frame(problem.keys).select("name_a", "name_b")
    title = prepared.title or "Evaluation of a study"
    return _Subject(
        problem,
        lambda: prepared.proteins,
        title,
        names,
        source_table(prepared.reports),
        read,
        prepared.training.model_dump(exclude={"folds"}, exclude_none=True),
        confirmation,
        figures,
    )


def _whole_run(
    study: PreparedStudy, precision: float, seed: int, n_jobs: int | None
) -> tuple[Run, Ranking]:
    model = train(study, seed=seed, workers=(workers := Workers(n_jobs)))
    floor = model.floor(precision, max(1000, pairs_needed(study)))
    scorer = ShardScorer(study.space, model.scorer, floor, 0, False)
    shards = workers.run(scorer, workers.shards_of(study.space), "Scoring pairs")
    ranking = Ranking.of(ScoredPairs.merge([own.top for _, own in shards]), study, model)
    return Run(study, model, ranking.called(model, precision).cutoff, n_jobs), ranking


def _write(
    folder: OutputFolder, subject: _Subject, evaluation: Evaluation, settings: dict[str, Any]
) -> None:
    problem = subject.problem
    rows = subject.names.with_columns(probability=evaluation.probabilities, known=problem.labels)
    doubtful = (
        rows.filter("known")
        .drop("known")
        .with_columns(outlier_score=positive_outliers(problem, settings["seed"]))
    )
    doubtful = doubtful.fill_nan(None).sort(
        "outlier_score", descending=True, nulls_last=True, maintain_order=True
    )
    tables = {
        "figures.tsv": evaluation.figures,
        "held_out.tsv": rows,
        "attribute_importance.tsv": evaluation.attributes,
        "source_importance.tsv": evaluation.sources,
        "outliers.tsv": doubtful,
        **({} if subject.complexes is None else {COMPLEX_FIGURES: subject.complexes}),
    }
    for name, table in tables.items():
        write_table(table, folder.file(name))
    best = rows.sort("probability", descending=True, maintain_order=True).head(_N_LISTED)
    write_report(
        folder.file(REPORT),
        evaluation,
        title=subject.title,
        settings=settings,
        predictions=best.with_columns(interacts=True),
        sources=subject.sources,
        confirmation=subject.confirmation,
        complex_figures=subject.complexes,
        doubtful=doubtful.head(_N_DOUBTFUL),
    )
    folder.finish(
        settings | {"prevalence": evaluation.prevalence, "precision": evaluation.precision}
    )
