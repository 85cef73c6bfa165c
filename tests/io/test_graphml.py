import networkx as nx
import polars as pl

from vicinal.io.graphml import write_graphml


def test_names_attributes_and_lone_nodes_survive(tmp_path):
    hostile = '<script>"&'
    edges = pl.DataFrame(
        {"a": [hostile, "=1"], "b": ["=1", "bell\a"], "r": [0.5, float("nan")], "new": [True, None]}
    )
    write_graphml(tmp_path / "g.graphml", edges, pl.DataFrame({"id": ["lone"], "degree": [0]}))
    graph = nx.read_graphml(tmp_path / "g.graphml")
    assert graph.edges[hostile, "=1"] == {"r": 0.5, "new": True}
    assert graph.edges["=1", r"bell\x07"] == {}
    assert graph.nodes["lone"] == {"degree": 0, "name": "lone"}
