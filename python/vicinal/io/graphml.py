"""GraphML, as Cytoscape, Gephi and igraph read it."""

import math
import re
from typing import Any

import networkx as nx
import polars as pl

from vicinal.io.atomic import StrPath, replacing

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_graphml(path: StrPath, edges: pl.DataFrame, nodes: pl.DataFrame | None = None) -> None:
    """Write an undirected graph.

    Parameters
    ----------
    path : path
        The file, written atomically.
    edges : DataFrame
        The first two columns name the ends; the others become attributes, less their gaps.
    nodes : DataFrame, optional
        The first column names the node; the others become attributes. A node may have no edge.
    """
    graph = nx.Graph()
    if nodes is not None:
        for name, *values in nodes.iter_rows():
            graph.add_nodes_from([(_text(name), _attributes(nodes.columns[1:], values))])
    graph.add_edges_from(
        (_text(first), _text(second), _attributes(edges.columns[2:], values))
        for first, second, *values in edges.iter_rows()
    )
    for name, attributes in graph.nodes.items():
        attributes.setdefault("name", name)  # the label that Cytoscape and igraph show
    with replacing(path) as scratch:
        nx.write_graphml(graph, scratch)


def _text(value: object) -> str:
    return _NOT_XML.sub(lambda match: ascii(match[0])[1:-1], str(value))


def _attributes(names: list[str], values: list[Any]) -> dict[str, Any]:
    return {
        _text(name): value if isinstance(value, int | float) else _text(value)
        for name, value in zip(names, values, strict=True)
        if value is not None and not (isinstance(value, float) and not math.isfinite(value))
    }
