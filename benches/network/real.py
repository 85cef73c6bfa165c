"""Real expression data against known operons, complexes and regulation; and nuisances alone."""

import time

import numpy as np
from sklearn.covariance import ledoit_wolf
from sklearn.ensemble import ExtraTreesRegressor

from benches.harness import THREADS, data_dir, table
from benches.network.cases import FRESH
from benches.network.nuisances import NUISANCES
from benches.network.truths import Groups, Regulation, expression
from vicinal.io.matrices import read_matrix
from vicinal.network import GaussianNetwork
from vicinal.network.ranking import top_pairs
from vicinal.preparation import prepare
from vicinal.stats.correlation import standardize, unit_rows

GROUPED = {
    "ecoli": "*E. coli* arrays; operons",
    "lcl_protein": "human proteomes; CORUM",
    "gasch": "yeast under stress; CYC2008",
    "spellman": "yeast cell cycle; CYC2008",
    "yeast96": "yeast RNA-seq counts; CYC2008",
    "pbmc_counts": "single-cell counts; CORUM",
}
REGULATED = {"ecoli": "*E. coli*", "bsubtilis": "*B. subtilis*", "gasch": "yeast under stress"}
TREES = 50


def profiles(X: np.ndarray) -> np.ndarray:
    """What the peers get: prepared genes as rows of unit length, with gaps at the mean."""
    values = prepare(X.T).whole(X.shape[1])
    return unit_rows(np.nan_to_num(standardize(values))).astype(np.float32)


def shrinkage_partial(genes: np.ndarray) -> np.ndarray:
    covariance, _ = ledoit_wolf(genes.T, assume_centered=True)
    precision = np.linalg.inv(covariance)
    scale = precision.diagonal() ** -0.5
    return -precision * scale * scale[:, None]


def generalised_least_squares(genes: np.ndarray) -> np.ndarray:
    """The correlation after whitening by the samples' full covariance."""
    axes, strengths, _ = np.linalg.svd(genes, full_matrices=False)
    whitened = unit_rows(axes[:, strengths > 1e-4 * strengths[0]])
    return whitened @ whitened.T


def context_likelihood(scores: np.ndarray) -> np.ndarray:
    """CLR's correction: each score against the others of its row and of its column."""
    scores = np.abs(scores - np.diag(scores.diagonal()))
    above = np.nan_to_num(standardize(scores)).clip(0).astype(np.float32)
    return np.hypot(above, above.T)


def real() -> str:
    rows = []
    for name, label in GROUPED.items():
        X, groups = expression(name)[0], Groups.of(name)
        model, genes = GaussianNetwork(n_jobs=THREADS).fit(X), profiles(X)
        correlation = genes @ genes.T
        cells = []
        for edges in (model.edges_, top_pairs(correlation, len(model.edges_), np.abs)):
            true, false, joins = groups.judge(edges)
            cells.append(f"{true / (true + false):.0%} of {true + false:,}; {joins:,}")
        rankings = [model.association_scores_, correlation]
        rankings += [shrinkage_partial(genes), generalised_least_squares(genes)]
        rows.append(
            [
                label,
                f"{X.shape[1]:,} x {len(X)} ({model.effective_samples_:.0f})",
                f"{len(model.edges_):,}",
                *cells,
                *(f"{groups.balanced_ap(scores):.3f}" for scores in rankings),
            ]
        )
    header = ["data; truth", "genes x samples (effective)", "edges", "**vicinal**: true; joins"]
    header += ["top correlations: true; joins", "AP, **vicinal**", "AP, correlation"]
    return table([*header, "AP, shrinkage partial", "AP, GLS"], rows)


def forest_targets(genes: np.ndarray, known: Regulation) -> tuple[np.ndarray, float]:
    """As GENIE3 does, for the judged targets; the CPU time is scaled up to all genes."""
    scores, start = np.zeros(known.truth.shape), time.process_time()
    targets, regulators = np.flatnonzero(known.truth.any(axis=0)), np.array(known.regulators)
    for gene in targets:
        others = regulators != gene
        forest = ExtraTreesRegressor(TREES, max_features="sqrt", random_state=0)
        forest.fit(genes[regulators[others]].T, genes[gene])
        scores[others, gene] = forest.feature_importances_
    return scores, (time.process_time() - start) * len(genes) / len(targets)


def regulators() -> str:
    rows = []
    for name, label in REGULATED.items():
        X, known = expression(name)[0], Regulation.of(name)
        start = time.process_time()
        model = GaussianNetwork(regulators=known.regulators, n_jobs=1).fit(X)
        seconds, genes = time.process_time() - start, profiles(X)
        forests, forest_seconds = forest_targets(genes, known)
        peers = (genes @ genes.T, shrinkage_partial(genes))
        scores = [model.regulation_scores_, forests]
        scores += [context_likelihood(peer)[known.regulators] for peer in peers]
        areas = [f"{known.aupr(own):.3f}" for own in [*scores, np.zeros(known.truth.shape)]]
        rows.append([label, *areas, seconds, f"{forest_seconds / seconds:,.0f}x"])
    header = ["AUPR", "**vicinal**", f"GENIE3-style forests, {TREES} trees", "CLR on correlation"]
    header += ["CLR on shrinkage partial", "chance", "vicinal's CPU s", "speed-up on the forests"]
    return table(header, rows)


def nuisances() -> str:
    shapes = [(100, 30), (100, 300), (1000, 120)]
    rows = []
    for name, nuisance in NUISANCES.items():
        rows.append([name])
        for n_genes, n_samples in shapes:
            counts = []
            for random in map(np.random.default_rng, range(FRESH, FRESH + 10)):
                X = nuisance(random.normal(size=(n_samples, n_genes)), random)
                counts.append(len(GaussianNetwork(n_jobs=THREADS).fit(X).edges_))
            rows[-1].append(f"{np.mean(counts):.1f} / {max(counts)}")
    return table(["mean / most edges", *(f"{p:,} genes x {n}" for p, n in shapes)], rows)


def recurrence() -> str:
    X = read_matrix(data_dir() / "expression" / "LiverMale3600.csv.gz").values.T
    odds, recurs = [], []
    for random in map(np.random.default_rng, range(FRESH, FRESH + 3)):
        halves = np.array_split(random.permutation(len(X)), 2)
        models = [GaussianNetwork(n_jobs=THREADS).fit(X[half]) for half in halves]
        for own, other in (models, models[::-1]):
            odds.append(own.edge_scores_[*own.edges_.T])
            recurs.append(other.adjacency_[*own.edges_.T])
    odds, recurs = np.concatenate(odds), np.concatenate(recurs)
    ranges = {"below 0": odds <= 0, "0 to 3": (odds > 0) & (odds <= 3)}
    ranges |= {"3 to 6": (odds > 3) & (odds <= 6), "above 6": odds > 6, "all above 3": odds > 3}
    rows = [
        ["share of the edges", *(f"{own.mean():.0%}" for own in ranges.values())],
        [
            "also an edge in the other half",
            *(f"{recurs[own].mean():.0%}" for own in ranges.values()),
        ],
    ]
    return table(["log-odds", *ranges], rows)
