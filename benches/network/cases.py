"""Data with known edges, and how well an estimate finds them."""

import json

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score

from benches.harness import data_dir
from vicinal.network.simulate import FAMILIES, simulate_network

FRESH = 100
"""The first seed that played no part in choosing the defaults."""


def case(name: str, n_genes: int = 100, n_samples: int = 200, seed: int = 0):
    """Samples and true adjacency of a graph family, a fitted real network, or DREAM4."""
    if name in FAMILIES:
        return simulate_network(n_genes, n_samples, name, random_state=seed)
    folder = data_dir() / "networks"
    if name.startswith("dream4"):
        table = pl.read_csv(folder / f"{name}.tsv", separator="\t")
        truth = np.zeros((table.width,) * 2, dtype=bool)
        for ends in pl.read_csv(folder / f"{name}_gold.tsv", separator="\t").iter_rows():
            truth[*map(table.columns.index, ends[:2])] = True
        return table.to_numpy(), truth | truth.T
    tables = json.loads((folder / f"{name}.json").read_text())["cpds"]
    nodes = list(tables)
    mixing = np.eye(len(nodes))
    for row, table in zip(mixing, tables.values(), strict=True):
        for parent in table["parents"]:
            row[nodes.index(parent)] = -table["coefficients"][parent][0]
        row /= np.sqrt(table["variance"][0])
    noise = np.random.default_rng(seed).normal(size=(len(nodes), n_samples))
    truth = mixing.T @ mixing != 0
    np.fill_diagonal(truth, False)
    return np.linalg.solve(mixing, noise).T, truth


def f1(found, truth) -> float:
    return float(2 * np.triu(found & truth, 1).sum() / (np.triu(found, 1).sum() + truth.sum() / 2))


def aupr(scores, truth) -> float:
    upper = np.triu_indices(len(truth), 1)
    return float(average_precision_score(truth[upper], scores[upper]))
