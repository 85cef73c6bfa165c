"""The page and the figure of a gene map."""

import base64
import colorsys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from vicinal.annotations import GeneSets
from vicinal.arrays import Floats, Indices
from vicinal.io.atomic import StrPath
from vicinal.report.figures import new_figure, save_figure
from vicinal.report.heatmap import Panel
from vicinal.report.page import titled, write_page
from vicinal.report.style import FAINT, INK, MUTED, PALETTE, RULE

MOST_GENES = 50_000
"""A page shows a random sample of a larger map."""
_MOST_LINES = 20_000
_MOST_VALUES = 4_000_000
_MOST_MARKERS = 30
_MOST_ROWS = 3_000
_TERMS_PER_CLUSTER = 15
_LEVELS = 127
_MOST_LEVELS = 60
_MOST_KEYS = 30


@dataclass(frozen=True)
class Words:
    """What a map's points and their features are called. The code says genes and experiments."""

    point: str = "gene"
    feature: str = "experiment"

    @classmethod
    def of(cls, points: str) -> Words:
        return cls() if points == "genes" else cls(points.removesuffix("s"), "gene")

    def named(self, table: pl.DataFrame) -> pl.DataFrame:
        names = {f"gene{end}": f"{self.point}{end}" for end in ("", "s", "_a", "_b")}
        names["experiment"] = self.feature
        if self.feature == "gene":
            names |= {"highest_in": "highest_genes", "lowest_in": "lowest_genes"}
        return table.rename(lambda name: names.get(name, name))


@dataclass(frozen=True)
class MapView:
    """What there is to show. The tables are those that `vicinal map` writes.

    ``pairs``, ``values`` and ``gene_sets`` go by the rows of ``genes``.
    """

    genes: pl.DataFrame
    clusters: pl.DataFrame
    pairs: Indices
    experiments: pl.DataFrame | None = None
    values: Floats | None = None
    enrichment: pl.DataFrame | None = None
    gene_sets: GeneSets | None = None
    words: Words = Words()
    panels: Sequence[Panel] = ()
    properties: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """The columns of the table of samples, if those are the points."""

    def colors(self) -> list[str]:
        """For clusters and categories: the palette's, then hues spread by the golden angle."""
        extra = range(max([_MOST_LEVELS, *self.clusters["cluster"]]) - len(PALETTE))
        hues = (colorsys.hls_to_rgb((0.9 + 0.382 * k) % 1, (0.7, 0.28)[k % 2], 0.55) for k in extra)
        return [*PALETTE, *map(to_hex, hues)]

    def drawn(self, most: int) -> tuple[Indices, Indices]:
        """The rows of the genes to draw, and the lines as positions among those."""
        rows = np.flatnonzero(self.genes["x"].is_not_null().to_numpy())
        if len(rows) > most:
            rows = np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
        position = np.full(self.genes.height, -1)
        position[rows] = np.arange(len(rows))
        lines = position[self.pairs]
        return rows, lines[(lines >= 0).all(axis=1)][:_MOST_LINES]


def write_map_page(
    path: StrPath, view: MapView, *, title: str, summary: Any, settings: Mapping[str, object]
) -> None:
    """Write the interactive map, with its tables."""
    rows, lines = view.drawn(MOST_GENES)
    experiments = view.experiments
    if experiments is not None:
        experiments = experiments.with_row_index().sort(
            "score", descending=True, maintain_order=True
        )
        experiments = experiments.head(_MOST_ROWS)
    enrichment, leading = view.enrichment, []
    if enrichment is not None:
        leading = view.clusters["term"].drop_nulls().unique(maintain_order=True).to_list()
        enrichment = enrichment.filter(
            (pl.int_range(pl.len()).over("cluster") < _TERMS_PER_CLUSTER)
            | pl.col("term").is_in(leading)
        )
    genes = view.genes[rows]
    write_page(
        path,
        "map.html",
        title=title,
        summary=summary,
        settings={name.replace("_", " "): str(v) for name, v in settings.items() if v is not None},
        words=view.words,
        scene={
            "words": vars(view.words),
            "genes": genes.to_dict(),
            "lines": lines.ravel(),
            "colors": view.colors(),
            "experiments": None if experiments is None else experiments.to_dict(),
            "profiles": _profiles(view.values, rows, experiments),
            "terms": _terms(view.gene_sets, rows, enrichment),
            "leading": leading[: len(PALETTE)],
            "properties": [
                {"name": name, "cells": [cells[row] for row in rows]}
                for name, cells in view.properties.items()
            ],
        },
        panels=view.panels,
        n_drawn=len(rows),
        clusters=titled(
            view.words.named(view.clusters)
            .drop("term", strict=False)
            .rename({"term_name": "leading_term"}, strict=False)
        ),
        enrichment=None if enrichment is None else titled(enrichment.drop("p_value", "aspect")),
        experiments=None
        if experiments is None
        else titled(view.words.named(experiments).drop("index", "x", "y", "z", strict=False)),
    )


def _profiles(
    values: Floats | None, rows: Indices, experiments: pl.DataFrame | None
) -> list[dict[str, Any]]:
    """The best experiments' values in bytes: 0 is a gap, and 1 to 255 span ``low`` to ``high``."""
    if values is None or experiments is None:
        return []
    shown = values[rows].T[experiments["index"].head(_MOST_VALUES // len(rows)).to_numpy()]
    ends = np.outer(np.sum(~np.isnan(shown), axis=1) - 1, [0.01, 0.99]).round().astype(np.intp)
    lows, highs = np.nan_to_num(np.take_along_axis(np.sort(shown), ends, axis=1)).T
    is_ratio, widest = (lows < 0) & (highs > 0), np.maximum(-lows, highs)
    lows, highs = np.where(is_ratio, [-widest, widest], [lows, highs])
    spans = np.where(highs > lows, highs - lows, 1)
    levels = 1 + 2 * _LEVELS * np.clip((shown - lows[:, None]) / spans[:, None], 0, 1)
    codes = np.nan_to_num(levels, copy=False).round().astype(np.uint8)
    return [
        {"low": float(low), "high": float(high), "codes": base64.b64encode(own.tobytes()).decode()}
        for low, high, own in zip(lows, highs, codes, strict=True)
    ]


def _terms(
    gene_sets: GeneSets | None, rows: Indices, enrichment: pl.DataFrame | None
) -> list[dict[str, Any]]:
    """The enriched terms that the page lists or, if there are few, also the largest."""
    if gene_sets is None or enrichment is None:
        return []
    wanted = set(enrichment["term"])
    if len(wanted) < 50:
        wanted.update(gene_sets.terms[column] for column in np.argsort(-gene_sets.sizes)[:50])
    sets = gene_sets.keep_terms([term in wanted for term in gene_sets.terms])
    members = sets.members[rows].tocsc()
    genes = np.split(members.indices, members.indptr[1:-1])
    terms = zip(sets.terms, sets.term_names, genes, strict=True)
    found = [{"id": term, "name": name, "genes": own} for term, name, own in terms]
    return sorted(found, key=lambda term: str(term["name"]).lower())


def save_map_figure(view: MapView, title: str, paths: Iterable[StrPath]) -> None:
    """Draw the first two axes, coloured by cluster, with the experiments as triangles."""
    rows, lines = view.drawn(4 * MOST_GENES)
    genes, colors = view.genes[rows], view.colors()
    places, labels = genes.select("x", "y").to_numpy(), genes["cluster"].to_numpy()
    is_dense = len(rows) > 20_000
    with new_figure(9.0, 5.6) as figure:
        axes = figure.subplots()
        # One path with breaks draws many times faster than a path for each line.
        ends = np.pad(places[lines[:8000]], [(0, 0), (0, 1), (0, 0)], constant_values=np.nan)
        axes.plot(
            *ends.reshape(-1, 2).T, color=FAINT, lw=0.25, alpha=0.6, zorder=0, rasterized=is_dense
        )
        size = np.clip(25_000 / len(rows), 0.4, 22)
        outside = places[genes["cluster"].is_null().to_numpy()]
        unassigned = axes.plot(
            *outside.T, "o", ms=np.sqrt(size), mew=0, color=RULE, rasterized=is_dense
        )
        for cluster in view.clusters["cluster"]:
            inside = places[labels == cluster]
            axes.plot(
                *inside.T,
                "o",
                ms=np.sqrt(size),
                mew=0,
                color=colors[cluster - 1],
                rasterized=is_dense,
            )
            if view.clusters.height > 1 and cluster <= _MOST_KEYS:
                halo = [withStroke(linewidth=2.5, foreground="white")]
                x, y = np.median(inside, axis=0)
                axes.text(
                    x,
                    y,
                    str(cluster),
                    ha="center",
                    va="center",
                    weight="bold",
                    path_effects=halo,
                    zorder=4,
                )
        keys = [
            Line2D(
                [],
                [],
                marker="o",
                ls="",
                color=colors[row["cluster"] - 1],
                label=_cluster_label(row, view.words),
            )
            for row in view.clusters.head(_MOST_KEYS).iter_rows(named=True)
        ]
        if len(outside):
            unassigned[0].set_label(f"in no cluster ({len(outside):,})")
            keys += unassigned
        if view.experiments is not None:
            chosen = view.experiments.filter("selected")
            if view.words.feature == "gene":  # of which there are more than points
                chosen = chosen.top_k(_MOST_MARKERS, by="score")
            spots = chosen.select("x", "y").unique(maintain_order=True).to_numpy().T
            if spots.size:
                keys += axes.plot(
                    *spots,
                    "^",
                    ms=4,
                    mfc="white",
                    mec=INK,
                    mew=0.6,
                    label=f"selected {view.words.feature}",
                )
        axes.set_title(title)
        axes.set_aspect("equal", adjustable="datalim")
        axes.set_axis_off()
        figure.legend(handles=keys, loc="outside right center", fontsize=8, labelcolor=MUTED)
        for path in paths:
            save_figure(figure, path)


def cluster_names(clusters: pl.DataFrame) -> list[str]:
    """Each cluster's number, and its term if it has one."""
    return [
        f"{row['cluster']} {_short_term(row)}".strip() for row in clusters.iter_rows(named=True)
    ]


def _short_term(row: Mapping[str, Any]) -> str:
    term = row.get("term_name") or ""
    return term if len(term) <= 34 else term[:33] + "\N{HORIZONTAL ELLIPSIS}"


def _cluster_label(row: Mapping[str, Any], words: Words) -> str:
    term = _short_term(row)
    return (
        f"{row['cluster']}: {term} ({row['genes']:,})"
        if term
        else f"{row['cluster']} ({row['genes']:,} {words.point}s)"
    )
