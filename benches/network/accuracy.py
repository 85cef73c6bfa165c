"""Who finds the true edges, and how fast."""

import numpy as np

from benches.harness import table
from benches.network.cases import FRESH, aupr, case, f1
from benches.network.peers import forest_scores, run_r, run_vicinal
from vicinal.network import GaussianNetwork
from vicinal.network.simulate import FAMILIES

PEERS = {
    "glassoFast": "glassoFast, 15 penalties, EBIC",
    "huge": "huge, neighbourhood selection, RIC",
    "GeneNet": "GeneNet",
    "BDgraph": "`bdgraph.mpl`, prior 3/p",
}


def contest(n_genes: int, n_seeds: int) -> str:
    """Mean F1 / AUPR in each family, and the mean time, on 200 samples."""
    labels = {"greedy": "**vicinal, greedy**", "gibbs": "**vicinal, Gibbs**", **PEERS}
    results = {name: np.zeros((len(FAMILIES), n_seeds, 3)) for name in labels}
    diagnostics = []
    for place, family in enumerate(FAMILIES):
        for seed in range(n_seeds):
            X, truth = case(family, n_genes, 200, FRESH + seed)
            for name, result in results.items():
                found, model = (run_r(name, X), None) if name in PEERS else run_vicinal(X, name)
                result[place, seed] = (
                    f1(found.graph, truth),
                    aupr(found.scores, truth),
                    found.seconds,
                )
                diagnostics += [model.diagnostics_] if name == "gibbs" else []
    seconds = {name: result[..., 2].mean() for name, result in results.items()}
    rows = [
        [
            labels[name],
            *("{:.3f} / {:.3f}".format(*means) for means in result.mean(axis=1)),
            "{:.3f} / {:.3f}".format(*result.mean(axis=(0, 1))),
            seconds[name],
        ]
        for name, result in results.items()
    ]
    fastest = min(PEERS, key=seconds.__getitem__)
    return (
        f"{table(['F1 / AUPR', *FAMILIES, 'mean', 'seconds'], rows)}\n\n"
        f"Greedy is {seconds[fastest] / seconds['greedy']:.1f}x as fast as the fastest peer, "
        f"{fastest}. Gibbs is {seconds['BDgraph'] / seconds['gibbs']:.1f}x as fast as "
        f"`bdgraph.mpl`, and passed its diagnostics in {sum(d.converged for d in diagnostics)} "
        f"of {len(diagnostics)} runs."
    )


def small() -> str:
    return contest(100, 3)


def medium() -> str:
    return contest(1000, 1)


def dream4() -> str:
    scorers = {
        "**vicinal, Gibbs**": lambda X: run_vicinal(X, "gibbs")[0].scores,
        "vicinal, Gibbs, no ranks": lambda X: (
            run_vicinal(X, "gibbs", rank_transform=False)[0].scores
        ),
        "vicinal, greedy": lambda X: run_vicinal(X)[0].scores,
        "GENIE3-style forests, 100 trees a gene": forest_scores,
        **{label: lambda X, peer=peer: run_r(peer, X).scores for peer, label in PEERS.items()},
    }
    cases = [case(f"dream4_mf{number}") for number in (1, 2, 3)]
    rows = []
    for label, scorer in scorers.items():
        areas = [aupr(scorer(X), truth) for X, truth in cases]
        rows.append([label, *(f"{area:.3f}" for area in [*areas, np.mean(areas)])])
    return table(["undirected AUPR", "network 1", "network 2", "network 3", "mean"], rows)


def noise() -> str:
    rows = []
    for method, n_seeds in (("greedy", 20), ("gibbs", 2)):
        draws = (np.random.default_rng(FRESH + s).normal(size=(200, 1000)) for s in range(n_seeds))
        counts = [len(GaussianNetwork(method, random_state=0).fit(X).edges_) for X in draws]
        rows.append([method, n_seeds, float(np.mean(counts)), max(counts)])
    return table(["method", "data sets", "mean edges", "most edges"], rows)


def calibration() -> str:
    bounds = [0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 1.0]
    rows = []
    for n_samples in (50, 200, 1000):
        chances, truths = [], []
        for family in FAMILIES:
            for seed in range(3):
                X, truth = case(family, 100, n_samples, FRESH + seed)
                chances.append(GaussianNetwork("gibbs", random_state=0).fit(X).edge_probabilities_)
                truths.append(truth)
        chances, truths = np.array(chances), np.array(truths)
        bins = np.digitize(chances, bounds, right=True)
        shares = [f"{truths[bins == k].mean():.2f}" for k in range(1, len(bounds))]
        rows.append([n_samples, *shares, f"{chances.sum() / truths.sum():.2f}"])
    ranges = [f"{bounds[k]} to {bounds[k + 1]}" for k in range(len(bounds) - 1)]
    return table(["samples", *ranges, "expected / true edges"], rows)
