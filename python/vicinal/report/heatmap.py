"""The heatmap of a map's eigengenes, beside their correlations with traits."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from matplotlib.colors import LinearSegmentedColormap
from scipy.cluster.hierarchy import average, leaves_list
from scipy.spatial.distance import pdist

from vicinal.arrays import Floats, Indices
from vicinal.io.atomic import StrPath
from vicinal.report.figures import new_figure, save_figure
from vicinal.report.style import ACCENT, CONTRAST, RULE

_COLORS = (ACCENT, "#ffffff", CONTRAST)
_MOST_SAMPLES, _MOST_TRAITS, _MOST_LABELS = 1_000, 40, 100
_MOST_CLUSTERS = 100
_DEVIATIONS = 3
_ROW_INCHES = 0.11


@dataclass(frozen=True)
class Panel:
    """Clusters by samples or traits, on a scale from ``-limit`` to ``limit``."""

    title: str
    rows: list[str]
    columns: list[str]
    values: Floats
    limit: float

    def plot(self) -> dict[str, Any]:
        """The arguments of ``parts.plot``."""
        trace = {
            "type": "heatmap",
            "x": self.columns,
            "y": self.rows,
            "z": self.values.round(2),
            "zmin": -self.limit,
            "zmax": self.limit,
            "colorscale": list(zip((0, 0.5, 1), _COLORS, strict=True)),
            "colorbar": {"thickness": 10, "len": 180, "lenmode": "pixels", "outlinewidth": 0},
            "hovertemplate": "cluster %{y}<br>%{x}<br>%{z}<extra></extra>",
        }
        layout = {
            "xaxis": {"type": "category", "showticklabels": len(self.columns) <= _MOST_LABELS},
            "yaxis": {"type": "category", "autorange": "reversed", "tickfont": {"size": 10}},
        }
        return {"traces": [trace], "layout": layout, "height": 200 + 13 * len(self.rows)}


def panels_of(
    names: list[str], eigengenes: pl.DataFrame, traits: pl.DataFrame | None
) -> list[Panel]:
    """From the tables that `vicinal map` writes, with like rows and like columns side by side."""
    if eigengenes.height > _MOST_SAMPLES:
        eigengenes = eigengenes.sample(_MOST_SAMPLES, seed=0)
    values = eigengenes[:, 1 : 1 + _MOST_CLUSTERS].to_numpy().T  # the largest come first
    of_largest = f" of the {_MOST_CLUSTERS} largest clusters" * (len(names) > _MOST_CLUSTERS)
    rows = _order(values)
    # The order of a few samples is often the design, such as a time course.
    columns = _order(values.T) if eigengenes.height > 2 * _MOST_LABELS else np.s_[:]
    names, samples = [names[row] for row in rows], eigengenes[:, 0].to_numpy()[columns].tolist()
    panels = [
        Panel(f"Eigengenes{of_largest}", names, samples, values[rows][:, columns], _DEVIATIONS)
    ]
    if traits is not None:
        related = traits[:, 1:].to_numpy().astype(np.float64)[rows]
        strengths = np.nan_to_num(np.abs(related)).max(axis=0)
        kept = np.sort(np.argsort(-strengths, kind="stable")[:_MOST_TRAITS])
        shown = [traits.columns[1 + column] for column in kept]
        panels.append(Panel("Correlation with traits", names, shown, related[:, kept], 1))
    return panels


def save_heatmap(panels: list[Panel], paths: Iterable[StrPath]) -> None:
    colors = LinearSegmentedColormap.from_list("", _COLORS).with_extremes(bad=RULE)
    widths = [8, *(1.5 + 0.12 * len(panel.columns) for panel in panels[1:])]
    with new_figure(2 + sum(widths), 2.5 + _ROW_INCHES * len(panels[0].rows)) as figure:
        grid = figure.subplots(1, len(panels), width_ratios=widths, squeeze=False)[0]
        for axes, panel, width in zip(grid, panels, widths, strict=True):
            image = axes.imshow(panel.values, colors, aspect="auto", interpolation="none")
            image.set_clim(-panel.limit, panel.limit)
            columns = panel.columns if len(panel.columns) <= _MOST_LABELS else []
            rows = panel.rows if panel is panels[0] else []
            axes.set_xticks(range(len(columns)), [name[:24] for name in columns], rotation=90)
            axes.set_yticks(range(len(rows)), rows)
            axes.tick_params(labelsize=6, length=0)
            axes.set_title(panel.title)
            figure.colorbar(image, axes.inset_axes((1.02, 0, 0.12 / width, 0.3)))
        for path in paths:
            save_figure(figure, path)


def _order(rows: Floats) -> Indices:
    return (
        leaves_list(average(pdist(np.nan_to_num(rows)))) if len(rows) > 2 else np.arange(len(rows))
    )
