"""The report of `predict`, `demo` and `evaluate`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from vicinal.interactions.learning.trust import NO_SIGNAL
from vicinal.interactions.results.complexes.table import count_by_status, describe_counts
from vicinal.io.atomic import StrPath
from vicinal.report import evaluation as charts
from vicinal.report.page import write_page
from vicinal.report.style import CONTRAST, FAINT
from vicinal.stats.curves import format_prevalence

if TYPE_CHECKING:
    from vicinal.evaluation import Evaluation
    from vicinal.interactions.results.confirmation import Confirmation

MAX_ROWS = 20_000
"""Predictions in the page; the run's own table has them all."""
_MEASURES = {"n_found": "found", "n_reference": "in the reference", "f1": "F1", "mmr": "MMR"}


@dataclass(frozen=True)
class Findings:
    """A run's table of complexes, and what `vicinal.report.experiments.measurements` gives."""

    members: pl.DataFrame
    measurements: dict[str, Any] | None

    @property
    def counts(self) -> str:
        return describe_counts(count_by_status(self.members))

    @property
    def complexes(self) -> pl.DataFrame:
        """One row for each. A star marks a new member of a known one."""
        is_added = pl.col("new_member") & ~pl.col("new_member").all()
        rows = self.members.group_by("complex", maintain_order=True).agg(
            members=pl.when(is_added).then(pl.col("name") + "*").otherwise("name").str.join(", "),
            confidence=pl.col("complex_confidence").first(),
            size=pl.col("size").first(),
            status=pl.col("status").first(),
            known_as=pl.col("known_as").first(),
        )
        return _readable(rows)


def write_report(
    path: StrPath,
    evaluation: Evaluation,
    *,
    title: str,
    settings: Mapping[str, Any],
    predictions: pl.DataFrame | None,
    sources: pl.DataFrame,
    run: Mapping[str, Any] | None = None,
    confirmation: Confirmation | None = None,
    pair_map: pl.DataFrame | None = None,
    doubtful: pl.DataFrame | None = None,
    findings: Findings | None = None,
    complex_figures: pl.DataFrame | None = None,
) -> None:
    """Write the page.

    Parameters
    ----------
    predictions
        The best pairs, with ``name_a``, ``name_b``, ``probability``, ``known`` and ``interacts``.
    run
        What a run found; without it the page reports a cross-validation.
    pair_map
        ``x``, ``y``, ``pair`` and ``known`` for a map of held-out pairs.
    complex_figures
        How the complexes match a reference.
    """
    if predictions is not None:
        predictions = predictions.head(MAX_ROWS)
    write_page(
        path,
        "interactions.html",
        title=title,
        evaluation=evaluation,
        odds=format_prevalence(evaluation.prevalence),
        run=run,
        no_signal=NO_SIGNAL.get(run["verdict"]) if run else None,
        confirmation=confirmation,
        settings=settings,
        predictions=None if predictions is None else _readable(predictions.drop("interacts")),
        network=_network(predictions),
        figures=_figures(evaluation),
        sources=_readable(sources),
        attributes=_readable(evaluation.attributes),
        doubtful=None if doubtful is None else _readable(doubtful),
        findings=findings,
        complex_figures=None if complex_figures is None else complex_figures.rename(_MEASURES),
        pair_map=None if pair_map is None else _map_traces(pair_map),
        precision_recall=charts.precision_recall_chart(evaluation),
        calibration=charts.calibration_chart(evaluation),
        histograms=charts.similarity_charts(evaluation),
        importance=[
            charts.importance_chart(evaluation.sources, name)
            for name in ("permutation", "top_levels")
        ],
    )


def write_label_free_report(
    path: StrPath,
    *,
    title: str,
    predictions: pl.DataFrame,
    sources: pl.DataFrame,
    run: Mapping[str, Any],
    findings: Findings,
) -> None:
    """Write the page of a run without known pairs. The parameters are those of `write_report`."""
    rates = predictions.select(x="rank", y=1 - pl.col("estimated_precision")).to_dict()
    write_page(
        path,
        "label_free.html",
        title=title,
        run=run,
        findings=findings,
        kinds=sources["kind"].to_list(),
        predictions=_readable(predictions.drop("interacts", "known")),
        network=_network(predictions),
        error_rates={**rates, "mode": "lines"},
        sources=_readable(sources),
    )


def _readable(table: pl.DataFrame) -> pl.DataFrame:
    table = table.select(column for column in table if column.count() or not len(table))
    table = table.with_columns(pl.col(pl.Boolean).replace_strict({True: "yes", False: "no"}))
    names = {name: name.replace("_", " ") for name in table.columns}
    return table.rename(names) if len(set(names.values())) == len(names) else table


def _figures(evaluation: Evaluation) -> pl.DataFrame:
    def span(name: str) -> list[str]:
        ends = evaluation.figures.select(f"{name}_low", f"{name}_high").rows()
        return [f"{low:.2g} to {high:.2g}" for low, high in ends]

    figures = evaluation.figures
    return pl.DataFrame(
        {
            "method": figures["method"],
            "pairs": figures["subset"],
            "average precision": figures["average_precision"],
            "95% interval": span("average_precision"),
            f"recall at precision {evaluation.precision:g}": figures["recall"],
            "its 95% interval": span("recall"),
            "positives": figures["positives"],
            "negatives": figures["negatives"],
        }
    )


def _network(predictions: pl.DataFrame | None) -> dict[str, Any] | None:
    if predictions is None or "name_a" not in predictions.columns or not len(predictions):
        return None
    edges = predictions.filter("interacts") if predictions["interacts"].any() else predictions
    names, ends = np.unique(edges.select("name_a", "name_b").to_numpy(), return_inverse=True)
    a, b = ends.reshape(-1, 2).T
    graph = {"names": names, "a": a, "b": b, "weight": edges["probability"].round(2)}
    return {"graph": graph | {"kind": (~edges["known"]).cast(pl.Int8)}, "around": names[a[0]]}


def _map_traces(points: pl.DataFrame) -> list[dict[str, Any]]:
    return [
        {
            **points.filter(known=known).select("x", "y", text="pair").to_dict(),
            "name": name,
            "mode": "markers",
            "hoverinfo": "text",
            "marker": {"color": color, "size": 6, "opacity": 0.8},
        }
        for known, name, color in (
            (False, "random pairs", FAINT),
            (True, "known interactions", CONTRAST),
        )
    ]
