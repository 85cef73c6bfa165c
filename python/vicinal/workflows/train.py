"""From a table of labelled rows to a model file."""

import json
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from vicinal.errors import InputError, about
from vicinal.forest.learners import Classification, Regression
from vicinal.forest.model import ClassModel, NumberModel
from vicinal.forest.model_file import is_model_file
from vicinal.forest.scoring import NeighborRule
from vicinal.io.atomic import StrPath, check_replaceable, check_writable
from vicinal.stats.curves import format_prevalence
from vicinal.stats.leaks import joined
from vicinal.stats.support import stated_calls
from vicinal.workflows.labelled import Labelled, TableSummary
from vicinal.workflows.summary import Summary


@dataclass(frozen=True)
class TrainSummary(Summary):
    table: TableSummary
    out: Path
    n_trees: int
    held_out: dict[str, float]
    """With two classes, average precision, and at the cutoff precision, its lower bound and recall.

    With more, the accuracy. For numbers, ``r2`` and ``rmse``.
    """
    scoring: str | None = None
    k: int | None = None
    prevalence: float | None = None
    prevalence_stated: bool = False
    threshold: float | None = None
    shortfall: str | None = None
    """Why the table cannot show the precision that the cutoff's probability implies."""

    def lines(self) -> list[str]:
        rule, found = f"Eq. 3 with k = {self.k}" if self.k else self.scoring, self.held_out
        grown = f"Grew {self.n_trees:,} trees" + (f"; scoring: {rule}." if rule else ".")
        lines = [*self.table.lines(), grown]
        if "r2" in found:
            lines.append(
                f"Held out: R2 {found['r2']:.3f}, root mean squared error {found['rmse']:.4g}."
            )
        elif self.prevalence is None:
            lines.append(f"Held-out accuracy {found['accuracy']:.3f}.")
        else:
            source = "" if self.prevalence_stated else ", the table's own (see --prevalence)"
            odds = format_prevalence(self.prevalence)
            lines += [
                f"Probabilities assume a prevalence of {odds}{source}.",
                f"Held out, at that prevalence: average precision {found['average_precision']:.3g} "
                f"(chance {self.prevalence:.3g}); at the cutoff, "
                f"{stated_calls(found['least_precision'], found['recall'])}.",
                *([f"{self.shortfall}."] if self.shortfall else []),
            ]
        return [*lines, f"Wrote {self.out}."]


def train(
    table: StrPath,
    label: str,
    out: StrPath,
    estimator: Classification | Regression | None = None,
    *,
    task: str | None = None,
    **reading: Any,
) -> TrainSummary:
    """Fit a classifier or a regressor to a table, and save it.

    Parameters
    ----------
    table, label, out
        The table, its column of labels, and the model file to write.
    estimator
        A `SimilarityForestClassifier` or a `SimilarityForestRegressor`, for its settings.
    task : {"auto", "classify", "regress"}
        By default, that of ``estimator``; without one, "auto".
    reading
        ``group``, a column whose rows are held out together, and the options of
        `vicinal.io.attribute_tables.read_labelled_table`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> load_wine(as_frame=True).frame.to_csv("wine.csv", index=False)
    >>> summary = train("wine.csv", "target", "wine.vicinal")
    """
    check_writable(out, inputs=[table])
    check_replaceable(out, is_model_file, "a model")
    if isinstance(estimator, Regression):
        task = "regress"
    task = task or ("auto" if estimator is None else "classify")
    read = Labelled.read(table, label, task=task, **reading)
    rows, estimator = read.table, estimator or Classification(random_state=0)
    if rows.has_numbers and isinstance(estimator, Classification):
        estimator = _regression_like(estimator, table)
    estimator.categorical_features = rows.categorical
    with about(table):
        estimator.fit(rows.attributes, rows.labels, rows.weights, joined(read.groups, read.repeats))
    ids = json.dumps(rows.ids.to_dict(as_series=False)).encode()
    estimator.model_ = replace(estimator.model_, row_ids=ids)
    estimator.notes_.update(
        ids=rows.ids.columns,
        missing=list(reading.get("missing", ())),
        is_pairs=read.is_pairs,
        labels=[rows.negative, rows.positive] if rows.positive else None,
    )
    estimator.save(out)
    model = estimator.model_
    about_table = TableSummary.of(table, read, model.forest.rows.groups)
    summary = TrainSummary(about_table, Path(out), estimator.n_estimators, {})
    if isinstance(model, NumberModel):
        return replace(summary, held_out=model.held_out_errors())
    assert isinstance(estimator, Classification)
    return replace(
        summary,
        scoring=estimator.scoring,
        k=model.rule.k if isinstance(model.rule, NeighborRule) else None,
        prevalence=model.prevalence,
        prevalence_stated=estimator.prevalence is not None,
        threshold=model.threshold,
        **_held_out_figures(model, estimator),
    )


def _regression_like(classifier: Classification, table: StrPath) -> Regression:
    usual, shared = Classification(), {own.name for own in fields(Regression)}
    changed = {
        own.name: value
        for own in fields(classifier)
        if (value := getattr(classifier, own.name)) != getattr(usual, own.name)
    }
    if unfit := sorted(changed.keys() - shared):
        cause = f"the labels are numbers to predict (see --task), and {unfit[0]} is for classes"
        raise InputError(cause, table)
    return Regression(**changed)


def _held_out_figures(model: ClassModel, settings: Classification) -> dict[str, Any]:
    if model.prevalence is None:
        scored = ~np.isnan(model.held_out[:, 0])
        rows = model.forest.rows.take(scored)
        right = model.held_out[scored].argmax(axis=1) == rows.classes
        accuracy = float(np.average(right, weights=rows.weights)) if len(rows) else np.nan
        return {"held_out": {"accuracy": accuracy}}
    curve, support = model.held_out_curve(), model.support()
    precision, recall = curve.at_cutoff(model.threshold)
    figures = {
        "average_precision": curve.average_precision,
        "precision": precision,
        "least_precision": float(support.least(precision, recall)),
        "recall": recall,
    }
    is_implied = settings.cutoff == "probability" and recall > 0
    shortfall = support.shortfall(curve, settings.cutoff_target) if is_implied else None
    return {"held_out": figures, "shortfall": shortfall}
