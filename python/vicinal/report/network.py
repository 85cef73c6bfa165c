"""The page of a gene network."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from vicinal.arrays import Codes
from vicinal.io.atomic import StrPath
from vicinal.report.page import titled, write_page

MAX_EDGES = 40_000
"""The page holds the likeliest edges up to this many; the files hold all."""

_MAX_DRAWN_WHOLE = 2000
_MAX_REGULATION = 5000
_MAX_TRACE_POINTS = 1000


def write_network_page(
    file: StrPath,
    /,
    *,
    title: str,
    summary: Any,
    edges: pl.DataFrame,
    genes: pl.DataFrame,
    correlated: pl.DataFrame,
    regulation: pl.DataFrame | None,
    path: pl.DataFrame | None,
    edge_counts: Codes | None,
    facts: Mapping[str, Any],
) -> None:
    """Write the direct network beside the graph of as many of the strongest correlations."""
    edges, correlated = edges.head(MAX_EDGES), correlated.head(MAX_EDGES)
    genes = genes.sort("degree", descending=True, maintain_order=True)
    ends = [table[end] for table in (edges, correlated) for end in ("gene_a", "gene_b")]
    names = pl.concat(ends).unique(maintain_order=True)
    places = pl.Enum(names)
    nodes = names.to_frame("gene").join(genes, "gene", "left", maintain_order="left")
    looks: dict[str, Any] = {"names": names}
    if "symbol" in nodes.columns:
        looks["labels"] = nodes["symbol"].fill_null(names)
    elif "description" in nodes.columns and not nodes["description"].str.contains(" ").any():
        is_named = nodes["description"].str.contains("[A-Za-z]").fill_null(False)
        looks["labels"] = nodes["description"].zip_with(is_named, names)
    if "term" in nodes.columns:
        terms = nodes["term"].drop_nulls().unique(maintain_order=True)
        # The palette's first two colours are the edges'.
        looks["group"] = nodes["term"].cast(pl.Enum(terms)).to_physical() + 2
        looks["groupNames"] = [None, None, *terms]

    def graph(table: pl.DataFrame, weight: str) -> dict[str, Any]:
        a, b = (table[end].cast(places).to_physical() for end in ("gene_a", "gene_b"))
        return looks | {"a": a, "b": b, "weight": table[weight]}

    write_page(
        file,
        "network.html",
        title=title,
        summary=summary,
        direct=graph(edges, "partial_correlation"),
        correlated=graph(correlated, "correlation"),
        around=genes["gene"][0] if len(edges) > _MAX_DRAWN_WHOLE else None,
        edges=titled(edges),
        genes=titled(genes),
        regulation=None if regulation is None else titled(regulation.head(_MAX_REGULATION)),
        comparison=titled(pl.DataFrame(summary.comparison)),
        path=path if path is None else titled(_sizes(path)),
        traces=[] if edge_counts is None else _traces(edge_counts),
        facts=facts,
    )


def _sizes(path: pl.DataFrame) -> pl.DataFrame:
    return path.group_by("edge_cost", maintain_order=True).len("edges")


def _traces(edge_counts: Codes) -> list[dict[str, Any]]:
    step = -(-edge_counts.shape[1] // _MAX_TRACE_POINTS)
    return [
        {"y": counts[::step], "x0": 1, "dx": step, "name": f"Chain {chain}", "line": {"width": 1.2}}
        for chain, counts in enumerate(edge_counts, 1)
    ]
