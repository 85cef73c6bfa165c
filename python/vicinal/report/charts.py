"""Charts described once, and drawn either in a page or as a figure fit for a paper."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from vicinal.io.atomic import StrPath
from vicinal.report.style import ACCENT

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Series:
    name: str
    """For the legend; empty to stay out of it."""
    x: ArrayLike
    y: ArrayLike
    kind: Literal["line", "dashes", "points", "joined", "columns", "bars"] = "line"
    """``bars`` lie on their side, with their labels in ``y``."""
    color: str = ACCENT
    width: float = 1.5


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None
    log_axes: Literal["", "y", "xy"] = ""

    @property
    def traces(self) -> list[dict[str, Any]]:
        """The series as plotly takes them."""
        modes = {"line": "lines", "dashes": "lines", "points": "markers", "joined": "lines+markers"}
        traces = []
        for series in self.series:
            trace: dict[str, Any] = {
                "x": series.x,
                "y": series.y,
                "name": series.name,
                "showlegend": bool(series.name),
            }
            if series.kind in modes:
                dash = "dash" if series.kind == "dashes" else "solid"
                trace |= {
                    "mode": modes[series.kind],
                    "line": {"color": series.color, "width": 1.3 * series.width, "dash": dash},
                    "marker": {"color": series.color, "size": 11 if series.kind == "points" else 7},
                }
            else:
                orientation = "h" if series.kind == "bars" else "v"
                trace |= {
                    "type": "bar",
                    "orientation": orientation,
                    "marker": {"color": series.color},
                }
            traces.append(trace)
        return traces

    @property
    def layout(self) -> dict[str, Any]:
        """The axes as plotly takes them."""

        def axis(name: str, label: str, limits: tuple[float, float] | None) -> dict[str, Any]:
            settings: dict[str, Any] = {"title": {"text": label}, "hoverformat": ".3~g"}
            if limits:
                settings["range"] = np.log10(limits) if name in self.log_axes else limits
            return settings | (
                {"type": "log", "dtick": 1, "tickformat": "~g"} if name in self.log_axes else {}
            )

        layout = {
            "xaxis": axis("x", self.x_label, self.x_range),
            "yaxis": axis("y", self.y_label, self.y_range),
        }
        if self.series[0].kind == "bars":
            layout["yaxis"] |= {"type": "category", "autorange": "reversed", "dtick": 1}
        if sum(bool(series.name) for series in self.series) > 4:
            layout["legend"] = {"orientation": "v", "x": 1.02, "y": 1, "yanchor": "top"}
        return layout | {"bargap": 0.15}

    def draw(self, axes: Axes) -> None:
        styles = {"line": "-", "dashes": "--", "points": "o", "joined": "o-"}
        for series in self.series:
            x, y = np.asarray(series.x), np.asarray(series.y)
            options: dict[str, Any] = {"label": series.name or None, "color": series.color}
            if series.kind in styles:
                axes.plot(
                    x, y, styles[series.kind], linewidth=series.width, markersize=4.5, **options
                )
            elif series.kind == "columns":
                axes.bar(x, y, 0.9 * np.diff(x).min(initial=1), **options)
            else:
                axes.barh(range(len(y)), x, tick_label=y, **options)
                axes.invert_yaxis()
        for name in self.log_axes:
            axes.set(**{f"{name}scale": "log"})
            axis = axes.xaxis if name == "x" else axes.yaxis
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter("")
        axes.set(title=self.title, xlabel=self.x_label, ylabel=self.y_label)
        axes.set(
            **{name: own for name, own in (("xlim", self.x_range), ("ylim", self.y_range)) if own}
        )
        if (n_names := sum(bool(series.name) for series in self.series)) > 4:
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
        elif n_names:
            axes.legend()


def draw_charts(
    charts: Sequence[Chart], path: StrPath | None, width: float, height: float
) -> Figure:
    """The charts side by side; saved as SVG, PDF or PNG if ``path`` is given."""
    from vicinal.report.figures import new_figure, save_figure

    with new_figure(width, height) as figure:
        for chart, axes in zip(
            charts, figure.subplots(1, len(charts), squeeze=False)[0], strict=True
        ):
            chart.draw(axes)
    if path is not None:
        save_figure(figure, path)
    return figure
