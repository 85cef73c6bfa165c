"""Time and memory, from tiny inputs to a genome."""

import itertools
import math
import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl

from benches.harness import THREADS, Methods, best_time, measure_process, sweep, table
from benches.network.cases import FRESH, aupr, case, f1
from benches.network.peers import run_r, run_vicinal
from benches.network.truths import matrix_path
from tests.reference import network as reference
from vicinal.network import GaussianNetwork, NetworkPrior, jacobi_inverse
from vicinal.network.simulate import FAMILIES

_FIT = "import sys, numpy, vicinal; vicinal.GaussianNetwork(n_jobs=2).fit(numpy.load(sys.argv[1]))"


def peak_memory(X: np.ndarray) -> float:
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "x.npy"), X)
        return measure_process("-c", _FIT, Path(folder, "x.npy"))[1]


def run_command(matrix: Path, out: Path) -> tuple[float, float]:
    return measure_process("-m", "vicinal", "network", matrix, "--out", out, "--threads", THREADS)


def large() -> str:
    rows = []
    for family in FAMILIES:
        X, truth = case(family, 6000, 500, FRESH)
        ours, full = run_vicinal(X)[0], run_vicinal(X, likelihood="full")[0]
        peer = run_r("glassoFast_once", X)
        cells = [f"{f1(e.graph, truth):.3f} in {e.seconds:.2f} s" for e in (ours, full, peer)]
        rows.append([family, *cells, f"{peer.seconds / ours.seconds:.1f}x", peak_memory(X)])
    header = ["**vicinal**", '`likelihood="full"`', "glassoFast, one penalty", "speed-up"]
    return table(["F1 and time", *header, "vicinal's peak GB"], rows)


def fit() -> str:
    rows = []
    for family in FAMILIES:
        X, truth = case(family, 1000, 200, FRESH)
        peer, model = run_r("glasso_zero", X, truth), GaussianNetwork(n_jobs=THREADS)
        seconds, _ = best_time(lambda: model.fit(X, edges=truth))  # noqa: B023
        apart = np.abs(model.precision_ - peer.scores).max()
        rows.append(
            [family, seconds, peer.seconds, f"{peer.seconds / seconds:,.0f}x", f"{apart:.0e}"]
        )
    header = ["**vicinal**, s", "`glasso(zero=)`, s", "speed-up", "largest difference in M"]
    return table(["true graph", *header], rows)


def gasch() -> str:
    with tempfile.TemporaryDirectory() as folder:
        seconds, peak = run_command(matrix_path("gasch"), Path(folder))
    return f"The command took {seconds:.1f} s and {peak:.1f} GB."


def methods() -> str:
    runs = {
        "greedy": {},
        'greedy, `inverse="jacobi"`': {"inverse": "jacobi"},
        **{name: {"method": name} for name in ("anneal", "metropolis", "hybrid", "gibbs")},
    }
    cases = [case(name, 100, 200, FRESH) for name in ("scale-free", "ecoli70")]
    rows = []
    for label, settings in runs.items():
        rows.append([label])
        for X, truth in cases:
            with warnings.catch_warnings(action="ignore"):
                found, model = run_vicinal(X, **settings)
            quality = f"{f1(found.graph, truth):.2f} / {aupr(found.scores, truth):.2f}"
            agreed = model.diagnostics_ and ("yes" if model.diagnostics_.converged else "no")
            rows[-1] += [quality, found.seconds, agreed]
    columns = ["seconds", "chains agree"]
    return table(["F1 / AUPR", "scale-free, 100 genes", *columns, "ecoli70", *columns], rows)


SHAPES = {
    "10 x 50": (10, 50, 0.0),
    "300 x 200": (300, 200, 0.0),
    "3,000 x 200": (3000, 200, 0.0),
    "200 x 20,000": (200, 20_000, 0.0),
    "1,000 x 200, 10% gaps": (1000, 200, 0.1),
}


def network_methods(name: str) -> Methods:
    n_genes, n_samples, gaps = SHAPES[name]
    X, truth = case("scale-free", n_genes, n_samples, FRESH)
    correlation = np.corrcoef(X.T)
    X[np.random.default_rng(0).random(X.shape) < gaps] = np.nan

    def fresh(method: str = "greedy", **settings) -> GaussianNetwork:
        return GaussianNetwork(method, n_jobs=THREADS, random_state=0, **settings)

    model = fresh()
    methods = {
        "`fit`": lambda: model.fit(X),
        "`fit`, ranks": lambda: fresh(rank_transform=True).fit(X),
        "`fit`, learned modules": lambda: fresh(prior="modules").fit(X),
        "`fit_correlation`": lambda: fresh().fit_correlation(correlation, n_samples),
        "`evaluate`": lambda: model.evaluate(truth),
        "`path`": model.path,
        "`stability`, 10 resamples": lambda: model.stability(X, 10),
    }
    for method, most in {"gibbs": 1000, "anneal": 300, "metropolis": 300, "hybrid": 300}.items():
        if n_genes <= most:
            methods[f"`fit`, {method}"] = lambda method=method: fresh(method).fit(X)
    return methods


def shapes() -> str:
    return sweep(network_methods, SHAPES)


def sizes() -> str:
    rows = []
    for n_genes, n_samples in ((10, 50), (1000, 200), (200, 20_000), (10_000, 200)):
        random = np.random.default_rng(FRESH)
        X = random.normal(size=(n_samples, n_genes))
        for gene in range(1, n_genes):  # each gene follows an earlier one
            X[:, gene] = 0.8 * X[:, gene] + 0.6 * X[:, random.integers(gene)]
        with tempfile.TemporaryDirectory() as folder:
            frame = pl.DataFrame(X.T.round(4), orient="row")
            frame.insert_column(0, pl.Series("gene", [f"G{gene}" for gene in range(n_genes)]))
            frame.write_csv(Path(folder, "x.csv"))
            command = run_command(Path(folder, "x.csv"), Path(folder, "out"))
        rows.append([f"{n_genes:,}", f"{n_samples:,}", run_vicinal(X)[0].seconds, *command])
    return table(["genes", "samples", "`fit`, s", "command, s", "command's peak GB"], rows)


def plain_python() -> str:
    X, truth = case("random", 100, 200, FRESH)
    M = GaussianNetwork().fit(X, edges=truth).precision_
    plain = best_time(lambda: reference.jacobi(M.tolist(), reference.identity(100)), 1)[0]
    ours = best_time(lambda: jacobi_inverse(M, tol=1e-9, n_jobs=THREADS))[0]
    rows = [["Jacobi inverse, 100 genes", plain, ours]]

    X, _ = case("random", 12, 200, FRESH)
    prior = NetworkPrior(density=0.15)
    model = GaussianNetwork("metropolis", prior, n_sweeps=3000, n_jobs=THREADS, random_state=0)
    seconds = best_time(lambda: model.fit(X), 1)[0]
    odds = math.log(0.15 / 0.85)
    chain = reference.Metropolis(
        np.corrcoef(X.T).tolist(), 200, model.network_.edge_cost, lambda edges: odds * len(edges)
    )
    start = frozenset(map(tuple, model.edges_.tolist()))
    plain = best_time(lambda: list(chain.run(4, start)), 1)[0] / len(chain.known)
    # Only the flips between recorded sweeps are counted, which is fewer than were tried.
    graphs = [set(map(tuple, edges.tolist())) for edges in model.sampled_networks()]
    flips = sum(len(a ^ b) for a, b in itertools.pairwise(graphs))
    rows.append(["one Metropolis proposal, 12 genes", plain, seconds / flips])
    rows = [[*row, f"{row[1] / row[2]:,.0f}x"] for row in rows]
    return table(["", "plain Python, s", "**vicinal**, s", "speed-up"], rows)
