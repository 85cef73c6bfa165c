"""The figures of an evaluation or a run. Each ``plot_`` function saves SVG, PDF or PNG."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from vicinal.io.atomic import StrPath
from vicinal.report.charts import Chart, Series, draw_charts
from vicinal.report.style import ACCENT, CONTRAST, FAINT, INK, MUTED, PALETTE
from vicinal.stats.curves import Curve, format_prevalence

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from vicinal.evaluation import Evaluation

_RECALLS = np.linspace(0.002, 1, 500)
_MAX_BARS = 20
MEASURES = {
    "permutation": "Fall in held-out average precision when shuffled",
    "top_levels": "Share of splits in the top four levels",
    "impurity": "Share of the fall in impurity",
}


def precision_recall_chart(evaluation: Evaluation) -> Chart:
    def steps(curve: Curve) -> tuple[np.ndarray, np.ndarray]:
        points = np.unique(
            np.minimum(np.searchsorted(curve.recall, _RECALLS), len(curve.recall) - 1)
        )
        return curve.recall[points], curve.precision[points]

    series = []
    for at, (name, curve) in enumerate(evaluation.curves.items()):
        color = PALETTE[at] if at < len(PALETTE) else MUTED
        series.append(Series(name, *steps(curve), color=color, width=1.1 if at else 2.2))
    precision, recall = evaluation.at_cutoff
    if recall and evaluation.least_precision is not None:
        least = [evaluation.least_precision]
        series.append(Series("the cutoff, at least", [recall], least, "points", INK))
    elif recall:
        series.append(Series("the cutoff", [recall], [precision], "points", INK))
    label = f"Precision at {format_prevalence(evaluation.prevalence)}"
    return Chart("Precision and recall", "Recall", label, series, (0, 1), (0, 1.02))


def calibration_chart(evaluation: Evaluation) -> Chart:
    bins = evaluation.calibration.filter(pl.col("observed") > 0)
    lowest = 0.7 * min([0.1, *bins["probability"], *bins["observed"]])
    series = [
        Series("perfect", [lowest, 1], [lowest, 1], "dashes", FAINT),
        Series(
            "held-out pairs", bins["probability"].to_numpy(), bins["observed"].to_numpy(), "joined"
        ),
    ]
    limits = (lowest, 1.2)
    return Chart(
        "Calibration", "Calibrated probability", "Observed share", series, limits, limits, "xy"
    )


def similarity_charts(evaluation: Evaluation) -> list[Chart]:
    """The three histograms of the paper's Figure 2."""
    middles, *shares = evaluation.sample.histograms

    return [
        Chart(
            own.name.capitalize().replace(", ", " with "),
            "Similarity",
            "Share",
            [Series("", middles.to_numpy(), own.to_numpy(), "columns", color)],
            (0, 1),
            (1e-4, 1),
            "y",
        )
        for own, color in zip(shares, (CONTRAST, MUTED, ACCENT), strict=True)
    ]


def importance_chart(table: pl.DataFrame, measure: str) -> Chart:
    top = (
        table.drop_nulls(measure)
        .sort(measure, descending=True, maintain_order=True)
        .head(_MAX_BARS)
    )
    bars = Series("", top[measure].to_numpy(), top["name"].to_list(), "bars")
    return Chart("", MEASURES[measure], "", [bars])


def plot_precision_recall(evaluation: Evaluation, path: StrPath | None = None) -> Figure:
    """Each method's curve, and the cutoff."""
    return draw_charts(
        [precision_recall_chart(evaluation)], path, 6.6 if len(evaluation.curves) > 3 else 5, 3.8
    )


def plot_calibration(evaluation: Evaluation, path: StrPath | None = None) -> Figure:
    """Stated probabilities against the observed share of positives."""
    return draw_charts([calibration_chart(evaluation)], path, 4, 3.8)


def plot_similarity(evaluation: Evaluation, path: StrPath | None = None) -> Figure:
    """Histograms of the similarity among positives, among random pairs, and between the two."""
    return draw_charts(similarity_charts(evaluation), path, 8.4, 2.7)


def plot_importance(
    evaluation: Evaluation, path: StrPath | None = None, *, by_source: bool = True
) -> Figure:
    """The three measures of importance, for the sources or the attributes."""
    table = evaluation.sources if by_source else evaluation.attributes
    charts = [importance_chart(table, name) for name in MEASURES if table[name].count()]
    return draw_charts(charts, path, 4.2 * len(charts), 1 + 0.19 * min(len(table), _MAX_BARS))
