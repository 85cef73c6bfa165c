"""From a table of labelled rows to a model file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from vicinal.errors import about
from vicinal.forest.classifier import SimilarityForestClassifier
from vicinal.io.atomic import StrPath, check_writable
from vicinal.io.attribute_tables import LabelledTable, read_labelled_table
from vicinal.stats.curves import format_prevalence
from vicinal.workflows.summary import Summary


@dataclass(frozen=True)
class TableSummary(Summary):
    """What a labelled table held."""

    path: Path
    n_rows: int
    classes: dict[str, int]
    positive: str | None
    n_attributes: int
    categories: dict[str, int]
    """The number of levels of each categorical attribute."""
    missing_share: float
    n_self_pairs: int
    n_repeated_pairs: int

    @classmethod
    def of(cls, path: StrPath, table: LabelledTable) -> TableSummary:
        classes, sizes = np.unique(table.labels, return_counts=True)
        values = table.attributes.with_columns(pl.col(pl.Float64).fill_nan(None))
        return cls(
            Path(path),
            len(table.labels),
            dict(zip(map(str, classes), sizes.tolist(), strict=True)),
            table.positive,
            values.width,
            {name: values[name].drop_nulls().n_unique() for name in table.categorical},
            sum(values.null_count().row(0)) / max(1, values.width * values.height),
            table.n_self_pairs,
            table.n_repeated_pairs,
        )

    def lines(self) -> list[str]:
        labels = f"{len(self.classes)} classes"
        if self.positive is not None:
            labels = f"{self.classes.get('1', 0):,} positive (label {self.positive})"
        lines = [
            f"Read {self.n_rows:,} rows from {self.path}: {labels}, "
            f"{self.n_attributes:,} attributes, {self.missing_share:.0%} of values missing."
        ]
        if self.categories:
            listed = ", ".join(f"{name} ({n:,} levels)" for name, n in self.categories.items())
            lines.append(f"Categorical: {listed}.")
        if self.n_self_pairs or self.n_repeated_pairs:
            lines.append(
                f"Set aside {self.n_self_pairs:,} self pairs and {self.n_repeated_pairs:,} "
                "repeats of an earlier pair."
            )
        return lines


@dataclass(frozen=True)
class TrainSummary(Summary):
    table: TableSummary
    out: Path
    n_trees: int
    scoring: str
    k: int | None
    prevalence: float | None
    prevalence_stated: bool
    threshold: float
    held_out: dict[str, float]
    """Average precision, and precision and recall at the cutoff; accuracy with many classes."""

    def lines(self) -> list[str]:
        rule = f"Eq. 3 with k = {self.k}" if self.k else self.scoring
        lines = [*self.table.lines(), f"Grew {self.n_trees:,} trees; scoring: {rule}."]
        if self.prevalence is None:
            lines.append(f"Held-out accuracy {self.held_out['accuracy']:.3f}.")
        else:
            source = "" if self.prevalence_stated else ", the table's own (see --prevalence)"
            found, odds = self.held_out, format_prevalence(self.prevalence)
            called = f"precision {found['precision']:.2f} and recall {found['recall']:.2f}"
            lines += [
                f"Probabilities assume a prevalence of {odds}{source}.",
                f"Held out, at that prevalence: average precision {found['average_precision']:.3g} "
                f"(chance {self.prevalence:.3g}); at the cutoff, "
                f"{called if found['recall'] else 'no positive is called'}.",
            ]
        return [*lines, f"Wrote {self.out}."]


def train(
    table: StrPath,
    label: str,
    out: StrPath,
    estimator: SimilarityForestClassifier | None = None,
    **reading: Any,
) -> TrainSummary:
    """Fit ``estimator`` to a CSV, TSV or Parquet table and save it.

    ``reading`` holds the options of `vicinal.io.attribute_tables.read_labelled_table`.
    """
    check_writable(out, inputs=[table])
    estimator = SimilarityForestClassifier(random_state=0) if estimator is None else estimator
    read = read_labelled_table(table, label, **reading)
    estimator.set_params(categorical_features=read.categorical)
    with about(table):
        estimator.fit(read.attributes, read.labels, read.weights)
    estimator.notes_.update(ids=read.ids.columns, missing=list(reading.get("missing", ())))
    estimator.save(out)
    return TrainSummary(
        TableSummary.of(table, read),
        Path(out),
        estimator.n_estimators,
        estimator.scoring,
        estimator.n_neighbors_ if estimator.scoring == "knn" else None,
        estimator.prevalence_,
        estimator.prevalence is not None,
        estimator.threshold_,
        _held_out_figures(estimator),
    )


def _held_out_figures(estimator: SimilarityForestClassifier) -> dict[str, float]:
    if estimator.prevalence_ is None:
        scores = estimator.held_out_scores_
        scored = ~np.isnan(scores[:, 0])
        rows = estimator.model_.forest.rows.take(scored)
        right = scores[scored].argmax(axis=1) == rows.classes
        return {"accuracy": float(np.average(right, weights=rows.weights)) if len(rows) else np.nan}
    curve = estimator.held_out_curve_
    precision, recall = curve.at_cutoff(estimator.threshold_)
    return {"average_precision": curve.average_precision, "precision": precision, "recall": recall}
