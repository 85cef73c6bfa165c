"""The peers. Those in R run in their own process, under the first Rscript that has their package.

VICINAL_RSCRIPTS lists Rscript programs, separated as PATH is; the default is the one on the PATH.
"""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from benches.harness import THREADS, best_time
from vicinal.network import GaussianNetwork


@dataclass(frozen=True)
class Estimate:
    seconds: float
    graph: np.ndarray
    scores: np.ndarray


@cache
def rscript(package: str) -> str:
    for program in os.environ.get("VICINAL_RSCRIPTS", "Rscript").split(os.pathsep):
        probe = [program, "-e", f"library({package})"]
        if subprocess.run(probe, capture_output=True, check=False).returncode == 0:
            return program
    sys.exit(f"no Rscript in VICINAL_RSCRIPTS has the package {package}")


def run_r(peer: str, X: np.ndarray, graph: np.ndarray | None = None) -> Estimate:
    with tempfile.TemporaryDirectory() as folder:
        X.astype(np.float64).tofile(Path(folder, "x.bin"))
        if graph is not None:
            graph.astype(np.float64).tofile(Path(folder, "graph.bin"))
        script = Path(__file__).with_suffix(".R")
        command = [rscript(peer.partition("_")[0]), script, peer, folder, *map(str, X.shape)]
        finished = subprocess.run(command, capture_output=True, text=True, check=False)
        if finished.returncode:
            sys.exit(finished.stderr)
        result = np.fromfile(Path(folder, "result.bin"))
    graph, scores = result[1:].reshape(2, X.shape[1], X.shape[1])
    return Estimate(result[0], graph != 0, scores)


def run_vicinal(
    X: np.ndarray, method: str = "greedy", **settings
) -> tuple[Estimate, GaussianNetwork]:
    model = GaussianNetwork(method, n_jobs=THREADS, random_state=0, **settings)
    seconds, _ = best_time(lambda: model.fit(X), repeats=3, budget=0.5)
    return Estimate(seconds, model.adjacency_, model.edge_scores_), model


def forest_scores(X: np.ndarray) -> np.ndarray:
    """As GENIE3 does: each gene's importance in a random forest that predicts another."""
    X = X / X.std(axis=0)
    scores = np.zeros((X.shape[1],) * 2)
    for gene, row in enumerate(scores):
        others = np.arange(len(row)) != gene
        forest = RandomForestRegressor(100, max_features="sqrt", random_state=0)
        row[others] = forest.fit(X[:, others], X[:, gene]).feature_importances_
    return scores + scores.T
